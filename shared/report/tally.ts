import type { ExceptionStatus } from '../governance/triage.ts';
import { GUARDRAIL_COLUMNS, guardrailRow } from '../queries/guardrail-status.ts';
import { loadGuardrails } from '../queries/guardrails.ts';
import { toChange } from '../rbac/diff.ts';
import { changesSince } from '../timeline/changes.ts';
import { findingsIn } from '../timeline/findings.ts';
import { loadAccess } from '../timeline/step.ts';
import type { View } from '../timeline/view.ts';
import { BRIEF_FINDING_COLUMNS, briefFindingRows, GRANT_COLUMNS, grantCells } from './csv/populations.ts';
import { sheetWriter } from './csv/writer.ts';
import type { Evidence } from './evidence.ts';
import { type CaseTally, newCaseTally, tallyCase } from './model/cases.ts';
import { type ChangeTally, newChangeTally, tallyChanges, tallyRisk, tallyUnjudged } from './model/changes.ts';
import { type ClusterSideChanges, countGuardrails, type GuardrailRow } from './model/guardrails.ts';
import { type HolderTally, newHolderTally, tallyGrant, tallyHolder } from './model/holders.ts';
import { type OwnerTally, tallyOwner } from './model/owners.ts';
import { fileStem } from './model/report.ts';
import { findingsAfter } from './span-findings.ts';
import type { ReportFile } from './store.ts';

interface Tallies {
  changes: ChangeTally;
  cases: CaseTally;
  owners: OwnerTally;
  holders: HolderTally;
  guardrails: GuardrailRow[];
  side: ClusterSideChanges[];
}

export interface Tallied extends Tallies {
  /** The view with its checks as they ran for this report. */
  view: View;
  standings: ExceptionStatus[];
  files: ReportFile[];
}

async function passGrants({ view, since, heading }: Evidence, tallies: Tallies): Promise<ReportFile[]> {
  const grants = await sheetWriter(`${fileStem(heading)}-grants`, GRANT_COLUMNS);
  const changed = await sheetWriter(`${fileStem(heading)}-changes`, GRANT_COLUMNS);
  // The expected clusters come first and in order, then those retired since.
  const expected = view.expected.values();
  for await (const changes of changesSince(view, since, true)) {
    const { cluster, to, transient = [], guardrails, expiries } = changes;
    tallies.side.push({ cluster, guardrails, expiries });
    const state = expected.next().value;
    tallyChanges(tallies.changes, state ? changes : { ...changes, retired: true });
    const differing = changes.grants.filter(({ change }) => change !== 'kept');
    await changed.add([...differing, ...transient].map((grant) => grantCells(cluster, grant)));
    const snapshot = state?.snapshot;
    if (!snapshot) continue;
    const held = to
      ? changes.grants.filter(({ change }) => change !== 'removed')
      : (await loadAccess(view.ledger, snapshot.manifest)).grants.map((grant) => toChange('kept', grant));
    for (const { subject } of held) tallyGrant(tallies.holders, cluster, subject);
    await grants.add(held.map((grant) => grantCells(cluster, grant, to ? undefined : 'not-read')));
  }
  return [...changed.files(), ...grants.files()];
}

async function passGuardrails({ view, heading }: Evidence, tallies: Tallies): Promise<ReportFile[]> {
  const sheet = await sheetWriter(`${fileStem(heading)}-guardrails`, ['cluster', ...GUARDRAIL_COLUMNS]);
  for (const cluster of view.clusters) {
    const found = await loadGuardrails(view, cluster);
    tallies.guardrails.push(countGuardrails(found, view.policy.timeZone));
    await sheet.add(found.namespaces.map((row) => [cluster.name, ...guardrailRow(found, row)]));
  }
  return sheet.files();
}

/** Reads the fleet a cluster at a time, counting for the model and writing the populations as it goes. */
export async function tallyFleet(evidence: Evidence): Promise<Tallied> {
  const { heading, opening } = evidence;
  const tallies: Tallies = {
    changes: newChangeTally(),
    cases: newCaseTally(),
    owners: new Map(),
    holders: newHolderTally(),
    guardrails: [],
    side: [],
  };
  const files = [...(await passGrants(evidence, tallies)), ...(await passGuardrails(evidence, tallies))];
  const sheet = await sheetWriter(`${fileStem(heading)}-findings`, BRIEF_FINDING_COLUMNS);
  const findings = await findingsIn(evidence.view);
  const { policy } = findings.view;
  for await (const { cluster, findings: inSpan, late } of findingsAfter(findings, opening.time)) {
    for (const finding of late) tallyRisk(tallies.changes, cluster.name, finding, 'between');
    if (cluster.snapshot.judgement.skipped.some(({ why }) => why === 'failed'))
      tallyUnjudged(tallies.changes, cluster.name);
    for (const judged of inSpan) {
      tallyCase(tallies.cases, judged);
      tallyOwner(tallies.owners, policy.teams, judged);
      tallyHolder(tallies.holders, judged);
      tallyRisk(tallies.changes, cluster.name, judged.finding, judged.finding.closed ? 'between' : 'end');
    }
    await sheet.add(briefFindingRows(inSpan, cluster.snapshot.takenAt, policy));
  }
  return { ...tallies, view: findings.view, standings: findings.exceptions(), files: [...sheet.files(), ...files] };
}
