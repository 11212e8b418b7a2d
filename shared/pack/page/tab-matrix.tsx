import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { groupBy, sortedSet } from '../../rbac/collections.ts';
import { formatCount } from '../../rbac/describe.ts';
import type { Approval, DayCoverage } from './data.ts';
import { coverageOn, Doubts } from './doubts.tsx';
import { dayName } from './filters.tsx';
import type { OnDay } from './holder-rows.tsx';
import type { Model } from './model.ts';
import { ApprovalBadge, Download, Paged, SubjectLink, Text } from './parts.tsx';
import { answerOn, type Held, type Holder, holdersOf, isUnapproved, worstApproval } from './select.ts';
import { APPROVAL_LABELS, type Columns } from './sheets.ts';

interface Summary {
  what: string;
  more: string;
  approval: Approval | undefined;
}

/** The gravest thing that a subject can do in one cluster, with its own approval, and a count of the rest. */
function summarise(model: Model, held: Held[]): Summary {
  const all = held.flatMap(({ grant, risks }) => risks.map((risk) => ({ ...risk, namespace: grant.namespace })));
  const sure = all.filter(({ uncertain }) => !uncertain);
  const byCheck = groupBy(sure, ({ check }) => check);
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

function describeBlank({ doubt, takenAt }: DayCoverage): string {
  return !doubt ? 'none' : takenAt ? 'none when last read' : 'not known';
}

function columnsOf(model: Model, clusters: DayCoverage[]): Columns<Holder> {
  const cell =
    (row: DayCoverage) =>
    (holder: Holder): string => {
      const own = holder.held.filter(({ grant }) => grant.cluster === row.cluster);
      const { what, more, approval } = summarise(model, own);
      return approval ? `${what} (${APPROVAL_LABELS[approval.kind]}); ${more}` : describeBlank(row);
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
    const cell = (row: DayCoverage): VNode => {
      const own = byCluster.get(row.cluster);
      if (!own) return <td class="blank">{describeBlank(row)}</td>;
      const { what, more, approval } = summarise(model, own);
      return (
        <td>
          {what} <ApprovalBadge approval={approval} brief />
          <Text more={more}>{null}</Text>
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
      <Doubts model={model} query={query} day={day} />
      <Paged label="Privileged subjects" noun="subject" headings={headings} rows={holders} draw={draw}>
        <Download name={`privileged-${day.day}`} columns={columnsOf(model, clusters)} rows={() => holders} />
      </Paged>
    </>
  );
}
