import { CATALOGUE } from '../shared/checks/catalogue.ts';
import { isPermissionCheck } from '../shared/checks/run-checks.ts';

function table(permissions: boolean): string {
  const cell = (text: string): string => text.replace(/(?<!`)\*(?!`)/g, '`*`');
  const rows = [...CATALOGUE.values()]
    .filter(({ id }) => isPermissionCheck(id) === permissions)
    .map(
      ({ id, title, severity, cis = '', consequence, fix }) =>
        `| \`${id}\` | ${severity} | ${cis} | **${title}.** ${cell(consequence)} | ${cell(fix)} |`,
    );
  return ['| Id | Severity | CIS | Risk | Fix |', '|---|---|---|---|---|', ...rows].join('\n');
}

export function checksPage(): string {
  return `# Checks

<!-- Written by \`npm run generate:docs\` from shared/checks. -->

CIS numbers are controls of the CIS Kubernetes Benchmark 1.12; a blank means that it has none for the check.
[Findings](findings.md) says how severity and status are decided.

## What a subject may do

${table(true)}

## Who holds it, and how it is kept

${table(false)}
`;
}
