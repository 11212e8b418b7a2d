import type { Severity } from '../../checks/finding.ts';
import { ownerName, type Team, UNOWNED } from '../../governance/owners.ts';
import type { TriagedFinding } from '../../governance/triage.ts';
import { compareText, groupBy, memo } from '../../rbac/collections.ts';
import type { ExceptionRow, ExceptionSummary, OwnerSummary } from '../../records/report-cases.ts';
import { type CaseTally, newCaseTally, summariseCases, tallyCase } from './cases.ts';
import { allExceptions } from './exceptions.ts';

export type OwnerTally = Map<string, CaseTally>;

export function tallyOwner(tally: OwnerTally, teams: Team[], judged: TriagedFinding): void {
  if (judged.finding.accepted) return;
  // Only an owner that came from the register can be spelt otherwise.
  const owner = judged.exception ? ownerName(teams, judged.owner) : (judged.owner ?? UNOWNED);
  tallyCase(memo(tally, owner, newCaseTally), judged);
}

interface Context {
  teams: Team[];
  exceptions: ExceptionSummary;
  opening: Map<string, Severity> | null;
  zone: string;
}

/** The most burdened first. */
export function summariseOwners(tally: OwnerTally, { teams, exceptions, opening, zone }: Context): OwnerSummary[] {
  const entries = groupBy(allExceptions(exceptions), ({ owner }) => ownerName(teams, owner));
  const lapsing = new Set([...exceptions.expired, ...exceptions.expiring]);
  const owners = [...new Set([...tally.keys(), ...entries.keys()])].map((owner): OwnerSummary => {
    const own: ExceptionRow[] = entries.get(owner) ?? [];
    const cases = summariseCases(tally.get(owner) ?? newCaseTally(), opening, zone);
    return { owner, cases, exceptions: own, lapsing: own.filter((entry) => lapsing.has(entry)).length };
  });
  return owners.sort(
    (a, b) =>
      b.cases.fixNow.length - a.cases.fixNow.length ||
      b.cases.fixBy.length - a.cases.fixBy.length ||
      compareText(a.owner, b.owner),
  );
}
