import { type AllowedSubject, whoCanAcross } from '../../shared/queries/access.ts';
import { describePath } from '../../shared/queries/finding-record.ts';
import { describeRequest, formatCount, formatList } from '../../shared/rbac/describe.ts';
import { subjectName } from '../../shared/rbac/subject.ts';
import { type Column, fieldColumns } from '../../shared/tables/columns.ts';
import { type Define, type QuestionOptions, query, withQuestion } from '../options.ts';
import { coverageLines } from '../print-coverage.ts';
import { table } from '../table.ts';

const COLUMNS: Column<AllowedSubject>[] = [
  ...fieldColumns('cluster', 'subject'),
  ['through', ({ via, uncertain }) => via.map(describePath).join('; ') + (uncertain ? ' (its rules are unknown)' : '')],
  ['only on', ({ names }) => names && formatList(names, 20)],
  ['members', ({ members }) => members && (formatList(members.map(subjectName), 20) || '(nobody)')],
];

export const define: Define = (command, terminal, open) =>
  query(
    withQuestion(command),
    'who-can get secrets -n shop',
    'who-can create pods/exec -A --cluster "prod*"',
    'who-can list secrets -n shop --at 2026-11-14',
  )
    .argument('<verb>')
    .argument('<resource>', 'as kubectl names it: deploy, deployments.apps, pods/exec, secrets/NAME or /metrics')
    .option('-A, --anywhere', 'also list those who can only in some namespace, or on named objects')
    .action(async (verb: string, resource: string, options: QuestionOptions & { anywhere?: boolean }) => {
      const view = await (await open()).view(options);
      const { resolved, subjects, narrower, unbound } = await whoCanAcross(view, { ...options, verb, resource });
      terminal.json({ request: resolved?.request, subjects, narrower, coverage: view.coverage });
      const partly = `${formatCount(narrower.length, 'more grant')} ${narrower.length === 1 ? 'allows' : 'allow'} it only in one namespace or on named objects`;
      const partial = options.anywhere ? [`${partly}:`, table(COLUMNS, narrower)] : `${partly}. List them with -A.`;
      terminal.print(
        resolved
          ? `Who can ${describeRequest(resolved.request)}: ${formatCount(subjects.length, 'subject')}, and any member of system:masters.`
          : `Who can ${verb} ${resource} is not known: there is no snapshot to answer from.`,
        table(COLUMNS, subjects),
        unbound && `No grant names the namespace ${unbound}, so only cluster-wide ones count. Check the spelling.`,
        narrower.length > 0 && ['', partial],
        coverageLines(view),
      );
    });
