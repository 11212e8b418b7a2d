import { ownerName, UNOWNED } from '../../governance/owners.ts';
import type { Policy } from '../../governance/policy.ts';
import type { TriagedFinding } from '../../governance/triage.ts';
import { compareText, memo } from '../../rbac/collections.ts';
import type { ExceptionRow, ExceptionSummary, OwnerSummary } from '../../records/report-cases.ts';
import { type CaseTally, caseTally, type OpenCases } from './cases.ts';
import { allExceptions } from './exceptions.ts';

export interface OwnerTally {
  add(triaged: TriagedFinding): void;
  /** The owners with the most to fix come first. */
  summarise(exceptions: ExceptionSummary, opening: OpenCases | null): OwnerSummary[];
}

export function ownerTally({ teams, timeZone }: Policy): OwnerTally {
  const byOwner = new Map<string, CaseTally>();
  return {
    add(triaged) {
      if (triaged.finding.accepted) return;
      // The register may spell a team's name differently from the config.
      const owner = triaged.exception ? ownerName(teams, triaged.owner) : (triaged.owner ?? UNOWNED);
      memo(byOwner, owner, caseTally).add(triaged);
    },
    summarise(exceptions, opening) {
      const entries = Map.groupBy(allExceptions(exceptions), ({ owner }) => ownerName(teams, owner));
      const ending = new Set([...exceptions.expired, ...exceptions.expiring]);
      const owners = [...new Set([...byOwner.keys(), ...entries.keys()])].map((owner): OwnerSummary => {
        const own: ExceptionRow[] = entries.get(owner) ?? [];
        const cases = (byOwner.get(owner) ?? caseTally()).summarise(opening, timeZone);
        return { owner, cases, exceptions: own, lapsing: own.filter((entry) => ending.has(entry)).length };
      });
      return owners.sort(
        (a, b) =>
          b.cases.fixNow.length - a.cases.fixNow.length ||
          b.cases.fixBy.length - a.cases.fixBy.length ||
          compareText(a.owner, b.owner),
      );
    },
  };
}
