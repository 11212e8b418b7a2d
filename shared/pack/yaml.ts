import { toYaml } from '../documents/yaml.ts';
import { bindingManifest, roleManifest } from '../rbac/manifests.ts';
import type { Rbac } from '../rbac/snapshot.ts';

/** Writes one snapshot after another. An object that the one before had too, as most are, is not put into YAML again. */
export function yamlWriter(): (rbac: Rbac, takenAt: string, key: string) => Generator<string> {
  let known = new Map<string, string>();
  return function* ({ roles, bindings }, takenAt, key) {
    yield `# Roles and bindings as of ${takenAt}, from evidence/${key}.\n`;
    yield '# Aggregated roles list the rules that they had gathered. This is a record, not something to apply.\n';
    const supplied = { 'rbac-ledger.io/supplied': "The input lacked this role, so Kubernetes' default stands in." };
    const manifests = [
      ...roles.map((role) => roleManifest(role, role.supplied && supplied)),
      ...bindings.map(bindingManifest),
    ];
    const written = new Map<string, string>();
    yield manifests
      .map((manifest) => {
        const json = JSON.stringify(manifest);
        const yaml = known.get(json) ?? `---\n${toYaml(manifest)}`;
        written.set(json, yaml);
        return yaml;
      })
      .join('');
    known = written;
  };
}
