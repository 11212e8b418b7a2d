import { type Block, heading, list, paragraph, section, tableBlocks } from '../../documents/blocks.ts';
import type { Report } from '../../records/report.ts';
import { csvName } from './cells.ts';
import { changesSection } from './changes.ts';
import { coverageSection } from './coverage.ts';
import { exceptionsSection } from './exceptions.ts';
import { checksSection, fixBySection, fixNowSection, ownersSection, resolvedSection } from './findings.ts';
import { guardrailsSection } from './guardrails.ts';
import { accountsSection, identitiesSection, privilegedSection, templatesSection } from './holders.ts';
import { reviewSection } from './review.ts';

export const WORDS: Block[] = [
  heading('The words in this report'),
  ...list([
    'A cluster is one Kubernetes installation, and a namespace is a part of one, usually for one team or application.',
    'A grant is one user, group or service account holding one role, in one namespace or across a whole cluster.',
    'A finding is one risk in one such place. A case gathers the findings of one holder and role across the fleet.',
    'A snapshot is a record of all the grants in one cluster at one instant. A dash means that something was not measured.',
  ]),
];

const CONTROLS = [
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

function controlsSection({ checks }: Report): Block[] {
  const numbers = [...new Set(checks.flatMap(({ cis, open }) => (cis && open > 0 ? cis : [])))];
  numbers.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const cis = [
    'CIS Kubernetes Benchmark 1.12, section 5.1',
    'Powerful permissions are kept to a minimum.',
    numbers.length > 0
      ? `What each risk means. Cases are open under ${numbers.join(', ')}.`
      : 'What to fix now; What to fix by when',
  ];
  return [
    section('Appendix B: control mapping'),
    paragraph(
      'Where to find the evidence for each control. The wording is a summary, not the official text, and no claim of compliance.',
    ),
    ...tableBlocks([...CONTROLS, cis], {
      columns: [
        ['Control', 24],
        ['What it expects', 40],
        ['Where to look', 36],
      ],
      row: (cells) => cells,
    }),
  ];
}

function evidenceSection(report: Report): Block[] {
  const { provenance, start, end, asOf, soFar, amends, recheck } = report;
  const { head, policy, catalogue, tool } = provenance;
  const facts = [
    recheck && ['Recheck', `Run ${recheck.run}, started by ${recheck.by}. Reason: ${recheck.reason}`],
    ['Bounds, in UTC', `From ${start} up to ${soFar ? asOf : end}`],
    [`Ledger head, entry ${head.seq}`, head.hash],
    [soFar ? "Today's policy" : 'Policy in force at the end', policy],
    ['Made with', `rbac-ledger ${tool}, catalogue of checks version ${catalogue}`],
    amends !== undefined && ['Replaces', `The report in entry ${amends}, which stays in the ledger`],
    [
      'Whole population',
      `${csvName(report, 'grants')}, ${csvName(report, 'findings')} and the other CSV files of this report`,
    ],
    ["Snapshots' hashes", csvName(report, 'coverage')],
  ].flatMap((fact) => (fact ? [fact] : []));
  return [
    section('Appendix C: how to check this report'),
    ...tableBlocks(facts, {
      columns: [
        ['Fact', 25],
        ['Value', 75],
      ],
      row: (cells) => cells,
    }),
    paragraph('This command fails if any evidence that the report rests on has been edited, removed or reordered:'),
    { kind: 'code', text: `rbac-ledger verify --head ${head.hash}` },
  ];
}

type Section = (report: Report) => Block[];

const FINDINGS = [changesSection, fixNowSection, fixBySection, resolvedSection, exceptionsSection];
const FLEET = [ownersSection, privilegedSection];
const SECTIONS: Record<Report['type'], Section[]> = {
  recheck: [...FINDINGS, guardrailsSection],
  month: [...FINDINGS, ...FLEET, guardrailsSection, reviewSection],
  quarter: [
    ...FINDINGS,
    ...FLEET,
    accountsSection,
    identitiesSection,
    templatesSection,
    guardrailsSection,
    reviewSection,
  ],
};

/** Everything after the contents, in the order of a reader's questions. */
export function reportBody(report: Report): Block[] {
  const sections = [...SECTIONS[report.type], checksSection, coverageSection, controlsSection, evidenceSection];
  return sections.flatMap((each) => each(report));
}
