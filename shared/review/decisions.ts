import { type ApprovalRules, isOwnAccess } from '../governance/approval.ts';
import { InputError } from '../input/errors.ts';
import type { Subject } from '../rbac/subject.ts';
import type { DecisionKind, RecordedDecision, ReviewDecision, ReviewRow } from '../records/review.ts';

/** Whole cells only: "keep?" and "do not remove yet" must not be taken for the word that they hold. */
const WORDS: Record<DecisionKind, RegExp> = {
  keep: /^(k|keep( it| access| as is)?|kept|ok(ay)?|y(es)?|approved?|retain(ed)?|confirm(ed)?|certif(y|ied)|maintain|(still )?(needed|required)|no changes?|[✓✔✅])$/u,
  revoke:
    /^(r|(revoke|remove|delete)(d| it| access)?|drop(ped)?|no?|den(y|ied)|reject(ed)?|(not|no longer) (needed|required|approved)|[✗✘❌])$/u,
  except:
    /^(e|except(ed|ion)?|exempt(ed|ion)?|waive[dr]?|(needs|grant|request) exception|accept(ed)? risk|risk accept(ed|ance))$/,
};
const UNDECIDED = /^(|-+|–|—|\?+|tbd|tbc|to ?do|pending|undecided)$/;

/** Null for a cell that leaves the row undecided. "Accept" and "x" are refused, since people mean opposite things by them. */
export function parseDecision(cell: string): DecisionKind | null {
  const words = cell
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\p{Cf}\p{Variation_Selector}]+/gu, ' ')
    .replace(/^[ '"]+|[ '".!]+$/g, '');
  if (UNDECIDED.test(words)) return null;
  const decision = (Object.keys(WORDS) as DecisionKind[]).find((each) => WORDS[each].test(words));
  if (decision) return decision;
  throw new InputError(`"${cell}" is not a decision. Write keep, revoke or except, and put any remark under Comment.`);
}

/** Initials or a display name could not be matched to the reviewer's own access, so they are refused. */
export function parseReviewer(cell: string, rules: ApprovalRules[]): string {
  const name = cell.replace(/^[^<>@]*<([^<>]+)>$/, '$1').replace(/^(mailto|user):/i, '');
  if (name === '') {
    throw new InputError(
      'it has a decision but no reviewer. Fill in Reviewer on each decided row, or pass --reviewer.',
    );
  }
  if (/^[^\s\p{C}@<>(),;"']+('[^\s\p{C}@<>(),;"]+)?@[\p{L}\p{N}-]+(\.[\p{L}\p{N}-]+)*$/u.test(name))
    return name.toLowerCase();
  const [person] = rules.flatMap(({ identities }) => identities.findPerson(name) ?? []);
  if (person) return person.user;
  throw new InputError(
    `the reviewer "${cell}" is neither one mail address nor a name in the roster. Write your address.`,
  );
}

/** By the roster of the period or of today, or by the cluster's own list of a group's members. */
export function isOwnRow({ subject, members }: ReviewRow, reviewer: string, rules: ApprovalRules[]): boolean {
  const holders = [subject, ...members.filter((member): member is Subject => /^(user|iam):/.test(member))];
  return rules.some((each) => holders.some((holder) => isOwnAccess(each, reviewer, holder)));
}

export function isSameDecision(a: ReviewDecision, b: ReviewDecision | undefined): boolean {
  return a.decision === b?.decision && a.reviewer === b.reviewer && a.comment === b.comment;
}

/** Each row's decisions, oldest first, so the last is in force. One that repeats the last changes nothing. */
export function decisionsByRow(decisions: RecordedDecision[]): Map<string, RecordedDecision[]> {
  const byRow = new Map<string, RecordedDecision[]>();
  for (const each of decisions) {
    const earlier = byRow.get(each.row) ?? [];
    if (!isSameDecision(each, earlier.at(-1))) byRow.set(each.row, [...earlier, each]);
  }
  return byRow;
}
