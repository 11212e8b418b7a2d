import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { printable } from '../../input/printable.ts';
import { describeScope, formatCount } from '../../rbac/describe.ts';
import { MASTERS, subjectKind, subjectName } from '../../rbac/subject.ts';
import type { Column } from '../../tables/columns.ts';
import { CoverageNotice, coverageOn } from './coverage-notice.tsx';
import { dayName, INDIRECT_TITLE } from './filters.tsx';
import { describeTiming, describeUnlisted, holderRows, Members, memberNote, type OnDay } from './holder-rows.tsx';
import { Download, Paged } from './parts.tsx';
import { clustersIn, INDIRECT, linkTo, PRODUCTION, SECRETS } from './query.ts';
import {
  answerOn,
  checksFor,
  groupByHolder,
  groupMembers,
  type Held,
  type Holder,
  isUnapproved,
  worstApproval,
} from './select.ts';
import { APPROVAL_LABELS, describeApprovals, describeLimit, explainApproval } from './sheets.ts';

const HEADINGS = ['Who', 'Where', 'Through which role', 'Who approved it'];

function answerColumns({ model, query, day }: OnDay): Column<Held>[] {
  const warnings = new Map(coverageOn(model, query, day.day).map(({ cluster, warning }) => [cluster, warning]));
  const ofApproval =
    (write: typeof explainApproval) =>
    ({ risks }: Held): string => {
      const approval = worstApproval(risks);
      return approval ? write(approval) : '';
    };
  function describeMembers({ grant: { subject, cluster } }: Held): string {
    const members = groupMembers(model, subject, new Set([cluster]), day);
    const listed = members.map((each) => subjectName(each.member) + memberNote(each, model, day)).join('; ');
    return listed || (subjectKind(subject) === 'group' ? describeUnlisted(subject) : '');
  }
  return [
    ['day', () => day.day],
    ['cluster', ({ grant }) => grant.cluster],
    ['subject', ({ grant }) => grant.subject],
    ['members', describeMembers],
    ['role', ({ grant }) => grant.role],
    ['scope', ({ grant }) => describeScope(grant.namespace)],
    ['held that day', ({ grant }) => (grant.from > day.end ? 'possibly' : 'yes')],
    ['timing', (held) => describeTiming(held, model, day)],
    ['risks', ({ risks }) => describeApprovals(risks)],
    ['limit', ({ risks }) => [...new Set(risks.map(describeLimit))].filter(Boolean).join('; ')],
    ['approval', ofApproval(({ kind }) => APPROVAL_LABELS[kind])],
    ['approver', ofApproval((approval) => ('approvers' in approval ? approval.approvers.join(', ') : ''))],
    ['approval details', ofApproval(explainApproval)],
    ['unchecked claim', ({ grant }) => grant.claim],
    ['bindings', ({ grant }) => grant.bindings],
    ['made by', ({ grant }) => grant.managers],
    ['doubt', ({ grant }) => warnings.get(grant.cluster)],
  ];
}

function describeHolders(holders: Holder[]): string {
  const nouns = {
    user: ['user'],
    group: ['group'],
    iam: ['AWS identity', 'AWS identities'],
    serviceaccount: ['program'],
  };
  const byKind = Map.groupBy(holders, ({ subject }) => subjectKind(subject));
  const counts = (Object.keys(nouns) as (keyof typeof nouns)[]).flatMap((kind) => {
    const [noun = '', plural] = nouns[kind];
    return byKind.has(kind) ? formatCount(byKind.get(kind)?.length ?? 0, noun, plural) : [];
  });
  const byApproval = Map.groupBy(holders, ({ approval }) => (isUnapproved(approval) ? 'none' : approval?.kind));
  const wording = {
    none: 'with no valid approval',
    excepted: 'approved by name',
    standard: 'in a standard role',
    stock: 'by Kubernetes default',
  };
  const shares = (Object.keys(wording) as (keyof typeof wording)[]).flatMap((kind) => {
    const count = byApproval.get(kind)?.length ?? 0;
    return count > 0 || kind === 'none' ? `${count.toLocaleString('en')} ${wording[kind]}` : [];
  });
  return `${new Intl.ListFormat('en-GB').format(counts)}: ${shares.join(', ')}.`;
}

function describeQuestion({ model, query, day }: OnDay): string {
  const { risk, clusters, namespace, search } = query;
  const title = risk === INDIRECT ? INDIRECT_TITLE : model.titleOf(risk);
  const what =
    risk === SECRETS ? 'Who could read secrets' : risk ? `Who had the access "${title}"` : 'Who held any grant';
  const where = clusters === PRODUCTION ? 'production' : clusters ? clusters.slice(1) : 'any cluster';
  const cutShort =
    day === model.days.at(-1) && !day.end.endsWith('59.999Z') ? `, up to ${model.time(day.end).slice(11)}` : '';
  const within = namespace.trim() ? `namespace ${namespace.trim()} of ` : '';
  return `${what} in ${within}${where} on ${dayName(day.day)}${cutShort}${search.trim() ? `, matching "${search.trim()}"` : ''}?`;
}

function Others(on: OnDay): VNode {
  const { model, query, day } = on;
  const masters = groupMembers(model, MASTERS, clustersIn(model, query), day);
  return (
    <div class="aside">
      <p>
        {query.risk === SECRETS && (
          <>
            Others may get at secrets another way, such as by running a program that reads them:{' '}
            <a href={linkTo(query, { risk: INDIRECT })}>see who could indirectly</a>.{' '}
          </>
        )}
        Any member of the group system:masters can do anything, with no grant.{' '}
        {masters.length > 0 ? 'These were on record as members:' : 'No person was on record as one.'}
      </p>
      {masters.length > 0 && <Members {...on} members={masters} />}
    </div>
  );
}

export function AccessTab(on: OnDay): VNode {
  const { model, query, day } = on;
  const { answer, holders, possible } = useMemo(() => {
    const found = answerOn(model, query, day, checksFor(query.risk));
    return { answer: found, holders: groupByHolder(found.held), possible: groupByHolder(found.possible) };
  }, [model, query, day]);
  const known = coverageOn(model, query, day.day).some(({ takenAt }) => takenAt);
  const nobody = known ? 'No grant on record matches.' : 'Not known: there is no snapshot to answer from.';
  const draw = (holder: Holder): VNode[] => holderRows(holder, on);
  return (
    <>
      <h2>{printable(describeQuestion(on))}</h2>
      <p class="answer">{holders.length > 0 ? describeHolders(holders) : nobody}</p>
      <CoverageNotice model={model} query={query} day={day} />
      <Paged label="Who could" noun="subject" headings={HEADINGS} rows={holders} draw={draw}>
        {possible.length > 0 && <span>and {possible.length} possibly, below</span>}
        <Download
          name={`access-${day.day}`}
          columns={answerColumns(on)}
          rows={() => [...answer.held, ...answer.possible]}
        />
      </Paged>
      {possible.length > 0 && (
        <>
          <h3>Possibly also</h3>
          <p>These are new in the next snapshot, so they were granted late on this day or after it.</p>
          <Paged label="Possibly also" noun="subject" headings={HEADINGS} rows={possible} draw={draw} />
        </>
      )}
      {day === model.days.at(-1) && (
        <p class="aside">This is the pack's last day, so whatever was granted after its last snapshots is not here.</p>
      )}
      <Others {...on} />
    </>
  );
}
