import { UNOWNED } from '../../governance/owners.ts';
import { compareText, sortedSet } from '../../rbac/collections.ts';
import { formatCount, formatList } from '../../rbac/describe.ts';
import type { ReportAction, ReportFacts } from '../../records/report.ts';
import type { CaseRow } from '../../records/report-cases.ts';
import { canVouch } from '../../timeline/coverage.ts';
import { dayRanges } from '../../timeline/coverage-history.ts';
import { describeRisks, guardrailName, transientCases } from './cases.ts';
import { nameClusters, summariseWarnings, unreadForLong } from './coverage-warnings.ts';

const MOST_ACTIONS = 5;

function caseAction({ subject, role, checks, place, severity, owners, status, due }: CaseRow): ReportAction {
  const guardrail = guardrailName({ subject, checks });
  return {
    what: guardrail
      ? `Restore the guardrail ${guardrail}`
      : `Remove or narrow the role ${role.replace(/^\w+\//, '')} of ${subject}`,
    why: `${describeRisks(checks.slice(0, 1))} (${place})`,
    severity,
    owner: formatList(owners, 2),
    by: status === 'fix-now' ? null : due,
  };
}

function pastAction(row: CaseRow & { unapprovedOn?: string }, what: string): ReportAction {
  const action = caseAction(row);
  const unapproved = row.status === 'excepted' ? `Not approved on ${row.unapprovedOn}: ` : '';
  return { ...action, what, why: unapproved + action.why, by: null };
}

/** What the audit cannot see comes first, since it may hide anything. */
export function rankActions(facts: ReportFacts): ReportAction[] {
  const { coverage, problems, cases, exceptions, missedDays } = facts;
  const blind = coverage.filter((row) => !canVouch(row));
  const urgent = (what: string, why: string, owner: string): ReportAction => ({
    what,
    why,
    severity: null,
    owner,
    by: null,
  });
  const blindOwners = formatList(sortedSet(blind.map(({ owner }) => owner ?? UNOWNED)), 2);
  const renewals = exceptions.expiring.map(({ id, subject, owner, expires }): ReportAction => {
    return { what: `Renew ${id}, or remove its access`, why: subject, severity: null, owner, by: expires };
  });
  const dated = [...cases.fixBy.slice(0, MOST_ACTIONS).map(caseAction), ...renewals];
  return [
    ...(blind.length > 0
      ? [urgent(`Restore coverage of ${nameClusters(blind)}`, summariseWarnings(blind).join('; '), blindOwners)]
      : []),
    ...problems.slice(0, 1).map((problem) => urgent('Mend the policy', problem, UNOWNED)),
    ...cases.fixNow.slice(0, MOST_ACTIONS).map(caseAction),
    ...transientCases(facts).map((row) =>
      pastAction(
        row,
        guardrailName(row)
          ? `Find out why ${guardrailName(row)} was weakened`
          : `Find out why ${row.subject} held ${row.role}`,
      ),
    ),
    ...cases.abandoned.map((row) =>
      pastAction(row, `Confirm that ${formatList(row.clusters, 2)} is gone, and with it the access of ${row.subject}`),
    ),
    ...dated.sort((a, b) => compareText(a.by, b.by)),
    ...exceptions.invalid.map(({ id, problems, owner }) =>
      urgent(`Correct ${id}`, problems.join('; '), owner || UNOWNED),
    ),
    ...(missedDays.length > 0
      ? [
          urgent(
            `Find out why ${formatCount(missedDays.length, 'day')} had no run`,
            formatList(dayRanges(missedDays), 3),
            UNOWNED,
          ),
        ]
      : []),
    ...unreadForLong(facts).map(({ cluster, gaps, owner }) =>
      urgent(
        `Find out why ${cluster} went unread`,
        formatList(
          gaps.map(({ from, to }) => `${from} to ${to}`),
          3,
        ),
        owner ?? UNOWNED,
      ),
    ),
  ].slice(0, MOST_ACTIONS);
}
