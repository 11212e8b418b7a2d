import { Option } from 'commander';
import { compareSeverity, type Severity } from '../../shared/checks/finding.ts';
import { addToCases, type Case, compareUrgency, rankCases } from '../../shared/governance/cases.ts';
import { type Filter, passes } from '../../shared/governance/filter.ts';
import { isOpen, STATUSES, type TriagedFinding } from '../../shared/governance/triage.ts';
import {
  type FindingRecord,
  findingColumns,
  findingRecord,
  nearestTemplateIn,
} from '../../shared/queries/finding-record.ts';
import { sarifLog } from '../../shared/queries/sarif.ts';
import { formatCount } from '../../shared/rbac/describe.ts';
import type { Coverage } from '../../shared/records/coverage.ts';
import type { Column } from '../../shared/tables/columns.ts';
import { csvHeader, csvRows } from '../../shared/tables/csv.ts';
import { canVouch, coverageState } from '../../shared/timeline/coverage.ts';
import { type Findings, findingsByCluster, findingsIn } from '../../shared/timeline/findings.ts';
import { checkOwners, severityOption, withFilter, withState } from '../finding-filter.ts';
import { type Define, type QueryOptions, query, repeated, wholeNumber } from '../options.ts';
import { noteCoverageWarnings, printCoverage } from '../print-coverage.ts';
import { caseListing, findingLines } from '../print-findings.ts';
import { EXIT, jsonText, type Terminal } from '../terminal.ts';
import { openWorkspace } from '../workspace.ts';

interface Options extends QueryOptions, Filter {
  format: keyof typeof FORMATS;
  failOn?: Severity;
  owner?: string[];
  detail?: boolean;
  limit: number;
}

/** Takes the findings one cluster at a time, so that a fleet's are never all in memory. */
interface Output {
  add(findings: TriagedFinding[], record: (judged: TriagedFinding) => FindingRecord, coverage: string): void;
  end(closed: FindingRecord[]): void;
}

type Format = (terminal: Terminal, findings: Findings, options: Options) => Output;

const table: Format = (terminal, { view, exceptions }, { status, state, id, detail = !!id, limit }) => {
  const cases = new Map<string, Case>();
  const counts = new Map<string, number>();
  return {
    add(findings, record) {
      for (const judged of findings) counts.set(judged.status, (counts.get(judged.status) ?? 0) + 1);
      const shown = status || id ? findings : findings.filter(isOpen);
      if (!detail) for (const judged of shown) addToCases(cases, judged);
      else
        terminal.print(shown.flatMap((judged) => findingLines(record(judged), view.policy.timeZone, terminal.columns)));
    },
    end(closed) {
      const open = STATUSES.reduce((sum, each) => sum + (isOpen({ status: each }) ? (counts.get(each) ?? 0) : 0), 0);
      const rest = STATUSES.flatMap((each) =>
        !isOpen({ status: each }) && counts.has(each) ? `${counts.get(each)} ${each}` : [],
      );
      const resolved = closed.filter((each) => each.state === 'resolved').length;
      const doubt = view.coverage.every(canVouch) ? '' : ' That leaves out what could not be read.';
      terminal.print(
        caseListing(rankCases(cases.values()), limit, terminal.columns),
        `${formatCount(open, state ? 'finding' : 'open finding')}${rest.length > 0 ? `, and ${rest.join(', ')}` : ''}.${resolved > 0 ? ` The last snapshots resolved ${resolved}.` : ''}${doubt}`,
        cases.size > 0 ? ['For the risk and the fix, add --detail --subject SUBJECT.'] : [],
        exceptions().flatMap(({ id: entry, line, state: standing, problems }) =>
          standing === 'invalid'
            ? `Warning: exception ${entry} (line ${line}) covers nothing: ${problems.join('; ')}.`
            : [],
        ),
      );
      printCoverage(terminal, view, true);
    },
  };
};

const json: Format = (terminal, { view }) => {
  let separator = '';
  terminal.stdout('{"findings": [');
  return {
    add(findings, record) {
      for (let start = 0; start < findings.length; start += 1000) {
        const lines = findings.slice(start, start + 1000).map((judged) => `\n${jsonText(record(judged))}`);
        terminal.stdout(separator + lines.join(','));
        separator = ',';
      }
    },
    end(closed) {
      const rest = { closed, policyProblems: view.policy.problems, coverage: view.coverage };
      terminal.stdout(`\n],\n${jsonText(rest).slice(1)}\n`);
    },
  };
};

const csv: Format = (terminal, { view }) => {
  const columns = findingColumns();
  const withCoverage = (coverage: string): Column<FindingRecord>[] => [...columns, ['coverage', () => coverage]];
  terminal.stdout(csvHeader(withCoverage('')));
  return {
    add: (findings, record, coverage) => terminal.stdout(csvRows(withCoverage(coverage), findings.map(record))),
    end() {
      // A cluster that cannot be vouched for has a row of its own, so that it shows even with no finding.
      const blank = columns.map(
        ([heading]): Column<Coverage> => [heading, (row) => (heading === 'cluster' ? row.cluster : '')],
      );
      terminal.stdout(
        csvRows(
          [...blank, ['coverage', coverageState]],
          view.coverage.filter((each) => !canVouch(each)),
        ),
      );
      noteCoverageWarnings(terminal, view);
    },
  };
};

const sarif: Format = (terminal, { view }) => {
  const records: FindingRecord[][] = [];
  return {
    add: (findings, record) => records.push(findings.filter(({ finding }) => !finding.accepted).map(record)),
    end() {
      terminal.stdout(`${jsonText(sarifLog(records.flat(), view.coverage, view.policy.timeZone))}\n`);
      noteCoverageWarnings(terminal, view);
    },
  };
};

const FORMATS = { table, json, csv, sarif };

async function list(terminal: Terminal, findings: Findings, options: Options): Promise<void> {
  const { view } = findings;
  const { failOn, state } = options;
  const filter = { ...options, ownedBy: options.ownedBy ?? options.owner };
  checkOwners(filter.ownedBy, view.policy);
  const output = FORMATS[options.json ? 'json' : options.format](terminal, findings, options);
  const coverage = new Map(view.coverage.map((each) => [each.cluster, coverageState(each)]));
  const closed: FindingRecord[] = [];
  const nearest = nearestTemplateIn(view.policy);
  let reached = false;
  let passed = 0;
  for await (const { cluster, findings: all } of findingsByCluster(findings, state ? 'all' : 'recent')) {
    const { takenAt } = cluster.snapshot;
    const record = (judged: TriagedFinding): FindingRecord => findingRecord(judged, takenAt, nearest);
    const chosen = all.filter((judged) => passes(filter, judged, takenAt)).sort(compareUrgency);
    passed += chosen.length;
    const live = chosen.filter(({ finding }) => !finding.closed);
    reached ||=
      !!failOn && live.some((judged) => isOpen(judged) && compareSeverity(judged.finding.severity, failOn) <= 0);
    for (const judged of chosen)
      if (judged.finding.closed && judged.finding.closed.at >= takenAt && !cluster.retired) closed.push(record(judged));
    output.add(state ? chosen : live, record, (!cluster.retired && coverage.get(cluster.name)) || 'retired');
  }
  output.end(closed);
  const { subject, role, namespace, id } = filter;
  if (passed === 0 && (subject ?? role ?? namespace ?? id))
    terminal.note('warning: no finding of any status passes these filters. Check their spelling.');
  // An outdated roster may be hiding someone who has left.
  const vouched = view.coverage.length > 0 && view.coverage.every(canVouch) && view.policy.problems.length === 0;
  if (reached) terminal.exitCode = EXIT.no;
  else if (failOn && !vouched) terminal.exitCode = EXIT.incomplete;
}

export const define: Define = (command, terminal) =>
  query(
    withState(withFilter(command)),
    'findings                       open cases, worst first',
    'findings --detail --subject serviceaccount:ci/runner',
    'findings --fail-on high --format sarif > rbac.sarif',
    'findings --state resolved --format csv',
  )
    .option('--owner <team>', 'the same as --owned-by', repeated)
    .addOption(
      severityOption(
        '--fail-on <level>',
        'exit 1 on an open finding this severe, and 3 if a cluster cannot be vouched for',
      ),
    )
    .addOption(new Option('--format <format>', 'how to print them').choices(Object.keys(FORMATS)).default('table'))
    .option('--detail', 'single findings with their risk and fix, not cases')
    .option('--limit <cases>', 'how many cases the table lists', wholeNumber, 40)
    .action(async (options: Options) => {
      const view = await (await openWorkspace(command, terminal)).view(options);
      await list(terminal, await findingsIn(view), options);
    });
