import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { compareSeverity } from '../../checks/finding.ts';
import { fitsAny } from '../../input/pattern.ts';
import { compareText } from '../../rbac/collections.ts';
import { describeScope } from '../../rbac/describe.ts';
import { type Column, fieldColumns } from '../../tables/columns.ts';
import type { TimelineDay } from '../../timeline/states.ts';
import { CoverageNotice, Gaps } from './coverage-notice.tsx';
import type { FindingRow, PackChange, PackException } from './data.ts';
import { dayName } from './filters.tsx';
import { Badge, List, SubjectLink, Text, Time } from './parts.tsx';
import { clustersIn, type Query, type TabProps } from './query.ts';
import { matcher, wholeTime } from './select.ts';
import { CHANGE_COLUMNS, EXCEPTION_COLUMNS } from './sheets.ts';

function whoAndWhere(query: Query): Column<PackChange | FindingRow, VNode>[] {
  return [
    ['Who', (row) => <SubjectLink subject={row.subject} query={query} />],
    ['Where', (row) => <Text more={describeScope(row.namespace)}>{row.cluster}</Text>],
  ];
}

export function ChangesTab({ model, query }: TabProps): VNode {
  const rows = useMemo(() => {
    const matches = matcher(model, query, wholeTime(model));
    return model.changes.filter((row) => matches(row, true)).sort((a, b) => compareText(b.seenAt, a.seenAt));
  }, [model, query]);
  const shown: Column<PackChange, VNode>[] = [
    ['Seen', (row) => <Time more={`after ${model.time(row.previousAt)}`}>{model.time(row.seenAt)}</Time>],
    ['Change', (row) => <Badge tone="plain">{row.change}</Badge>],
    ...whoAndWhere(query),
    ['Role', (row) => <Text more={row.detail}>{row.role}</Text>],
    ['Binding', (row) => <Text more={row.managers && `made by ${row.managers}`}>{row.bindings}</Text>],
  ];
  return (
    <>
      <h2>Changes in {model.title}, newest first</h2>
      <Gaps model={model} query={query} />
      <List label="Changes" noun="change" rows={rows} shown={shown} downloaded={CHANGE_COLUMNS} />
    </>
  );
}

const FINDING_COLUMNS: Column<FindingRow>[] = [
  ...fieldColumns('severity', 'check', 'status', 'cluster', 'subject', 'namespace'),
  ...fieldColumns('owner', 'due', 'exception', 'detail'),
];

function describeStatus({ status, due, exception }: FindingRow): string {
  if (status === 'excepted') return `Approved in ${exception}`;
  return status === 'fix-now' ? 'Fix now' : status === 'fix-by' ? `Fix by ${due}` : 'For information';
}

export function FindingsTab({ model, query }: TabProps): VNode {
  const rows = useMemo(() => {
    const matches = matcher(model, query, wholeTime(model));
    const wanted = model.findings.filter((row) => (!query.check || row.check === query.check) && matches(row, true));
    return wanted.sort((a, b) => compareSeverity(a.severity, b.severity));
  }, [model, query]);
  const lastDay = model.days.at(-1) as TimelineDay;
  const shown: Column<FindingRow, VNode>[] = [
    ['Severity', (row) => <Badge tone={row.severity === 'critical' ? 'bad' : 'plain'}>{row.severity}</Badge>],
    ['Risk', (row) => <Text more={row.detail}>{model.titleOf(row.check)}</Text>],
    ...whoAndWhere(query),
    ['Status', (row) => <Text more={`Owner: ${row.owner ?? 'none'}`}>{describeStatus(row)}</Text>],
  ];
  return (
    <>
      <h2>Open and approved findings at the end of this pack, {dayName(lastDay.day)}</h2>
      <p>
        {model.checks.find(({ id }) => id === query.check)?.consequence} Full control is one finding, which stands for
        all that it includes. To see everyone who had some access, use "Who could".
      </p>
      <CoverageNotice model={model} query={query} day={lastDay} />
      <List label="Findings" noun="finding" rows={rows} shown={shown} downloaded={FINDING_COLUMNS} />
    </>
  );
}

export function ExceptionsTab({ model, query }: TabProps): VNode {
  const rows = useMemo(() => {
    const chosen = clustersIn(model, query);
    const names = model.clusters.flatMap(({ name, formerNames }) => (chosen.has(name) ? [name, ...formerNames] : []));
    const search = query.search.trim().toLowerCase();
    return model.exceptions.filter(({ id, subject, owner, approvers, reason, ticket, clusters }) => {
      const here = !query.clusters || clusters.length === 0 || names.some((name) => fitsAny(clusters, name));
      return (
        here && [id, subject, owner, ...approvers, reason, ticket].some((text) => text.toLowerCase().includes(search))
      );
    });
  }, [model, query]);
  const tone = ({ state }: PackException): 'bad' | 'plain' =>
    state === 'invalid' || state === 'expired' ? 'bad' : 'plain';
  const scope = (row: PackException): string =>
    `${row.clusters.join(', ')}: ${row.namespaces.join(', ') || describeScope(null)}`;
  const shown: Column<PackException, VNode>[] = [
    ['Id', (row) => <Text more={row.ticket}>{row.id}</Text>],
    [
      'State',
      (row) => (
        <Badge tone={tone(row)} more={row.notes}>
          {row.state}
        </Badge>
      ),
    ],
    ['Who and where', (row) => <Text more={scope(row)}>{row.subject}</Text>],
    ['What and why', (row) => <Text more={row.reason}>{row.checks.map(model.titleOf).join(', ')}</Text>],
    ['Approver', (row) => <Text more={`Owner: ${row.owner}`}>{row.approvers.join(', ')}</Text>],
    ['Approved', (row) => <Time more={`until ${row.expires}`}>{row.approved}</Time>],
  ];
  return (
    <>
      <h2>The register of exceptions</h2>
      <p>
        States are those at the end of this pack. An invalid entry approves nothing, an unused one matches no finding
        here, and one that was renewed, amended or withdrawn is an earlier version from this time.
      </p>
      <List label="Exceptions" noun="exception" rows={rows} shown={shown} downloaded={EXCEPTION_COLUMNS} />
    </>
  );
}
