import { pMapIterable } from 'p-map';
import { parsePeriod } from '../governance/period.ts';
import { printable } from '../input/printable.ts';
import type { Cell } from '../input/sheet.ts';
import { readRequired } from '../ledger/objects.ts';
import { describeSources, GUARDRAIL_COLUMNS, guardrailRow } from '../queries/guardrail-status.ts';
import { loadGuardrails } from '../queries/guardrails.ts';
import { temporaryGrantsIn } from '../queries/temporary.ts';
import { TEMPORARY_COLUMNS, temporaryRow } from '../queries/temporary-record.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import { loadReport, openReportFile, storedReports } from '../report/store.ts';
import { reviewsSince } from '../review/record.ts';
import { loadReviewEvidence } from '../review/status.ts';
import { describeReview } from '../review/summary.ts';
import { coverageWarning } from '../timeline/coverage.ts';
import { hasSnapshot } from '../timeline/view.ts';
import type { Span } from './days.ts';
import { type PackFile, safeName, sheetFile } from './file.ts';

/** Guardrails and temporary grants, as they stood at the pack's end. */
export async function* standingFiles({ view, zone }: Span): AsyncGenerator<PackFile> {
  const doubts = new Map(view.coverage.map((each) => [each.cluster, coverageWarning(each, zone)]));
  async function guardrails(cluster: ClusterRecord): Promise<Cell[][]> {
    const found = hasSnapshot(cluster) ? await loadGuardrails(view, cluster) : undefined;
    const lacking = [doubts.get(cluster.name) ?? [], found ? describeSources(found, zone) : []].flat().join(' ');
    const rows = found?.namespaces.map((row) => guardrailRow(found, row)) ?? [];
    return (rows.length > 0 ? rows : [GUARDRAIL_COLUMNS.map(() => '')]).map((row) => [cluster.name, ...row, lacking]);
  }
  async function* rows(): AsyncGenerator<Cell[]> {
    for await (const own of pMapIterable(view.expected, guardrails, { concurrency: 4 })) yield* own;
  }
  yield sheetFile('guardrails.csv', ['cluster', ...GUARDRAIL_COLUMNS, 'sources'], rows());
  const temporary = (await temporaryGrantsIn(view)).map((grant) => temporaryRow(grant, zone));
  yield sheetFile('grants/temporary.csv', TEMPORARY_COLUMNS, temporary);
}

function touches(span: Span, { start, end }: { start: string; end: string }): boolean {
  return start <= span.view.time.toISOString() && end > span.start;
}

async function* reportFiles(span: Span): AsyncGenerator<PackFile> {
  const { ledger, head } = span.view;
  for (const entry of await storedReports(ledger, head, span.start)) {
    const { name, amendment } = entry.event;
    if (!touches(span, entry.event)) continue;
    const folder = `reports/${name}${amendment > 0 ? `-amendment-${amendment}` : ''}`;
    for (const file of (await loadReport(ledger, entry)).files) {
      yield { path: `${folder}/${file.name}`, content: openReportFile(file) };
    }
  }
}

async function* reviewFiles(span: Span): AsyncGenerator<PackFile> {
  const { ledger, head, policy } = span.view;
  for (const { start, imports, signOffs } of await reviewsSince(ledger, head)) {
    const period = parsePeriod(start.event.period, policy);
    const evidence = touches(span, period) && (await loadReviewEvidence(ledger, head, period.name));
    if (!evidence) continue;
    const folder = `reviews/${period.name}`;
    const paragraphs = [...describeReview(evidence.summary), ...signOffs.map(({ event }) => event.statement)];
    yield { path: `${folder}/summary.txt`, content: [`${paragraphs.map(printable).join('\n\n')}\n`] };
    yield { path: `${folder}/decisions.csv`, content: [evidence.csv] };
    // A returned sheet is kept as it came, formulas and all, so it is not given a name that opens in a spreadsheet.
    for (const { seq, event } of imports) {
      for (const [index, { name, document }] of event.sheets.entries()) {
        const path = `${folder}/returned/entry-${seq}-${index + 1}-${safeName(name.replace(/\.\w+$/, ''))}.txt`;
        yield { path, content: [await readRequired(ledger.store, document)] };
      }
    }
  }
}

/** The reports and reviews that speak of any of the pack's time. They are recorded after it, up to the ledger's head. */
export async function* documentFiles(span: Span): AsyncGenerator<PackFile> {
  yield* reportFiles(span);
  yield* reviewFiles(span);
}
