import { dump } from 'js-yaml';
import { sortedSet } from '../rbac/collections.ts';
import { KUBERNETES_DEFAULTS } from '../rbac/defaults.ts';
import { bindingManifest, roleManifest } from '../rbac/manifests.ts';
import { rule } from '../rbac/rules.ts';
import { type Role, roleName, type ServiceAccount } from '../rbac/snapshot.ts';
import { accountSubject, type Subject } from '../rbac/subject.ts';
import { DUMP } from './files/dump.ts';
import { AWS_AUTH, AWS_AUTH_PATH } from './parts/aws-auth.ts';
import { type Kind, versionPath } from './parts/part.ts';
import { RBAC } from './parts/rbac.ts';
import { ALL_KINDS, CONTEXT_PARTS } from './parts/table.ts';

/** The Kubernetes group to give the collector's EKS access entry. */
export const COLLECTOR_GROUP = 'rbac-ledger:collectors';
export const COLLECTOR_ACCOUNT = { namespace: 'rbac-ledger', name: 'collector' };
export const COLLECTOR_ROLE = 'rbac-ledger-collector';

/** YAML for `kubectl apply` that creates a service account, and binds each role to it and to a group. */
export function accessManifest(comments: string[], account: ServiceAccount, group: string, roles: Role[]): string {
  const subjects: Subject[] = [accountSubject(account.namespace, account.name), `group:${group}`];
  const objects = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: account.namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: account, automountServiceAccountToken: false },
    ...roles.flatMap((role) => [
      roleManifest(role),
      bindingManifest({ name: role.name, namespace: role.namespace, role: roleName(role), subjects }),
    ]),
  ];
  const documents = objects.map((object) => dump(object, { flowLevel: 3, lineWidth: -1, noRefs: true }));
  return comments.map((line) => `# ${line}\n`).join('') + documents.join('---\n');
}

/** All that the collector needs, and no more. */
export function collectorManifest(): string {
  // Add-ons' kinds share the rule for network policies. A rule of their own would be an `ineffective-rule` finding in
  // a cluster without the add-on.
  const ruleGroup = ({ group }: Kind): string =>
    KUBERNETES_DEFAULTS.discovery.groups.includes(group) ? group : 'networking.k8s.io';
  const listRules = [...Map.groupBy(ALL_KINDS, ruleGroup).values()].map((kinds) => ({
    apiGroups: sortedSet(kinds.map(({ group }) => group)),
    resources: sortedSet(kinds.map(({ plural }) => plural)),
    verbs: ['list'],
  }));
  const comment = 'Lets rbac-ledger read this cluster. It can change nothing, and cannot read Secrets.';
  return accessManifest([comment], COLLECTOR_ACCOUNT, COLLECTOR_GROUP, [
    { name: COLLECTOR_ROLE, namespace: null, rules: listRules },
    { name: COLLECTOR_ROLE, namespace: AWS_AUTH.namespace, rules: [rule(['get'], '', 'configmaps', [AWS_AUTH.name])] },
  ]);
}

/** A POSIX shell script that needs only kubectl, for a cluster that the collector cannot reach. */
export function dumpScript(): string {
  const required = RBAC.kinds.map(({ group, plural }) => `required ${versionPath(group, 'v1')}/${plural} "$@"`);
  const contextKinds = CONTEXT_PARTS.flatMap(({ kinds }) => kinds);
  const cases = [...Map.groupBy(contextKinds, ({ group }) => group)].map(
    ([group, kinds]) => `    ${versionPath(group, '*')}) plurals='${kinds.map(({ plural }) => plural).join(' ')}' ;;`,
  );

  return `#!/bin/sh
# Dumps one cluster for rbac-ledger:  sh dump.sh FILE.json [kubectl flags, such as --context NAME]
# It reads no Secret, but workloads are dumped whole, with their environment. Handle the file as you would a secret.
set -eu
umask 077
out=\${1:?usage: sh dump.sh FILE.json [kubectl flags]}
shift
work=$(mktemp -d "$out.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# Each function takes an API path, then the kubectl flags.
record() { printf ',\\n"%s": ' "$1"; cat "$work/reply"; }
fetch() { path=$1; shift; kubectl "$@" get --raw "$path" >"$work/reply"; }
required() {
  fetch "$@" || { echo "Could not read $1, so no dump was written." >&2; exit 1; }
  record "$1"
}
optional() {
  if fetch "$@"; then record "$1"; else echo "Could not read $1. It will show as not collected." >&2; fi
}

taken=$(date -u +%Y-%m-%dT%H:%M:%SZ)
host=$(kubectl "$@" config view --minify -o 'jsonpath={.clusters[0].cluster.server}' |
  sed -e 's|.*://||' -e 's|.*@||' -e 's|[:/].*||' | tr -cd 'A-Za-z0-9.-')
fetch /version "$@"
exec 3>&1 >"$work/dump"
printf '{"apiVersion": "${DUMP.apiVersion}", "kind": "${DUMP.kind}", "takenAt": "%s", "host": "%s",\\n' "$taken" "$host"
printf '"replies": {\\n"/version": '
cat "$work/reply"
${required.join('\n')}
required /api "$@"
required /apis "$@"

versions=$(tr ',{' '\\n\\n' <"$work/reply" | sed -n 's|.*"groupVersion": *"\\([a-z0-9./-]*\\)".*|/apis/\\1|p' | sort -u)
for version in /api/v1 $versions; do
  : >"$work/reply"
  optional "$version" "$@"
  cp "$work/reply" "$work/served"
  case $version in
${cases.join('\n')}
    *) plurals= ;;
  esac
  for plural in $plurals; do
    if grep -q "\\"name\\": *\\"$plural\\"" "$work/served"; then optional "$version/$plural" "$@"; fi
  done
done

if kubectl "$@" get configmap ${AWS_AUTH.name} -n ${AWS_AUTH.namespace} --ignore-not-found -o json >"$work/reply"; then
  [ -s "$work/reply" ] || echo null >"$work/reply"
  record ${AWS_AUTH_PATH}
fi

printf '},\\n"complete": true}\\n'
exec >&3
mv "$work/dump" "$out"
echo "Wrote $out" >&2
`;
}
