import { checkInfo } from '../checks/catalogue.ts';
import { UNOWNED } from '../governance/owners.ts';
import { escapeCell } from '../input/printable.ts';
import { describeScope, formatList } from '../rbac/describe.ts';
import { subjectKind } from '../rbac/subject.ts';
import type { RecordedDecision, Review, ReviewRow, RowRisk } from '../records/review.ts';
import type { Column } from '../tables/columns.ts';
import { toCsv } from '../tables/csv.ts';
import type { RowResult } from './result.ts';
import { STATE_NAMES } from './summary.ts';

export const DECISION_HEADING = 'Decision (keep / revoke / except)';
export const REVIEWER_HEADING = 'Reviewer (your email)';

export interface OwnerSheet {
  owner: string | null;
  /** A file name that is safe on any system. */
  name: string;
  rows: ReviewRow[];
  text: string;
}

/** Excel breaks a row apart at a cell of more than 32,767 characters. */
const LONGEST_CELL = 30_000;

/** As many of the values as fit in one cell. */
function listCell(values: string[], separator = '; '): string {
  let length = 0;
  const fitting = values.findIndex((value) => {
    length += escapeCell(value).length + separator.length;
    return length > LONGEST_CELL;
  });
  return formatList(values, fitting < 0 ? values.length : fitting, separator);
}

function placesCell({ places }: ReviewRow): string {
  const byScopes = Map.groupBy(places, ({ namespaces }) => formatList(namespaces.map(describeScope), 300));
  return listCell([...byScopes].map(([scopes, same]) => `${same.map(({ cluster }) => cluster).join(', ')}: ${scopes}`));
}

function describeRisk({ check, severity, byOtherRole }: RowRisk): string {
  return `${checkInfo(check).title} (${severity}${byOtherRole ? ', by another role' : ''})`;
}

function membersCell({ members, subject }: ReviewRow): string {
  return listCell(members) || (subjectKind(subject) === 'group' ? 'Not known: ask your identity provider' : '');
}

function describeException({ id, expires, lapse }: ReviewRow['exceptions'][number]): string {
  const remarks = { expired: ', expired', widened: ', but the access has grown since' };
  return `${id} until ${expires}${lapse ? remarks[lapse] : ''}`;
}

const HOLDER_COLUMNS: Column<ReviewRow>[] = [
  ['Row', ({ id }) => id],
  ['Kind', ({ holder }) => (holder === 'people' ? 'People' : 'Service accounts')],
  ['Subject', ({ subject }) => subject],
  ['Role', ({ role }) => role],
];

const ACCESS_COLUMNS: Column<ReviewRow>[] = [
  ['Where', placesCell],
  ['Risks', ({ risks }) => listCell(risks.map(describeRisk))],
  ['What it allows', ({ allows }) => allows.slice(0, LONGEST_CELL)],
  ['Members or workloads', membersCell],
  ['Exceptions on record', ({ exceptions }) => listCell(exceptions.map(describeException))],
  ['Grants', ({ grants }) => grants],
  ['Owner', ({ owner }) => owner ?? UNOWNED],
];

/** A blank sheet for each owner, and one for what nobody owns. The same review always gives the same bytes. */
export function ownerSheets({ id, period, rows: all }: Review): OwnerSheet[] {
  const toFill: Column<ReviewRow>[] = [DECISION_HEADING, REVIEWER_HEADING, 'Comment'].map((name) => [name, () => '']);
  const taken = new Set<string>();
  return [...Map.groupBy(all, ({ owner }) => owner)].map(([owner, rows]) => {
    const words = (owner ?? UNOWNED).toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['team'];
    const slug = [...words.join('-')].slice(0, 50).join('');
    let name = `review-${period}-${slug}.csv`;
    for (let count = 2; taken.has(name); count++) name = `review-${period}-${slug}-${count}.csv`;
    taken.add(name);
    return {
      owner,
      name,
      rows,
      text: toCsv([...HOLDER_COLUMNS, ...toFill, ...ACCESS_COLUMNS, ['Review', () => id]], rows),
    };
  });
}

/** Why a row is in its state. */
export function describeEvidence({ state, decision, obstacles, proofs, coveredBy }: RowResult): string[] {
  if (state === 'kept' && decision?.decision === 'except') return ['It has no open finding, so it needs no exception.'];
  return [
    ...obstacles,
    ...proofs.map(
      ({ cluster, run, takenAt, beforeDecision }) =>
        `Gone from ${cluster} in the snapshot of ${takenAt} (run ${run})${beforeDecision ? ', before the decision' : ''}.`,
    ),
    ...(coveredBy.length > 0 ? [`Covered by ${coveredBy.join(', ')}.`] : []),
  ];
}

function describeDecision({ decision, reviewer, entry }: RecordedDecision): string {
  return `${decision} by ${reviewer} (entry ${entry})`;
}

/** Every row with its decision and evidence, for auditors. */
export const RESULT_COLUMNS: Column<RowResult>[] = [
  ...HOLDER_COLUMNS,
  ['State', ({ state }) => STATE_NAMES[state]],
  ['Decided', ({ decision }) => decision?.decision],
  ['Decided by', ({ decision }) => decision?.reviewer],
  ['Recorded at', ({ decision }) => decision?.at],
  ['Ledger entry', ({ decision }) => decision?.entry],
  ['Comment', ({ decision }) => decision?.comment.slice(0, LONGEST_CELL)],
  ['Evidence', (row) => listCell(describeEvidence(row), ' ')],
  ['Earlier decisions', ({ replaced }) => listCell(replaced.map(describeDecision))],
  ...ACCESS_COLUMNS,
];
