import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { sortedSet } from '../../rbac/collections.ts';
import { formatCount } from '../../rbac/describe.ts';
import { type Column, fieldColumns } from '../../tables/columns.ts';
import type { DayCoverage } from '../../timeline/coverage-history.ts';
import { CoverageNotice, coverageOn } from './coverage-notice.tsx';
import type { Approval } from './data.ts';
import { dayName } from './filters.tsx';
import type { OnDay } from './holder-rows.tsx';
import type { Model } from './model.ts';
import { ApprovalBadge, Download, Paged, SubjectLink, Text } from './parts.tsx';
import {
  answerOn,
  groupByHolder,
  type Held,
  type Holder,
  isUnapproved,
  peopleBehind,
  worstApproval,
} from './select.ts';
import { APPROVAL_LABELS } from './sheets.ts';

interface CellSummary {
  what: string;
  more: string;
  approval: Approval | undefined;
}

/** The gravest thing that a subject can do in one cluster, with its own approval, and a count of the rest. */
function summarise(model: Model, held: Held[]): CellSummary {
  const all = held.flatMap(({ grant, risks }) => risks.map((risk) => ({ ...risk, namespace: grant.namespace })));
  const sure = all.filter(({ uncertain }) => !uncertain);
  const byCheck = Map.groupBy(sure, ({ check }) => check);
  const gravest = model.checks.find(({ id }) => byCheck.has(id));
  if (!gravest) return { what: 'Unknown access policy', more: '', approval: worstApproval(all) };
  const own = byCheck.get(gravest.id) ?? [];
  const named = sortedSet(own.flatMap(({ namespace }) => namespace ?? []));
  const confined = named.length > 2 ? formatCount(named.length, 'namespace') : named.join(', ');
  const where = own.some(({ namespace }) => namespace === null) ? 'cluster-wide' : confined;
  const others = gravest.id === 'cluster-admin' ? [] : [...byCheck.values()].filter((risks) => risks !== own);
  const open = others.filter((risks) => isUnapproved(worstApproval(risks))).length;
  const rest =
    others.length > 0 ? `; ${formatCount(others.length, 'other risk')}${open > 0 ? `, ${open} unapproved` : ''}` : '';
  return { what: gravest.title, more: where + rest, approval: worstApproval(own) };
}

function describeBlank({ warning, takenAt }: DayCoverage): string {
  return !warning ? 'none' : takenAt ? 'none when last read' : 'not known';
}

function matrixColumns(model: Model, clusters: DayCoverage[]): Column<Holder>[] {
  const cell =
    (row: DayCoverage) =>
    (holder: Holder): string => {
      const own = holder.held.filter(({ grant }) => grant.cluster === row.cluster);
      const { what, more, approval } = summarise(model, own);
      return approval ? `${what} (${APPROVAL_LABELS[approval.kind]}); ${more}` : describeBlank(row);
    };
  return [...fieldColumns('subject'), ...clusters.map((row): Column<Holder> => [`in ${row.cluster}`, cell(row)])];
}

export function MatrixTab({ model, query, day }: OnDay): VNode {
  const clusters = coverageOn(model, query, day.day);
  const holders = useMemo(() => {
    const grave = model.checks.flatMap(({ id, permission, severity }) =>
      permission && ['critical', 'high'].includes(severity) ? id : [],
    );
    const { held } = answerOn(model, query, day, grave);
    const privileged = held.filter(({ risks }) => worstApproval(risks)?.kind !== 'stock');
    return groupByHolder(privileged, (subject) => peopleBehind(model, subject, day).at(-1) ?? subject);
  }, [model, query, day]);
  function draw({ subject, held }: Holder): VNode {
    const names = sortedSet(held.map(({ grant }) => grant.subject));
    const byCluster = Map.groupBy(held, ({ grant }) => grant.cluster);
    const cell = (row: DayCoverage): VNode => {
      const own = byCluster.get(row.cluster);
      if (!own) return <td class="blank">{describeBlank(row)}</td>;
      const { what, more, approval } = summarise(model, own);
      return (
        <td>
          {what} <ApprovalBadge approval={approval} brief />
          <Text more={more} />
        </td>
      );
    };
    return (
      <tr>
        <th scope="row">
          <SubjectLink subject={subject} query={query} />
          <Text more={names.some((name) => name !== subject) && `as ${names.join(', ')}`} />
        </th>
        {clusters.map(cell)}
      </tr>
    );
  }
  const headings = [
    'Who',
    ...clusters.map(({ cluster, status, warning }) => (
      <Text more={warning && status.replaceAll('-', ' ')}>{cluster}</Text>
    )),
  ];
  return (
    <>
      <h2>Privileged subjects on {dayName(day.day)}</h2>
      <p>Whoever held a permission of critical or high risk, leaving out Kubernetes' own defaults.</p>
      <CoverageNotice model={model} query={query} day={day} />
      <Paged label="Privileged subjects" noun="subject" headings={headings} rows={holders} draw={draw}>
        <Download name={`privileged-${day.day}`} columns={matrixColumns(model, clusters)} rows={() => holders} />
      </Paged>
    </>
  );
}
