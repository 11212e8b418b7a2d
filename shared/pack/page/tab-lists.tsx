import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { compareSeverity } from '../../checks/finding.ts';
import { fitsAny } from '../../input/pattern.ts';
import { compareText } from '../../rbac/collections.ts';
import { describeScope } from '../../rbac/describe.ts';
import { fieldColumns } from '../../tables/columns.ts';
import type { TimelineDay } from '../../timeline/states.ts';
import { CoverageNotice, Gaps } from './coverage-notice.tsx';
import type { FindingRow, PackChange, PackException } from './data.ts';
import { dayName } from './filters.tsx';
import { Download, Paged, Row, SubjectLink, Text } from './parts.tsx';
import { clustersIn, type TabProps } from './query.ts';
import { matcher, wholeTime } from './select.ts';
import { CHANGE_COLUMNS, EXCEPTION_COLUMNS } from './sheets.ts';

export function ChangesTab({ model, query }: TabProps): VNode {
  const rows = useMemo(() => {
    const matches = matcher(model, query, wholeTime(model));
    return model.changes.filter((row) => matches(row, true)).sort((a, b) => compareText(b.seenAt, a.seenAt));
  }, [model, query]);
  const draw = (row: PackChange): VNode => (
    <Row
      cells={[
        <time>
          <Text more={`after ${model.time(row.previousAt)}`}>{model.time(row.seenAt)}</Text>
        </time>,
        <span class="badge plain">{row.change}</span>,
        <SubjectLink subject={row.subject} query={query} />,
        <Text more={describeScope(row.namespace)}>{row.cluster}</Text>,
        <Text more={row.detail}>{row.role}</Text>,
        <Text more={row.managers && `made by ${row.managers}`}>{row.bindings}</Text>,
      ]}
    />
  );
  return (
    <>
      <h2>Changes in {model.title}, newest first</h2>
      <Gaps model={model} query={query} />
      <Paged
        label="Changes"
        noun="change"
        headings={['Seen', 'Change', 'Who', 'Where', 'Role', 'Binding']}
        rows={rows}
        draw={draw}
      >
        <Download name="changes" columns={CHANGE_COLUMNS} rows={() => rows} />
      </Paged>
    </>
  );
}

const FINDING_COLUMNS = fieldColumns(
  'severity',
  'check',
  'status',
  'cluster',
  'subject',
  'namespace',
  'owner',
  'due',
  'exception',
  'detail',
);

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
  const draw = (row: FindingRow): VNode => (
    <Row
      cells={[
        <span class={`badge ${row.severity === 'critical' ? 'bad' : 'plain'}`}>{row.severity}</span>,
        <Text more={row.detail}>{model.titleOf(row.check)}</Text>,
        <SubjectLink subject={row.subject} query={query} />,
        <Text more={describeScope(row.namespace)}>{row.cluster}</Text>,
        <Text more={`Owner: ${row.owner ?? 'none'}`}>{describeStatus(row)}</Text>,
      ]}
    />
  );
  return (
    <>
      <h2>Open and approved findings at the end of this pack, {dayName(lastDay.day)}</h2>
      <p>
        {model.checks.find(({ id }) => id === query.check)?.consequence} Full control is one finding, which stands for
        all that it includes. To see everyone who had some access, use "Who could".
      </p>
      <CoverageNotice model={model} query={query} day={lastDay} />
      <Paged
        label="Findings"
        noun="finding"
        headings={['Severity', 'Risk', 'Who', 'Where', 'Status']}
        rows={rows}
        draw={draw}
      >
        <Download name="findings" columns={FINDING_COLUMNS} rows={() => rows} />
      </Paged>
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
  const draw = (row: PackException): VNode => (
    <Row
      cells={[
        <Text more={row.ticket}>{row.id}</Text>,
        <>
          <span class={`badge ${row.state === 'invalid' || row.state === 'expired' ? 'bad' : 'plain'}`}>
            {row.state}
          </span>
          <Text more={row.notes}>{null}</Text>
        </>,
        <Text more={`${row.clusters.join(', ')}: ${row.namespaces.join(', ') || describeScope(null)}`}>
          {row.subject}
        </Text>,
        <Text more={row.reason}>{row.checks.map(model.titleOf).join(', ')}</Text>,
        <Text more={`Owner: ${row.owner}`}>{row.approvers.join(', ')}</Text>,
        <time>
          <Text more={`until ${row.expires}`}>{row.approved}</Text>
        </time>,
      ]}
    />
  );
  return (
    <>
      <h2>The register of exceptions</h2>
      <p>
        States are those at the end of this pack. An invalid entry approves nothing, an unused one matches no finding
        here, and one that was renewed, amended or withdrawn is an earlier version from this time.
      </p>
      <Paged
        label="Exceptions"
        noun="exception"
        headings={['Id', 'State', 'Who and where', 'What and why', 'Approver', 'Approved']}
        rows={rows}
        draw={draw}
      >
        <Download name="exceptions" columns={EXCEPTION_COLUMNS} rows={() => rows} />
      </Paged>
    </>
  );
}
