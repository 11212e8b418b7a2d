import { isCalled } from '../governance/cluster-names.ts';
import { type FindingRecord, findingRecord, nearestTemplateIn } from '../queries/finding-record.ts';
import { hasSnapshot } from '../records/fleet.ts';
import type { ExceptionEvent } from '../records/report-cases.ts';
import { getClusterFindings } from '../records/stored-findings.ts';
import { exceptionNotes } from '../tables/register.ts';
import { type PastFindings, spanFindings } from '../timeline/finding-history.ts';
import { describeLapse, registerHistory } from '../timeline/register.ts';
import type { EvaluatedTimeline } from '../timeline/states.ts';
import type { PackTables } from './cluster.ts';
import type { FindingRow, PackException } from './page/data.ts';
import type { Packer } from './page/packed.ts';

/** The findings at the pack's end, and those that closed within it. Open and excepted ones go to the page's table too. */
export async function* findingRecords(
  timeline: EvaluatedTimeline,
  past: PackTables['past'],
  table: Packer<FindingRow>,
): AsyncGenerator<FindingRecord> {
  const { evaluator, view } = timeline.findings;
  const nearest = nearestTemplateIn(view.policy);
  for (const each of timeline.clusters.filter(hasSnapshot)) {
    const atEnd = await getClusterFindings(evaluator.objects, each);
    for (const triaged of spanFindings(timeline, each, atEnd, past.get(each.id) as PastFindings)) {
      const record = findingRecord(triaged, each.snapshot.takenAt, nearest);
      yield record;
      if (record.closedAt || triaged.finding.accepted) continue;
      const { cluster, subject, namespace, check, severity, status, owner, due, exception, detail } = record;
      table.add({ cluster, subject, namespace, check, severity, status, owner, due, exception, detail });
    }
  }
}

function earlierVersion({ event, day, entry, was = entry, lapse }: ExceptionEvent): PackException | [] {
  if (event === 'added') return [];
  const expired = was.expires !== '' && was.expires < day && `it expired on ${was.expires}`;
  const notes = [...was.problems, `${event} on ${day}`, lapse ? describeLapse(lapse) : expired];
  return { ...was, state: event, notes: notes.filter(Boolean).join('; ') };
}

/** The register at the pack's end, then each version of an entry that it held earlier. Call it after `findingRecords`. */
export async function registerRows(timeline: EvaluatedTimeline, wholeFleet: boolean): Promise<PackException[]> {
  const current = timeline.findings
    .exceptions()
    .map((status) => ({ ...status, notes: exceptionNotes(status).join('; ') }));
  return [...current, ...(await registerHistory(timeline)).flatMap(earlierVersion)].filter(
    (entry) => wholeFleet || timeline.clusters.some((cluster) => isCalled(cluster, entry.clusters)),
  );
}
