import { version } from '../../package.json';
import { CATALOGUE, checkInfo } from '../checks/catalogue.ts';
import type { Severity } from '../checks/finding.ts';
import { describeScope } from '../rbac/describe.ts';
import type { Coverage } from '../records/coverage.ts';
import { canVouch, coverageWarnings } from '../timeline/coverage.ts';
import { describeVia, type FindingRecord } from './finding-record.ts';

const LEVELS: Record<Severity, string> = { critical: 'error', high: 'error', medium: 'warning', low: 'note' };
const SCORES: Record<Severity, string> = { critical: '9.5', high: '8.0', medium: '5.5', low: '2.0' };

/** In a SARIF message, square brackets make links and braces make placeholders. */
function message(text: string): { text: string } {
  return { text: text.replace(/[[\]\\]/g, '\\$&').replace(/[{}]/g, '$&$&') };
}

function toResult(record: FindingRecord): object {
  const { id, check, severity, status, cluster, subject, namespace, via, detail, fix, owner, due, exception } = record;
  const where = `${cluster}, ${describeScope(namespace)}`;
  const text = `${checkInfo(check).title}: ${subject} (${where}), through ${via.map(describeVia).join('; ')}.`;
  return {
    ruleId: check,
    level: LEVELS[severity],
    message: message([text, detail, fix].filter(Boolean).join(' ')),
    locations: [
      {
        // Code-scanning services drop a result that names no file, so the cluster stands in for one.
        physicalLocation: { artifactLocation: { uri: encodeURIComponent(cluster) }, region: { startLine: 1 } },
        logicalLocations: [{ name: subject, fullyQualifiedName: `${cluster}/${describeScope(namespace)}/${subject}` }],
      },
    ],
    partialFingerprints: { 'rbacLedgerId/v1': id },
    suppressions: status === 'excepted' ? [{ kind: 'external', status: 'accepted', justification: exception }] : [],
    properties: { severity, status, owner, due },
  };
}

/** SARIF 2.1.0. A run that cannot vouch for every cluster is marked as not successful. */
export function sarifLog(records: FindingRecord[], coverage: Coverage[], zone: string): object {
  const rules = [...CATALOGUE.values()].map(({ id, title, consequence, fix, severity, cis }) => ({
    id,
    shortDescription: { text: title },
    fullDescription: { text: consequence },
    help: { text: fix },
    defaultConfiguration: { level: LEVELS[severity] },
    properties: { 'security-severity': SCORES[severity], tags: ['security', ...(cis ? [`CIS ${cis}`] : [])] },
  }));
  const warnings = coverageWarnings(coverage, zone);
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'rbac-ledger', version, rules } },
        invocations: [
          {
            executionSuccessful: coverage.every(canVouch),
            toolExecutionNotifications: warnings.map((warning) => ({ level: 'error', message: message(warning) })),
          },
        ],
        results: records.map(toResult),
        properties: { coverage },
      },
    ],
  };
}
