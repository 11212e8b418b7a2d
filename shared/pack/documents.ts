import { pMapIterable } from 'p-map';
import { periodAt } from '../governance/period.ts';
import { printable } from '../input/printable.ts';
import { readRequired } from '../ledger/objects.ts';
import { describeSources, GUARDRAIL_COLUMNS, type NamespaceRow, namespaceRows } from '../queries/guardrail-status.ts';
import { loadGuardrails } from '../queries/guardrails.ts';
import { temporaryColumns, temporaryGrantsIn } from '../queries/temporary.ts';
import type { Coverage } from '../records/coverage.ts';
import { type ClusterRecord, hasSnapshot } from '../records/fleet.ts';
import { loadReport, openReportFile, storedReports } from '../report/store.ts';
import { reviewsSince } from '../review/record.ts';
import { RESULT_COLUMNS } from '../review/sheet.ts';
import { reviewStatus } from '../review/status.ts';
import { describeReview } from '../review/summary.ts';
import { type Column, fieldColumns } from '../tables/columns.ts';
import { coverageWarning } from '../timeline/coverage.ts';
import { findPeriod } from '../timeline/periods.ts';
import { requireIndex } from '../timeline/view.ts';
import { csvFile, type PackFile, safeName } from './file.ts';
import type { PackScope } from './scope.ts';

/** Guardrails and temporary grants, as they stood at the pack's end. */
export async function* endStateFiles({ view, zone }: PackScope): AsyncGenerator<PackFile> {
  type Row = { cluster: string; sources: string; namespace?: NamespaceRow };
  async function guardrails(cluster: ClusterRecord, at: number): Promise<Row[]> {
    const found = hasSnapshot(cluster) ? await loadGuardrails(view, cluster) : undefined;
    const warning = coverageWarning(view.coverage[at] as Coverage, zone) ?? [];
    const row = {
      cluster: cluster.name,
      sources: [warning, found ? describeSources(found, zone) : []].flat().join(' '),
    };
    return found?.namespaces.length ? namespaceRows(found).map((namespace) => ({ ...row, namespace })) : [row];
  }
  async function* rows(): AsyncGenerator<Row> {
    for await (const own of pMapIterable(view.expected, guardrails, { concurrency: 4 })) yield* own;
  }
  const known = GUARDRAIL_COLUMNS.map(
    ([heading, cell]): Column<Row> => [heading, ({ namespace }) => namespace && cell(namespace)],
  );
  yield csvFile('guardrails.csv', [...fieldColumns('cluster'), ...known, ...fieldColumns('sources')], rows());
  yield csvFile('grants/temporary.csv', temporaryColumns(zone), await temporaryGrantsIn(view));
}

function touches(scope: PackScope, { start, end }: { start: string; end: string }): boolean {
  return start <= scope.view.time.toISOString() && end > scope.start;
}

/** The reports that speak of any of the pack's time. They are recorded after it, up to the ledger's head. */
export async function* reportFiles(scope: PackScope): AsyncGenerator<PackFile> {
  const { ledger, head } = scope.view;
  for (const entry of await storedReports(ledger, head, scope.start)) {
    const { name, amendment } = entry.event;
    if (!touches(scope, entry.event)) continue;
    const folder = `reports/${name}${amendment > 0 ? `-amendment-${amendment}` : ''}`;
    for (const file of (await loadReport(ledger, entry)).files) {
      yield { path: `${folder}/${file.name}`, content: openReportFile(file) };
    }
  }
}

export async function* reviewFiles(scope: PackScope): AsyncGenerator<PackFile> {
  const { ledger, head, time: now } = scope.view;
  const index = await requireIndex(ledger);
  const quarter = periodAt('quarter', now, scope.view.policy).name;
  for (const record of await reviewsSince(ledger, head)) {
    const { start, imports, signOffs } = record;
    const period = await findPeriod(index, start.event.period, { now });
    if (!touches(scope, period) && period.name !== quarter) continue;
    // If a change of fiscal year used the name again, this may be the review of the earlier quarter.
    const { asOf } = await ledger.get(start.event.population);
    if (asOf < period.start ? scope.start >= period.start : !touches(scope, period)) continue;
    const { summary, rows } = await reviewStatus(ledger, head, record);
    const folder = `reviews/${period.name}`;
    const paragraphs = [...describeReview(summary), ...signOffs.map(({ event }) => event.statement)];
    yield { path: `${folder}/summary.txt`, content: [`${paragraphs.map(printable).join('\n\n')}\n`] };
    yield csvFile(`${folder}/decisions.csv`, RESULT_COLUMNS, rows);
    // A returned sheet is kept as it came, formulas and all, so it is not given a name that opens in a spreadsheet.
    for (const { seq, event } of imports) {
      for (const [index, { name, document }] of event.sheets.entries()) {
        const path = `${folder}/returned/entry-${seq}-${index + 1}-${safeName(name.replace(/\.\w+$/, ''))}.txt`;
        yield { path, content: [await readRequired(ledger.store, document)] };
      }
    }
  }
}
