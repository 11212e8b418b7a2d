import type { Policy } from '../../governance/policy.ts';
import type { TriagedFinding } from '../../governance/triage.ts';
import type { Cell } from '../../input/sheet.ts';
import { describeChange, describeTransient, type Transient } from '../../queries/describe-changes.ts';
import { describeVia, FINDING_COLUMNS, findingCells, findingRecord } from '../../queries/finding-record.ts';
import { describeScope } from '../../rbac/describe.ts';
import type { GrantChange } from '../../rbac/diff.ts';
import { subjectKind } from '../../rbac/subject.ts';

export const GRANT_COLUMNS = ['cluster', 'change', 'kind', 'subject', 'role', 'namespace', 'via', 'made by', 'detail'];

/** `not-read`: the grant is from an older snapshot, and nothing was seen of its cluster in the report's span. */
export function grantCells(cluster: string, grant: GrantChange | Transient, change?: 'not-read'): Cell[] {
  const { subject, role, namespace, via, managers } = grant;
  const [kind, detail] =
    'change' in grant
      ? [change ?? grant.change, describeChange(grant)]
      : ['transient', describeTransient(grant, String)];
  const paths = via.map(describeVia).join('; ');
  return [
    cluster,
    kind,
    subjectKind(subject),
    subject,
    role,
    describeScope(namespace),
    paths,
    managers?.join('; '),
    detail,
  ];
}

const FIX = FINDING_COLUMNS.indexOf('fix');

export const BRIEF_FINDING_COLUMNS = FINDING_COLUMNS.toSpliced(FIX, 1);

/** The PDF gives each check's fix once. Here, with its nearest template, it would double the file and its making. */
export function briefFindingRows(findings: TriagedFinding[], takenAt: string, policy: Policy): Cell[][] {
  const plain = { ...policy, checks: { ...policy.checks, templates: [] } };
  return findings.map((judged) => findingCells(findingRecord(judged, takenAt, plain)).toSpliced(FIX, 1));
}
