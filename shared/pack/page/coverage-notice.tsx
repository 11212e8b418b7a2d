import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { printable } from '../../input/printable.ts';
import { formatCount, formatList } from '../../rbac/describe.ts';
import { subjectName } from '../../rbac/subject.ts';
import type { DayCoverage } from '../../timeline/coverage-history.ts';
import { overlaps } from '../../timeline/intervals.ts';
import type { TimelineDay } from '../../timeline/states.ts';
import type { Model } from './model.ts';
import { Some } from './parts.tsx';
import { clustersIn, linkTo, PRODUCTION, type Query, type TabProps } from './query.ts';
import { groupMembers } from './select.ts';
import { summariseLimits } from './sheets.ts';

export function coverageOn(model: Model, query: Query, day: string): DayCoverage[] {
  const clusters = clustersIn(model, query);
  return model.coverage.filter((row) => row.day === day && clusters.has(row.cluster) && row.status !== 'retired');
}

/** The groups that held something that day, and whose members are not on record. Kubernetes fills its own. */
function unlistedGroups(model: Model, query: Query, day: TimelineDay): string[] {
  const clusters = clustersIn(model, query);
  const held = model.grants.filter(
    (grant) => /^group:(?!system:)/.test(grant.subject) && clusters.has(grant.cluster) && overlaps(grant, day),
  );
  return [...Map.groupBy(held, ({ subject }) => subject)].flatMap(([group, grants]) => {
    const listed = groupMembers(model, group, clusters, day).map(({ cluster }) => cluster);
    return listed.includes(null) || grants.every(({ cluster }) => listed.includes(cluster)) ? [] : subjectName(group);
  });
}

function searchCautions(model: Model, query: Query, unlisted: string[]): string[] {
  const namespace = query.namespace.trim().toLowerCase();
  const unclassed = model.clusters.flatMap(({ name, environment }) => (environment === 'unspecified' ? name : []));
  return [
    unlisted.length > 0 &&
      `A search cannot find someone through a group whose members are not on record: ${formatList(unlisted, 12)}.`,
    namespace &&
      !model.namespaces.includes(namespace) &&
      `No grant names the namespace "${namespace}", so only cluster-wide access is shown. Check the spelling.`,
    query.clusters === PRODUCTION &&
      unclassed.length > 0 &&
      `Left out, because nobody has said whether they are production: ${formatList(unclassed, 12)}.`,
    model.chosen.length > 0 && `This pack holds only the clusters called ${model.chosen.join(' or ')}.`,
  ].filter((each): each is string => Boolean(each));
}

/** How far one day's answer can be trusted. */
export function CoverageNotice({ model, query, day }: Omit<TabProps, 'change'> & { day: TimelineDay }): VNode {
  const rows = coverageOn(model, query, day.day);
  const searching = query.search.trim() !== '';
  const unlisted = useMemo(
    () => (searching ? unlistedGroups(model, query, day) : []),
    [model, searching, query.clusters, day],
  );
  const warnings = rows.flatMap(({ warning }) => warning ?? []);
  const notes = [...searchCautions(model, query, unlisted), ...warnings, ...summariseLimits(rows)];
  const [oldest] = rows.flatMap(({ takenAt }) => takenAt ?? []).sort();
  const searched = rows.map(({ cluster }) => cluster);
  const chosen = clustersIn(model, query);
  const others = model.clusters.flatMap(({ name }) => (chosen.has(name) ? [] : name));
  const seen = rows.length - warnings.length;
  const whole = warnings.length === 0 && rows.length > 0;
  return (
    <div class={`notice ${whole ? (notes.length > 0 ? 'plain' : 'good') : 'warn'}`} role="note" aria-label="Coverage">
      <p>
        <strong>
          {whole ? '' : 'May be incomplete: '}
          {seen} of {formatCount(rows.length, 'cluster')} had a whole, current snapshot.
        </strong>{' '}
        Searched: {printable(formatList(searched, 8))}.{' '}
        {others.length > 0 && `Not searched: ${printable(formatList(others, 8))}. `}
        {oldest && `Oldest snapshot: ${model.time(oldest)}. `}
        <a href={linkTo(query, { tab: 'proof' })}>How do I know that this is complete and unedited?</a>
      </p>
      {notes.length > 0 && <Some items={notes} most={6} draw={printable} />}
    </div>
  );
}

/** For a view of the pack's whole time. */
export function Gaps({ model, query }: Omit<TabProps, 'change'>): VNode | null {
  const clusters = clustersIn(model, query);
  const withGaps = new Set(
    model.coverage.flatMap(({ cluster, warning }) => (warning && clusters.has(cluster) ? cluster : [])),
  );
  if (withGaps.size === 0) return null;
  return (
    <p class="notice warn">
      <strong>May be incomplete:</strong> on some days there was no whole, current snapshot of{' '}
      {printable(formatList([...withGaps], 8))}. <a href={linkTo(query, { tab: 'proof' })}>See the gaps.</a>
    </p>
  );
}
