import { type AllowedSubject, whoCanAcross } from '../../shared/queries/access.ts';
import { describeRequest, formatCount, formatList } from '../../shared/rbac/describe.ts';
import { subjectName } from '../../shared/rbac/subject.ts';
import { type Define, type QueryOptions, query } from '../options.ts';
import { printCoverage } from '../print-coverage.ts';
import { describePath, type QuestionOptions, withQuestion } from '../question.ts';
import { table } from '../table.ts';
import { openWorkspace } from '../workspace.ts';

interface Options extends QueryOptions, QuestionOptions {
  anywhere?: boolean;
}

function holderTable(holders: AllowedSubject[], columns?: number): string[] {
  const rows = holders.map(({ cluster, subject, via, members, names, uncertain }) => [
    cluster,
    subject,
    via.map(describePath).join('; ') + (uncertain ? ' (its rules are unknown)' : ''),
    names ? formatList(names, 20) : '',
    members ? formatList(members.map(subjectName), 20) || '(nobody)' : '',
  ]);
  return rows.length > 0 ? table(['CLUSTER', 'SUBJECT', 'THROUGH', 'ONLY ON', 'MEMBERS'], rows, columns) : [];
}

export const define: Define = (command, terminal) =>
  query(
    withQuestion(command),
    'who-can get secrets -n shop',
    'who-can create pods/exec -A --cluster "prod*"',
    'who-can list secrets -n shop --at 2026-11-14',
  )
    .argument('<verb>')
    .argument('<resource>', 'as kubectl names it: deploy, deployments.apps, pods/exec, secrets/NAME or /metrics')
    .option('-A, --anywhere', 'also list those who can only in some namespace, or on named objects')
    .action(async (verb: string, resource: string, options: Options) => {
      const view = await (await openWorkspace(command, terminal)).view(options);
      const { resolved, subjects, narrower, unbound } = await whoCanAcross(view, { ...options, verb, resource });
      if (options.json)
        return terminal.json({ request: resolved?.request, subjects, narrower, coverage: view.coverage });
      const partly = `${formatCount(narrower.length, 'more grant')} ${narrower.length === 1 ? 'allows' : 'allow'} it only in one namespace or on named objects`;
      terminal.print(
        resolved
          ? `Who can ${describeRequest(resolved.request)}: ${formatCount(subjects.length, 'subject')}, and any member of system:masters.`
          : `Who can ${verb} ${resource} is not known: there is no snapshot to answer from.`,
        holderTable(subjects, terminal.columns),
        unbound ? `No grant names the namespace ${unbound}, so only cluster-wide ones count. Check the spelling.` : [],
      );
      if (narrower.length > 0) {
        terminal.print(
          '',
          options.anywhere
            ? [`${partly}:`, ...holderTable(narrower, terminal.columns)]
            : `${partly}. List them with -A.`,
        );
      }
      printCoverage(terminal, view);
    });
