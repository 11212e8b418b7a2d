import { isCalled, type Policy } from '../governance/policy.ts';
import type { Exception } from '../governance/register.ts';
import { type ExceptionStatus, isOpen } from '../governance/triage.ts';
import type { Cell } from '../input/sheet.ts';
import { FINDING_COLUMNS, findingCells, findingRecord } from '../queries/finding-record.ts';
import { memo } from '../rbac/collections.ts';
import { rulesKey } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import { findingsAfter } from '../report/span-findings.ts';
import type { Findings } from '../timeline/findings.ts';
import type { Span } from './days.ts';
import { type PackFile, sheetFile } from './file.ts';
import type { FindingRow, PackException } from './page/data.ts';
import type { Packer } from './page/packed.ts';

const MOST_REMEMBERED = 5000;

/** The findings at the pack's end, and those that closed within it. Open and excepted ones go to the page's table too. */
export function findingsFile({ start }: Span, all: Findings, table: Packer<FindingRow>): PackFile {
  // The nearest template is worked out once for each list of rules, so clusters with equal roles are given one list.
  const lists = new Map<string, Rule[]>();
  async function* rows(): AsyncGenerator<Cell[]> {
    for await (const { cluster: state, findings } of findingsAfter(all, new Date(Date.parse(start) - 1))) {
      if (lists.size > MOST_REMEMBERED) lists.clear();
      for (const judged of findings) {
        const { closed, held } = judged.finding;
        judged.finding.held = memo(lists, rulesKey(held), () => held);
        const record = findingRecord(judged, state.snapshot.takenAt, all.view.policy);
        yield findingCells(record);
        if (closed || !(isOpen(judged) || judged.status === 'excepted')) continue;
        const { cluster, subject, namespace, check, severity, status, owner, due, exception, detail } = record;
        table.add({ cluster, subject, namespace, check, severity, status, owner, due, exception, detail });
      }
    }
  }
  return sheetFile('findings.csv', FINDING_COLUMNS, rows());
}

function termsOf({ id, clusters, subject, namespaces, checks, approvers, approved, expires }: Exception): string {
  return JSON.stringify([id, clusters, subject, namespaces, checks, approvers, approved, expires]);
}

/** The register at the pack's end, then each entry that it held earlier in the pack's time. */
export function registerOf({ days, view }: Span, standings: ExceptionStatus[], whole: boolean): PackException[] {
  const current = new Set(standings.map(termsOf));
  const policies = new Set<Policy>(days.flatMap(({ opening }) => opening?.policy ?? []));
  const earlier = new Map([...policies].flatMap(({ register }) => register).map((entry) => [termsOf(entry), entry]));
  const withdrawn = [...earlier].flatMap(([terms, entry]): PackException[] =>
    current.has(terms) ? [] : [{ ...entry, state: 'withdrawn', flags: [] }],
  );
  const clusters = [...view.expected, ...view.retired];
  return [...standings, ...withdrawn].filter(
    (entry) => whole || clusters.some((each) => isCalled(each, entry.clusters)),
  );
}
