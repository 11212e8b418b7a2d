import type { VNode } from 'preact';
import { printable } from '../../input/printable.ts';
import { INDIRECT, PRODUCTION, type Query, type TabProps } from './query.ts';

export type FilterField = Exclude<keyof Query, 'tab'>;

const MOST_SUGGESTED = 30;
const DAY_NAMES = new Intl.DateTimeFormat('en-GB', { dateStyle: 'long', timeZone: 'UTC' });

export const INDIRECT_TITLE = 'Gets at secrets indirectly';

/** Such as "14 November 2026". */
export function dayName(day: string): string {
  return DAY_NAMES.format(new Date(day));
}

type Options = [value: string, text: string][];

function optionsFor({ days, checks, clusters }: TabProps['model']): Partial<Record<FilterField, Options>> {
  const titled = (some: typeof checks): Options => some.map(({ id, title }) => [id, title]);
  const production: Options = clusters.some(({ environment }) => environment === PRODUCTION)
    ? [[PRODUCTION, 'All production']]
    : [];
  return {
    day: days.map(({ day }) => [day, dayName(day)]),
    risk: [
      ['', 'Anything: every grant'],
      ...titled(checks.filter(({ permission }) => permission)),
      [INDIRECT, INDIRECT_TITLE],
    ],
    check: [['', 'Any risk'], ...titled(checks)],
    clusters: [['', 'All clusters'], ...production, ...clusters.map(({ name }): Options[number] => [`=${name}`, name])],
  };
}

const LABELS: Record<FilterField, [label: string, hint?: string]> = {
  day: ['Day'],
  risk: ['Access'],
  check: ['Risk'],
  clusters: ['Clusters'],
  namespace: ['Namespace', 'Any'],
  search: ['Search', 'Person, group, program or role'],
  subject: ['Subject', 'Type part of a name'],
};

export function Filters({ model, query, change, shown }: TabProps & { shown: FilterField[] }): VNode {
  const options = optionsFor(model);
  const control = (field: FilterField): VNode => {
    const onInput = ({ currentTarget }: { currentTarget: { value: string } }): void =>
      change({ [field]: currentTarget.value });
    const choices = options[field];
    if (choices) {
      return (
        <select id={field} value={query[field]} onChange={onInput}>
          {choices.map(([value, text]) => (
            <option value={value}>{printable(text)}</option>
          ))}
        </select>
      );
    }
    const list = field === 'namespace' ? 'namespaces' : undefined;
    return (
      <input
        id={field}
        type="search"
        value={query[field]}
        placeholder={LABELS[field][1]}
        list={list}
        onInput={onInput}
      />
    );
  };
  const namespaces = model.namespaces.filter((name) => name.includes(query.namespace)).slice(0, MOST_SUGGESTED);
  return (
    <search class="filters">
      {shown.map((field) => (
        <div key={field}>
          <label for={field}>{LABELS[field][0]}</label>
          {control(field)}
        </div>
      ))}
      <datalist id="namespaces">
        {namespaces.map((name) => (
          <option value={name} />
        ))}
      </datalist>
    </search>
  );
}
