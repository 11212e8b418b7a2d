import { InputError } from '../input/errors.ts';
import { type Entry, sha256 } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { isUnderWay, lastReview, obviousReview, type ReviewRecord, reviewsSince } from './record.ts';
import { type ReturnedSheet, refusalAt } from './returned.ts';

export function findFirstImport({ imports }: ReviewRecord, sheet: ReturnedSheet): Entry | undefined {
  return imports.find(({ event }) => event.sheets.some((each) => each.sha256 === sheet.sha256));
}

function lineNamingReview({ lines }: ReturnedSheet): ReturnedSheet['lines'][number] | undefined {
  return lines.find(({ cells }) => /^review-\d{4}-/i.test(cells.review ?? ''));
}

/** The period in a sheet's review id, so that older entries need not be searched for that review. */
export function periodNamedBy(sheet: ReturnedSheet): string | undefined {
  return /^review-(20\d\d-(Q[1-4]|0[1-9]|1[0-2]))-/.exec(lineNamingReview(sheet)?.cells.review ?? '')?.[1];
}

/** The review that a sheet belongs to. With `chosen`, the records are only the one that the user asked for. */
export function reviewFor(sheet: ReturnedSheet, records: ReviewRecord[], chosen: boolean): ReviewRecord {
  const importedInto = records.findLast((record) => findFirstImport(record, sheet));
  if (importedInto) return importedInto;
  const naming = lineNamingReview(sheet);
  if (!naming) {
    if (records.filter(isUnderWay).length <= 1) return obviousReview(records);
    throw new InputError(`${sheet.name} has no Review column, and several are under way. Choose one with --period.`);
  }

  const id = naming.cells.review ?? '';
  const refuse = (reason: string): InputError => new InputError(refusalAt(sheet, naming.line, reason).message);
  const record = records.find(({ start }) => start.event.id.toLowerCase() === id.toLowerCase());
  if (!record) {
    const wanted = chosen ? `not to ${records[0]?.start.event.id}` : 'which is not in this store';
    throw refuse(`this sheet belongs to ${id}, ${wanted}. Get this review's sheet with \`review start\`.`);
  }
  if (record !== lastReview(records, record.start.event.period))
    throw refuse(
      `this sheet belongs to ${id}, and since the fiscal year changed a later review has that period's name.`,
    );
  const latest = records.at(-1) ?? record;
  if (latest !== record && !isUnderWay(record)) {
    const { period } = record.start.event;
    throw refuse(
      `this sheet belongs to the review of ${period}, which is signed off. Fill in the sheet of ` +
        `${latest.start.event.period} instead, or pass --period ${period} to amend the old review.`,
    );
  }
  return record;
}

/** Long enough for a mail about a refusal to get through, or for the roster to be mended. */
const RETRY_REFUSED_MS = 7 * 86_400_000;

/** Returns whether a file needs no further import, for an inbox that keeps every sheet and is read again and again. */
export async function settledSheets(ledger: Ledger, now: Date): Promise<(bytes: Uint8Array) => boolean> {
  const imports = (await reviewsSince(ledger, await ledger.head())).flatMap((record) => record.imports);
  const settled = imports.filter(
    ({ event, recordedAt }) => event.refused === 0 || now.getTime() - Date.parse(recordedAt) > RETRY_REFUSED_MS,
  );
  const hashes = new Set(settled.flatMap(({ event }) => event.sheets.map((sheet) => sheet.sha256)));
  return (bytes) => hashes.has(sha256(bytes));
}
