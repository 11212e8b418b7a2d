// Writes shared/rbac/defaults.json from real API servers. Each argument is a folder with one version's programs.
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { sortedSet } from '../shared/rbac/collections.ts';
import type { Binding, Discovery, Rbac, Role } from '../shared/rbac/snapshot.ts';
import { byNamespaceAndName, canonical } from '../shared/sources/fields.ts';
import { readCluster } from '../shared/sources/read-cluster.ts';
import { startKubernetes } from '../test/support/servers/kubernetes.ts';

interface Fresh extends Rbac {
  version: string;
  discovery: Discovery;
}

async function readFresh(folder: string): Promise<Fresh> {
  const cluster = await startKubernetes({ binaries: resolve(folder) });
  try {
    const { snapshot, gaps } = await readCluster(
      { kind: 'kubeconfig', file: cluster.kubeconfig, context: cluster.name },
      { now: () => new Date(), ownerKey: 'owner', timeoutMs: 120_000 },
    );
    const { rbac, server, discovery } = snapshot;
    if (!server || !discovery) throw new Error(`${folder}: ${gaps.server ?? gaps.discovery}`);
    console.error(`${server.version}: ${rbac.roles.length} roles, ${rbac.bindings.length} bindings`);
    const bindings = rbac.bindings.map(({ name, namespace, role, subjects }) => ({ name, namespace, role, subjects }));
    return { version: server.version.replace(/[-+].*/, ''), roles: rbac.roles, bindings, discovery };
  } finally {
    await cluster.stop();
  }
}

function furtherRules(newest: Role[], others: Role[]): Role[] {
  const keyOf = ({ namespace, name }: Role): string => `${namespace}/${name}`;
  const current = new Map(newest.map((role) => [keyOf(role), role.rules.map((rule) => JSON.stringify(rule))]));
  return [...Map.groupBy(others, keyOf)].flatMap(([key, copies]) => {
    const known = current.get(key);
    const rules = canonical(copies.flatMap((role) => role.rules)).filter(
      (rule) => !known?.includes(JSON.stringify(rule)),
    );
    return known && rules.length === 0 ? [] : [{ ...copies[0], rules }];
  });
}

function furtherSubjects(newest: Binding[], others: Binding[]): Binding[] {
  const keyOf = ({ namespace, name, role }: Binding): string => `${namespace}/${name}/${role}`;
  const current = new Map(newest.map((binding) => [keyOf(binding), binding.subjects]));
  return [...Map.groupBy(others, keyOf)].flatMap(([key, copies]) => {
    const known = current.get(key);
    const subjects = sortedSet(copies.flatMap((binding) => binding.subjects)).filter((each) => !known?.includes(each));
    return known && subjects.length === 0 ? [] : [{ ...copies[0], subjects }];
  });
}

const lines = (items: unknown[]): string => `[\n${items.map((item) => JSON.stringify(item)).join(',\n')}\n]`;
const rbacJson = (roles: Role[], bindings: Binding[]): string =>
  `{"roles":${lines(roles.sort(byNamespaceAndName))},"bindings":${lines(bindings.sort(byNamespaceAndName))}}`;

const servers: Fresh[] = [];
for (const folder of process.argv.slice(2)) servers.push(await readFresh(folder));
servers.sort((a, b) => a.version.localeCompare(b.version, 'en', { numeric: true }));
const versions = servers.map(({ version }) => version);
const newest = servers.pop();
if (!newest) throw new Error('Name the folders that hold kube-apiserver and kube-controller-manager, one per version.');

const roles = furtherRules(
  newest.roles,
  servers.flatMap((server) => server.roles),
);
const bindings = furtherSubjects(
  newest.bindings,
  servers.flatMap((server) => server.bindings),
);
writeFileSync(
  new URL('../shared/rbac/defaults.json', import.meta.url),
  `{"versions":${JSON.stringify(versions)},
"rbac":${rbacJson(newest.roles, newest.bindings)},
"otherVersions":${rbacJson(roles, bindings)},
"discovery":{"groups":${JSON.stringify(newest.discovery.groups)},"resources":${lines(newest.discovery.resources)}}}
`,
);
