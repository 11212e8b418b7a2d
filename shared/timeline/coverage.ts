import type { SkippedCheck } from '../checks/run-checks.ts';
import { formatTime } from '../input/dates.ts';
import { formatCount, formatList } from '../rbac/describe.ts';

/** How far an answer about one expected cluster can be trusted. */
export interface Coverage {
  cluster: string;
  /** `unreadable`: its last reading failed. `never-read`: the config expects it, and no run has tried it. */
  status: 'current' | 'stale' | 'unreadable' | 'never-read';
  /** Of the snapshot in force, which may be an old one. */
  takenAt: string | null;
  ageSeconds: number | null;
  imported: boolean;
  reason: string | null;
  /** `decisive`: it could hide someone's access, so the cluster cannot be vouched for without it. */
  notCollected: { part: string; reason: string; carriedFrom: string | null; decisive: boolean }[];
  checksNotRun: SkippedCheck[];
  /** Access that this cluster grants outside what can be read. */
  blindSpots: string[];
}

/** Whether "nothing found" can be believed of this cluster. */
export function canVouch({ status, checksNotRun, notCollected }: Coverage): boolean {
  return (
    status === 'current' &&
    checksNotRun.every(({ why }) => why !== 'failed') &&
    !notCollected.some(({ decisive }) => decisive)
  );
}

/** For a row or a column of figures: in a doubtful cluster, "none" is only what was last known. */
export function markedName(coverage: Coverage): string {
  return canVouch(coverage) ? coverage.cluster : `${coverage.cluster} (in doubt)`;
}

/** Such as "access entries". */
export function describePart(part: string): string {
  return part.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}

export function describeAge(seconds: number): string {
  if (seconds < 0) return 'dated in the future';
  if (seconds < 3600) return `${formatCount(Math.floor(seconds / 60), 'minute')} old`;
  return `${seconds < 2 * 86_400 ? formatCount(Math.floor(seconds / 3600), 'hour') : formatCount(Math.floor(seconds / 86_400), 'day')} old`;
}

export function describeSnapshot({ takenAt, ageSeconds, imported }: Coverage, zone: string): string {
  if (takenAt === null) return 'no snapshot';
  return `${imported ? 'imported snapshot' : 'snapshot'} of ${formatTime(takenAt, zone)}, ${describeAge(ageSeconds ?? 0)}`;
}

/** Why this cluster cannot be vouched for, in a sentence or two. */
export function coverageWarning(coverage: Coverage, zone: string): string | undefined {
  const { cluster, status, reason, takenAt, checksNotRun } = coverage;
  const known =
    takenAt === null ? 'Nothing is known of it.' : `Its ${describeSnapshot(coverage, zone)}, stays in force.`;
  if (status === 'unreadable') return `${cluster} is unreadable. ${reason?.replace(/[^.]$/, '$&.')} ${known}`;
  if (status === 'stale') return `${cluster} is stale. ${known}`;
  if (status === 'never-read') return `${cluster} has never been read. ${known}`;
  const lacking = coverage.notCollected.find(({ decisive }) => decisive);
  if (lacking) return `${cluster} was read only in part, which could hide access. ${lacking.reason}`;
  const failed = checksNotRun.filter(({ why }) => why === 'failed');
  return failed.length > 0
    ? `On ${cluster}, ${formatList(failed.map(({ check }) => check))} failed: ${failed[0]?.reason}`
    : undefined;
}
