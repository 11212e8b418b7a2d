import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { groupBy, sortedSet } from '../../rbac/collections.ts';
import { countOf } from '../../rbac/describe.ts';
import type { CoverageRow } from './data.ts';
import { coverageOn, Doubts } from './doubts.tsx';
import { dayName } from './filters.tsx';
import type { OnDay } from './holder-rows.tsx';
import type { Model } from './model.ts';
import { Download, Paged, SubjectLink, Text, Verdict } from './parts.tsx';
import { answerOn, type Held, type Holder, holdersOf, worstApproval } from './select.ts';
import { type Columns, VERDICTS } from './sheets.ts';

/** The gravest thing that a subject can do in one cluster, and how far that and the rest reach. */
function describeCell(model: Model, held: Held[]): [string, string] {
  const checks = new Set(held.flatMap(({ risks }) => risks.map(({ check }) => check)));
  const gravest = model.checks.find(({ id }) => checks.has(id));
  const scopes = held.flatMap(({ grant, risks }) =>
    risks.some(({ check }) => check === gravest?.id) ? [grant.namespace] : [],
  );
  const named = sortedSet(scopes.flatMap((scope) => scope ?? []));
  const where = scopes.includes(null)
    ? 'cluster-wide'
    : named.length > 2
      ? countOf(named.length, 'namespace')
      : named.join(', ');
  const more = checks.size > 1 && gravest?.id !== 'cluster-admin' ? `; ${countOf(checks.size - 1, 'other risk')}` : '';
  const uncertain = held.every(({ risks }) => risks.every((risk) => risk.uncertain));
  return uncertain ? ['Unknown access policy', where] : [gravest?.title ?? '', where + more];
}

function describeBlank({ doubt, takenAt }: CoverageRow): string {
  return !doubt ? 'none' : takenAt ? 'none when last read' : 'not known';
}

function columnsOf(model: Model, clusters: CoverageRow[]): Columns<Holder> {
  const cell =
    (row: CoverageRow) =>
    (holder: Holder): string => {
      const [own] = holdersOf(holder.held.filter(({ grant }) => grant.cluster === row.cluster));
      return own?.approval
        ? [...describeCell(model, own.held), VERDICTS[own.approval.kind]].join('; ')
        : describeBlank(row);
    };
  return {
    subject: ({ subject }) => subject,
    ...Object.fromEntries(clusters.map((row) => [`in ${row.cluster}`, cell(row)])),
  };
}

export function MatrixTab({ model, query, day }: OnDay): VNode {
  const clusters = coverageOn(model, query, day.day);
  const holders = useMemo(() => {
    const grave = model.checks.flatMap(({ id, permission, severity }) =>
      permission && ['critical', 'high'].includes(severity) ? id : [],
    );
    const { held } = answerOn(model, query, day, grave);
    return holdersOf(held.filter(({ risks }) => worstApproval(risks)?.kind !== 'stock'));
  }, [model, query, day]);
  function draw({ subject, held }: Holder): VNode {
    const byCluster = groupBy(held, ({ grant }) => grant.cluster);
    const cell = (row: CoverageRow): VNode => {
      const [own] = holdersOf(byCluster.get(row.cluster) ?? []);
      if (!own) return <td class="blank">{describeBlank(row)}</td>;
      const [what, where] = describeCell(model, own.held);
      return (
        <td>
          <Text more={where}>{what}</Text>
          <Verdict approval={own.approval} brief />
        </td>
      );
    };
    return (
      <tr>
        <th scope="row">
          <SubjectLink subject={subject} query={query} />
        </th>
        {clusters.map(cell)}
      </tr>
    );
  }
  const headings = [
    'Who',
    ...clusters.map(({ cluster, status, doubt }) => <Text more={doubt && status.replaceAll('-', ' ')}>{cluster}</Text>),
  ];
  return (
    <>
      <h2>Privileged subjects on {dayName(day.day)}</h2>
      <p>Whoever held a permission of critical or high risk, leaving out Kubernetes' own defaults.</p>
      <Doubts model={model} query={query} day={day.day} />
      <Paged label="Privileged subjects" noun="subject" headings={headings} rows={holders} draw={draw}>
        <Download name={`privileged-${day.day}`} columns={columnsOf(model, clusters)} rows={() => holders} />
      </Paged>
    </>
  );
}
