import { formatTime } from '../../shared/input/dates.ts';
import { InputError } from '../../shared/input/errors.ts';
import { describeChange } from '../../shared/queries/describe-changes.ts';
import { otherEntries } from '../../shared/queries/entries.ts';
import { describeBinding } from '../../shared/queries/finding-record.ts';
import { type RunSummary, runsIn } from '../../shared/queries/runs.ts';
import { type GrantEvent, subjectHistory } from '../../shared/queries/subject-history.ts';
import { compareText } from '../../shared/rbac/collections.ts';
import { describeScope, formatList } from '../../shared/rbac/describe.ts';
import { parseSubject, type Subject } from '../../shared/rbac/subject.ts';
import { checkRunNumber, narrowed, type View } from '../../shared/timeline/view.ts';
import { type Define, type QueryOptions, query } from '../options.ts';
import { printCoverage } from '../print-coverage.ts';
import { table } from '../table.ts';
import type { Terminal } from '../terminal.ts';
import { openWorkspace, type Workspace } from '../workspace.ts';

interface Options extends QueryOptions {
  since?: string;
}

const NOTES = { unreadable: 'UNREADABLE', 'no-dump': 'no new dump', baseline: 'baseline', late: 'late' };

function runRow(
  { run, recordedAt, trigger, reason, by, read, counts, clusters }: RunSummary,
  zone: string,
): (string | number)[] {
  const notes = Object.entries(NOTES).flatMap(([status, label]) => {
    const names = clusters.flatMap((each) => (each.status === status ? each.name : []));
    return names.length > 0 ? `${label}: ${formatList(names, 3)}` : [];
  });
  const compared = clusters.some(({ status }) => status === 'compared' || status === 'baseline');
  const totals = [counts.added, counts.removed, counts.changed, counts.kept].map((count) => (compared ? count : '-'));
  const note = [...notes, ...(reason ? [reason] : [])].join('; ');
  return [run, formatTime(recordedAt, zone), trigger, by, `${read} of ${clusters.length}`, ...totals, note];
}

async function printRuns(terminal: Terminal, view: View, since: string, { cluster, json }: Options): Promise<void> {
  const zone = view.policy.timeZone;
  const others = await otherEntries(view, since, cluster !== undefined);
  const rows = others.map(({ seq, recordedAt, kind, by, description }): (string | number)[] => {
    return [seq, formatTime(recordedAt, zone), kind, by ?? '', '', '', '', '', '', description];
  });
  const runs: RunSummary[] = [];
  for await (const run of runsIn(view, since)) {
    if (json) runs.push(run);
    else rows.push(runRow(run, zone));
  }
  if (json) return terminal.json({ runs, others, coverage: view.coverage });
  rows.sort((a, b) => Number(a[0]) - Number(b[0]));
  const header = ['ENTRY', 'RECORDED', 'TRIGGER', 'BY', 'READ', 'ADDED', 'REMOVED', 'CHANGED', 'KEPT', 'NOTE'];
  terminal.print(rows.length > 0 ? table(header, rows, terminal.columns) : 'No run in this time.');
}

function eventRow(event: GrantEvent, of: Subject, zone: string): string[] {
  const { subject, run, seenAt, previousAt, cluster, change, role, namespace, via, managers } = event;
  const detail = [
    change === 'baseline' && 'already there in the first snapshot',
    change === 'retired' && 'held until the cluster was retired',
    change !== 'retired' && run === null && (change === 'added' ? `joined ${subject}` : `left ${subject}`),
    describeChange({ ...event, change: 'kept' }),
    previousAt && `after ${formatTime(previousAt, zone)}`,
  ];
  const madeBy = managers?.join(', ') ?? (run === null ? '' : 'not recorded');
  const what = [
    change,
    subject === of ? '' : subject,
    role,
    describeScope(namespace),
    formatList(via.map(describeBinding), 3),
    madeBy,
  ];
  return [formatTime(seenAt, zone), cluster, ...what, detail.filter(Boolean).join('; ')];
}

async function printGrants(
  terminal: Terminal,
  view: View,
  subject: Subject,
  since: string,
  json?: boolean,
): Promise<void> {
  const history = await subjectHistory(view, subject);
  const [events, throughGroups] = [history.events, history.throughGroups].map((all) =>
    all.filter(({ seenAt }) => seenAt >= since),
  ) as [GrantEvent[], GrantEvent[]];
  const { groups } = history;
  if (json) return terminal.json({ subject, events, throughGroups, groups, coverage: view.coverage });
  const header = ['SEEN', 'CLUSTER', 'CHANGE', 'AS', 'ROLE', 'SCOPE', 'BINDING', 'MADE BY', 'DETAIL'];
  const inOrder = [...events, ...throughGroups].sort((a, b) => compareText(a.seenAt, b.seenAt));
  const rows = inOrder.map((event) => eventRow(event, subject, view.policy.timeZone));
  const isKnown = history.events.length + history.throughGroups.length > 0;
  const none = isKnown ? `No grant of ${subject} changed.` : `No binding on record has named ${subject}.`;
  terminal.print(
    rows.length > 0 ? table(header, rows, terminal.columns) : none,
    '',
    groups.length > 0 ? `It is on record as a member of ${formatList(groups, 20)}.` : [],
    'Access through a group whose members are not on record is in the history of that group.',
  );
}

async function startOf({ when }: Workspace, view: View, since?: string): Promise<string> {
  if (since === undefined) return '';
  const start = await when(since, 'start');
  if ('run' in start) checkRunNumber(start.run, view.head.seq);
  const time = 'time' in start ? start.time : new Date((await view.index.entry(start.run)).recordedAt);
  if (time > view.time) throw new InputError(`--since ${since} is after the end of the history that was asked for.`);
  return new Date(time.getTime() + ('run' in start ? 1 : 0)).toISOString();
}

export const define: Define = (command, terminal) =>
  query(command, 'history --since 30d', 'history user:ana@example.com', 'history group:sre --cluster production --json')
    .argument('[subject]', 'user:NAME, group:NAME, serviceaccount:NAMESPACE/NAME or iam:ARN')
    .option('--since <when>', 'only what came after this')
    .action(async (typed: string | undefined, options: Options) => {
      const subject = typed === undefined ? undefined : parseSubject(typed);
      const workspace = await openWorkspace(command, terminal);
      const view = narrowed(await workspace.view({ at: options.at }), options.cluster);
      const since = await startOf(workspace, view, options.since);
      if (subject) await printGrants(terminal, view, subject, since, options.json);
      else await printRuns(terminal, view, since, options);
      if (!options.json && view.expected.length > 0) printCoverage(terminal, view);
    });
