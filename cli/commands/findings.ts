import { Option } from 'commander';
import { compareSeverity, SEVERITIES, type Severity } from '../../shared/checks/finding.ts';
import { addToCases, type Case, compareUrgency, rankCases } from '../../shared/governance/cases.ts';
import { type Filter, LIFECYCLES, passes } from '../../shared/governance/filter.ts';
import { isOpen, STATUSES, type Status, type TriagedFinding } from '../../shared/governance/triage.ts';
import { joinPresent } from '../../shared/queries/describe-changes.ts';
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
import { checkOwners, withFilter, withStates } from '../finding-filter.ts';
import { type Define, query, repeated, wholeNumber } from '../options.ts';
import { coverageLines, noteCoverageWarnings } from '../print-coverage.ts';
import { caseListing, findingLines } from '../print-findings.ts';
import { EXIT, jsonText, type Terminal } from '../terminal.ts';
import type { QueryOptions } from '../workspace.ts';

interface Options extends QueryOptions, Filter {
  format: keyof typeof FORMATS;
  failOn?: Severity;
  owner?: string[];
  detail?: boolean;
  limit: number;
}

/** Takes the findings one cluster at a time, so that a fleet's are never all in memory. */
interface FindingWriter {
  add(findings: TriagedFinding[], record: (triaged: TriagedFinding) => FindingRecord, coverage: string): void;
  end(closed: FindingRecord[]): void;
}

type Format = (terminal: Terminal, findings: Findings, options: Options) => FindingWriter;

function describeTotals(counts: Map<Status, number>, noun: string): string {
  const open = [...counts].reduce((sum, [status, count]) => sum + (isOpen({ status }) ? count : 0), 0);
  const others = STATUSES.filter((status) => !isOpen({ status }) && counts.has(status));
  const rest = others.map((status) => `${counts.get(status)} ${status}`).join(', ');
  return `${formatCount(open, noun)}${rest && `, and ${rest}`}.`;
}

const table: Format = (terminal, { view, exceptions }, { status, state, id, detail = !!id, limit }) => {
  const cases = new Map<string, Case>();
  const counts = new Map<Status, number>();
  return {
    add(findings, record) {
      for (const triaged of findings) counts.set(triaged.status, (counts.get(triaged.status) ?? 0) + 1);
      const shown = status || id ? findings : findings.filter(isOpen);
      if (detail) terminal.print(shown.map((triaged) => findingLines(record(triaged), view.policy.timeZone)));
      else for (const triaged of shown) addToCases(cases, triaged);
    },
    end(closed) {
      const resolved = closed.filter((each) => each.state === 'resolved').length;
      const summary = [
        describeTotals(counts, state ? 'finding' : 'open finding'),
        resolved > 0 && `The last snapshots resolved ${resolved}.`,
        !view.coverage.every(canVouch) && 'That leaves out what could not be read.',
      ];
      const invalid = exceptions().filter((entry) => entry.state === 'invalid');
      terminal.print(
        caseListing(rankCases(cases.values()), limit),
        joinPresent(summary, ' '),
        cases.size > 0 && 'For the risk and the fix, add --detail --subject SUBJECT.',
        invalid.map(
          (each) => `Warning: exception ${each.id} (line ${each.line}) covers nothing: ${each.problems.join('; ')}.`,
        ),
        coverageLines(view, true),
      );
    },
  };
};

const json: Format = (terminal, { view }) => {
  let separator = '';
  terminal.stdout('{"findings": [');
  return {
    add(findings, record) {
      for (let start = 0; start < findings.length; start += 1000) {
        const lines = findings.slice(start, start + 1000).map((triaged) => `\n${jsonText(record(triaged))}`);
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
      const incomplete = view.coverage.filter((each) => !canVouch(each));
      terminal.stdout(csvRows([...blank, ['coverage', coverageState]], incomplete));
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
const FAIL_ON = 'exit 1 on an open finding this severe, and 3 if a cluster cannot be vouched for';

async function list(terminal: Terminal, findings: Findings, options: Options): Promise<void> {
  const { view } = findings;
  const { failOn, state } = options;
  const filter = { ...options, ownedBy: options.ownedBy ?? options.owner };
  checkOwners(filter.ownedBy, view.policy);
  const writer = FORMATS[terminal.wantsJson ? 'json' : options.format](terminal, findings, options);
  const coverage = new Map(view.coverage.map((each) => [each.cluster, coverageState(each)]));
  const closed: FindingRecord[] = [];
  const nearest = nearestTemplateIn(view.policy);
  let reached = false;
  let passed = 0;
  for await (const { cluster, findings: all } of findingsByCluster(findings, state ? 'all' : 'recent')) {
    const { takenAt } = cluster.snapshot;
    const record = (triaged: TriagedFinding): FindingRecord => findingRecord(triaged, takenAt, nearest);
    const chosen = all.filter((triaged) => passes(filter, triaged, takenAt)).sort(compareUrgency);
    passed += chosen.length;
    const live = chosen.filter(({ finding }) => !finding.closed);
    reached ||=
      !!failOn && live.some((triaged) => isOpen(triaged) && compareSeverity(triaged.finding.severity, failOn) <= 0);
    for (const triaged of chosen)
      if (triaged.finding.closed && triaged.finding.closed.at >= takenAt && !cluster.retired)
        closed.push(record(triaged));
    writer.add(state ? chosen : live, record, (!cluster.retired && coverage.get(cluster.name)) || 'retired');
  }
  writer.end(closed);
  const { subject, role, namespace, id } = filter;
  if (passed === 0 && (subject ?? role ?? namespace ?? id))
    terminal.note('warning: no finding of any status passes these filters. Check their spelling.');
  // An outdated roster may be hiding someone who has left.
  const vouched = view.coverage.length > 0 && view.coverage.every(canVouch) && view.policy.problems.length === 0;
  if (reached) terminal.exitCode = EXIT.no;
  else if (failOn && !vouched) terminal.exitCode = EXIT.incomplete;
}

export const define: Define = (command, terminal, open) =>
  query(
    withStates(withFilter(command), LIFECYCLES),
    'findings                       open cases, worst first',
    'findings --detail --subject serviceaccount:ci/runner',
    'findings --fail-on high --format sarif > rbac.sarif',
    'findings --state resolved --format csv',
  )
    .option('--owner <team>', 'the same as --owned-by', repeated)
    .addOption(new Option('--fail-on <level>', FAIL_ON).choices(SEVERITIES))
    .addOption(new Option('--format <format>', 'how to print them').choices(Object.keys(FORMATS)).default('table'))
    .option('--detail', 'single findings with their risk and fix, not cases')
    .option('--limit <cases>', 'how many cases the table lists', wholeNumber, 40)
    .action(async (options: Options) => {
      const view = await (await open()).view(options);
      await list(terminal, await findingsIn(view), options);
    });
