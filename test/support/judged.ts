import { indexCluster } from '../../shared/checks/cluster.ts';
import { evaluateChecks } from '../../shared/checks/run-checks.ts';
import { parseConfig } from '../../shared/config/config.ts';
import { loadPolicy } from '../../shared/config/load-policy.ts';
import { checkSettings } from '../../shared/governance/policy.ts';
import { KUBERNETES_DEFAULTS } from '../../shared/rbac/defaults.ts';
import { buildAccess } from '../../shared/rbac/grants.ts';
import { bindingManifest, roleManifest } from '../../shared/rbac/manifests.ts';
import { importFiles } from '../../shared/sources/files/read-files.ts';

const now = new Date('2026-11-02T09:00:00Z');

/** The roles and bindings of a fresh cluster, as objects that a test may edit. */
export function freshObjects() {
  return structuredClone([
    ...KUBERNETES_DEFAULTS.rbac.roles.map((role) => roleManifest(role)),
    ...KUBERNETES_DEFAULTS.rbac.bindings.map(bindingManifest),
  ]);
}

export async function snapshotOf(items, parts = {}) {
  const bytes = Buffer.from(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  const file = { name: 'test.json', key: '', modified: 0, read: () => bytes };
  const options = { now: () => now, ownerKey: 'owner', timeoutMs: 1000 };
  return { ...(await importFiles([file], { path: 'test.json', name: 'test.json' }, options)).snapshot, ...parts };
}

/** A cluster ready for the checks. `parts` replaces parts of its snapshot, and `roster` is CSV. */
export async function clusterFrom(items, { parts = {}, config = {}, roster = '' } = {}) {
  const withRoster = roster ? { ...config, identity: { ...config.identity, roster: 'roster.csv' } } : config;
  const policy = await loadPolicy({
    config: parseConfig({ name: 'config', text: JSON.stringify(withRoster) }),
    read: async (name) => ({ name, text: roster }),
    previous: null,
    now,
  });
  const snapshot = await snapshotOf(items, parts);
  const setting = checkSettings(
    policy.checks,
    { name: 'test', formerNames: [] },
    (instant) => instant <= now.toISOString(),
  );
  return indexCluster(snapshot, buildAccess(snapshot), setting);
}

export async function findingsOf(items, options?) {
  const { findings, skipped } = evaluateChecks(await clusterFrom(items, options));
  const failed = skipped.find(({ why }) => why === 'failed');
  if (failed) throw new Error(`${failed.check} failed: ${failed.reason}`);
  return findings;
}

/** `check:severity` for each finding that is not stock, sorted. */
export async function risksOf(items, options?) {
  return (await findingsOf(items, options))
    .flatMap(({ check, severity, accepted }) => (accepted ? [] : `${check}:${severity}`))
    .sort();
}
