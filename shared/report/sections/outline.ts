import { type Blocks, list, section, under } from '../../documents/blocks.ts';
import { table } from '../../documents/table.ts';
import type { Report } from '../../records/report.ts';
import { csvName } from './cells.ts';
import { changesSection } from './changes.ts';
import { coverageSection } from './coverage.ts';
import { exceptionsSection } from './exceptions.ts';
import { checksSection, fixBySection, fixNowSection, ownersSection, resolvedSection } from './findings.ts';
import { guardrailsSection } from './guardrails.ts';
import { accountsSection, identitiesSection, privilegedSection, templatesSection } from './holders.ts';
import { reviewSection } from './review.ts';

const GLOSSARY = [
  'A cluster is one Kubernetes installation, and a namespace is a part of one, usually for one team or application.',
  'A grant is one user, group or service account holding one role, in one namespace or across a whole cluster.',
  'A finding is one risk in one such place. A case gathers the findings of one holder and role across the fleet.',
  'A snapshot is a record of all the grants in one cluster at one instant. A dash means that something was not measured.',
];

type Control = [name: string, expects: string, evidence: string];

const CONTROLS: Control[] = [
  [
    'SOC 2 CC6.1 to CC6.3',
    'Only approved access exists, it fits the job, and it is looked at again and taken away in time.',
    'What changed; What to fix now; What was resolved; the quarterly role templates and access review',
  ],
  [
    'ISO 27001:2022 A.5.15, A.5.18, A.8.2',
    'Someone other than the holder approves, temporary rights really end, and privileged holders are known.',
    'What is excepted; Who is privileged',
  ],
  [
    'PCI DSS 4 7.2.4, 7.2.5.1',
    "People's accounts are reviewed twice a year, programs' accounts apart from them, and management accepts the result.",
    'The quarterly sections on people, service accounts and the access review',
  ],
  [
    'NIST 800-53 AC-2, AC-6(7)',
    'Every privilege is either confirmed or withdrawn.',
    'Who is privileged; What was resolved; the quarterly access review',
  ],
];

function controlsSection({ checks }: Report): Blocks {
  const numbers = [...new Set(checks.flatMap(({ cis, open }) => (cis && open > 0 ? cis : [])))];
  numbers.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const cis: Control = [
    'CIS Kubernetes Benchmark 1.12, section 5.1',
    'Powerful permissions are kept to a minimum.',
    numbers.length > 0
      ? `What each risk means. Cases are open under ${numbers.join(', ')}.`
      : 'What to fix now; What to fix by when',
  ];
  const controls = [...CONTROLS, cis];
  return section(
    'Appendix B: control mapping',
    'Where to find the evidence for each control. The wording is a summary, not the official text, and no claim of compliance.',
    table(controls, [
      ['Control', ([name]) => name, 24],
      ['What it expects', ([, expects]) => expects, 40],
      ['Where to look', ([, , evidence]) => evidence, 36],
    ]),
  );
}

function evidenceSection(report: Report): Blocks {
  const { provenance, start, end, asOf, soFar, amends, recheck } = report;
  const { head, policy, catalogue, tool } = provenance;
  const facts = {
    Recheck: recheck && `Run ${recheck.run}, started by ${recheck.by}. Reason: ${recheck.reason}`,
    'Bounds, in UTC': `From ${start} up to ${soFar ? asOf : end}`,
    [`Ledger head, entry ${head.seq}`]: head.hash,
    [soFar ? "Today's policy" : 'Policy in force at the end']: policy,
    'Made with': `rbac-ledger ${tool}, catalogue of checks version ${catalogue}`,
    Replaces: amends !== undefined && `The report in entry ${amends}, which stays in the ledger`,
    'Whole population': `${csvName(report, 'grants')}, ${csvName(report, 'findings')} and the other CSV files of this report`,
    "Snapshots' hashes": csvName(report, 'coverage'),
  };
  const rows = Object.entries(facts).flatMap(([fact, value]) => (value ? { fact, value } : []));
  return section(
    'Appendix C: how to check this report',
    table(rows, [
      ['Fact', (row) => row.fact, 25],
      ['Value', (row) => row.value, 75],
    ]),
    'This command fails if any evidence that the report rests on has been edited, removed or reordered:',
    { kind: 'code', text: `rbac-ledger verify --head ${head.hash}` },
  );
}

/** Everything after the contents, in the order of a reader's questions. */
export function reportBody(report: Report): Blocks {
  const isPeriod = report.type !== 'recheck';
  const sections = [
    [changesSection, fixNowSection, fixBySection, resolvedSection, exceptionsSection],
    isPeriod ? [ownersSection, privilegedSection] : [],
    report.type === 'quarter' ? [accountsSection, identitiesSection, templatesSection] : [],
    guardrailsSection,
    isPeriod ? reviewSection : [],
    [checksSection, coverageSection, controlsSection, evidenceSection],
  ];
  return [under('The words in this report', list(GLOSSARY)), sections.flat().map((each) => each(report))];
}
