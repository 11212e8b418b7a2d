import { readText } from '../../shared/config/read-file.ts';
import { InputError } from '../../shared/input/errors.ts';
import { decode } from '../../shared/input/text.ts';
import {
  type AccessSnapshot,
  groupsOnRecord,
  loadForQuestions,
  onlyCluster,
  scopedBindings,
  unknownWordError,
} from '../../shared/queries/access.ts';
import { parseAccessReviews } from '../../shared/rbac/access-review.ts';
import { authorize, impersonated } from '../../shared/rbac/authorizer.ts';
import { sortedSet } from '../../shared/rbac/collections.ts';
import { describeRequest, describeRule, formatList } from '../../shared/rbac/describe.ts';
import { grantsHeldBy, grantsInForce, reaches } from '../../shared/rbac/grants.ts';
import { type Question, resolveQuestion } from '../../shared/rbac/resources.ts';
import { MASTERS, parseSubject, type Subject } from '../../shared/rbac/subject.ts';
import type { View } from '../../shared/timeline/view.ts';
import { type Define, type QueryOptions, query, repeated } from '../options.ts';
import { noteCoverageWarnings, printCoverage } from '../print-coverage.ts';
import { describePath, type QuestionOptions, withQuestion } from '../question.ts';
import { table } from '../table.ts';
import { EXIT, type Terminal } from '../terminal.ts';
import { openWorkspace } from '../workspace.ts';

interface Options extends QueryOptions, QuestionOptions {
  as?: string;
  asGroup?: string[];
  list?: boolean;
  batch?: string;
}

interface Asking extends AccessSnapshot {
  terminal: Terminal;
  view: View;
  options: Options;
}

const UNSTOPPABLE = 'system:masters is allowed everything, before any binding is looked at.';

function subjectsOf({ as, asGroup = [] }: Options): Subject[] {
  if (!as)
    throw new InputError('Say who is asking with --as, as in --as ana@example.com or --as serviceaccount:shop/web.');
  return impersonated(
    parseSubject(as),
    asGroup.map((group): Subject => `group:${group.replace(/^group:/, '')}`),
  );
}

async function answerBatch({ terminal, view, access }: Asking, file: string): Promise<void> {
  const text = file === '-' ? decode('standard input', await terminal.stdin()) : await readText(file);
  const lines = parseAccessReviews(text).map(({ subjects, request }) => {
    const { allowed, unknown } = authorize(access, subjects, request);
    return `{"allowed": ${allowed}${!allowed && unknown.length > 0 ? ', "uncertain": true' : ''}}\n`;
  });
  terminal.stdout(lines.join(''));
  noteCoverageWarnings(terminal, view);
}

function list(asking: Asking): void {
  const { terminal, view, access, options } = asking;
  const subjects = subjectsOf(options);
  const namespace = options.namespace || null;
  const grants = grantsInForce(access, subjects, namespace);
  const others = subjects
    .flatMap((subject) => grantsHeldBy(access, subject))
    .filter((grant) => !reaches(grant, namespace));
  const elsewhere = sortedSet(others.flatMap((grant) => grant.namespace ?? []));
  const withGroups = groupsOnRecord(asking, subjects).filter(
    (group) => group === MASTERS || access.bySubject.has(group),
  );
  const masters = subjects.includes(MASTERS);
  if (options.json) {
    const listed = grants.map((grant) => ({
      subject: grant.subject,
      via: scopedBindings([grant]),
      rules: grant.rules,
      doubt: grant.doubt,
    }));
    terminal.json({ masters, grants: listed, elsewhere, withGroups, coverage: view.coverage });
    return;
  }
  const rows = grants.flatMap((grant) => {
    const allowed = grant.doubt
      ? [`(the role is ${grant.doubt})`]
      : grant.rules.map((rule) => describeRule(rule, Number.POSITIVE_INFINITY));
    return allowed.map((text, index) => [
      text,
      index > 0 ? '' : `${scopedBindings([grant]).map(describePath).join('; ')} to ${grant.subject}`,
    ]);
  });
  terminal.print(
    masters ? [UNSTOPPABLE] : [],
    rows.length > 0
      ? table(['ALLOWS', 'THROUGH'], rows, terminal.columns)
      : [`Nothing is granted ${namespace ? `in ${namespace}` : 'cluster-wide'}.`],
    elsewhere.length > 0 ? `More is granted in ${formatList(elsewhere, 12)}. List it with -n.` : [],
    withGroups.map((group) => `This user is on record as a member of ${group}. Add what it holds with --as-group.`),
  );
  printCoverage(terminal, view);
}

function answer(asking: Asking, question: Question): void {
  const { terminal, view, snapshot, access, options } = asking;
  const subjects = subjectsOf(options);
  const resolved = resolveQuestion(snapshot, question);
  const { request } = resolved;
  const { allowed, grants, unknown } = authorize(access, subjects, request);
  if (!allowed && resolved.unknown) throw unknownWordError(resolved);
  const uncertain = !allowed && unknown.length > 0;
  const groups = groupsOnRecord(asking, subjects);
  const withGroups = allowed ? [] : groups.filter((group) => authorize(access, [group], request).allowed);
  terminal.exitCode = allowed ? EXIT.done : uncertain ? EXIT.incomplete : EXIT.no;
  const behind = uncertain ? unknown : grants;
  if (options.json) {
    terminal.json({ allowed, uncertain, request, via: scopedBindings(behind), withGroups, coverage: view.coverage });
    return;
  }
  terminal.print(
    allowed ? 'yes' : uncertain ? 'unknown' : 'no',
    `  asked: ${describeRequest(request)}`,
    behind.flatMap((grant) =>
      scopedBindings([grant]).map(
        (via) => `  ${uncertain ? 'its rules are unknown' : 'through'}: ${describePath(via)}, to ${grant.subject}`,
      ),
    ),
    subjects.includes(MASTERS) ? [`  ${UNSTOPPABLE}`] : [],
    withGroups.map((group) => `  but this user is on record as a member of ${group}, which can`),
  );
  printCoverage(terminal, view);
}

export const define: Define = (command, terminal) =>
  query(
    withQuestion(command),
    'can-i get secrets -n shop --as ana@example.com --as-group sre',
    'can-i create pods/exec -n shop --as serviceaccount:ci/runner',
    'can-i --list -n shop --as ana@example.com',
    'can-i --batch questions.jsonl',
  )
    .argument('[verb]')
    .argument('[resource]', 'as kubectl names it: deploy, deployments.apps, pods/exec, secrets/NAME or /metrics')
    .option('--as <subject>', 'a user name, or any subject')
    .option('--as-group <name>', 'a group of theirs; may be repeated', repeated)
    .option('--list', 'list all that they may do')
    .option('--batch <file>', 'answer one SubjectAccessReview spec on each line; - is standard input')
    .action(async (verb: string | undefined, resource: string | undefined, options: Options) => {
      if ([verb, options.list, options.batch].filter(Boolean).length !== 1 || (verb && !resource)) {
        throw new InputError('Give a verb and a resource, or --list, or --batch.');
      }
      const view = await (await openWorkspace(command, terminal)).view(options);
      const asking = { terminal, view, options, ...(await loadForQuestions(view, onlyCluster(view))) };
      if (options.batch) await answerBatch(asking, options.batch);
      else if (verb && resource) answer(asking, { ...options, verb, resource });
      else list(asking);
    });
