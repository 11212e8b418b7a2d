import { groupBy, sortedSet } from '../rbac/collections.ts';
import { DEFAULTS } from '../rbac/defaults.ts';
import type { ServiceAccount } from '../rbac/snapshot.ts';
import { DUMP } from './files/dump.ts';
import { AWS_AUTH, AWS_AUTH_PATH } from './parts/aws-auth.ts';
import { type Kind, versionPath } from './parts/part.ts';
import { RBAC, RBAC_GROUP } from './parts/rbac.ts';
import { ALL_KINDS, CONTEXT_PARTS } from './parts/table.ts';

/** The Kubernetes group to give the collector's EKS access entry. */
export const COLLECTOR_GROUP = 'rbac-ledger:collectors';
export const COLLECTOR_ACCOUNT = { namespace: 'rbac-ledger', name: 'collector' };
export const COLLECTOR_ROLE = 'rbac-ledger-collector';

export function accountManifest({ namespace, name }: ServiceAccount): string {
  return `apiVersion: v1
kind: Namespace
metadata:
  name: ${namespace}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ${name}
  namespace: ${namespace}
automountServiceAccountToken: false`;
}

/** YAML for `kubectl apply`: all that the collector needs, and no more. */
export function collectorManifest(): string {
  const { namespace, name } = COLLECTOR_ACCOUNT;
  // The add-ons' kinds share a rule with network policies, so that no rule is idle where an add-on is not installed.
  const ruleOf = ({ group }: Kind): string => (DEFAULTS.discovery.groups.includes(group) ? group : 'networking.k8s.io');
  const rules = [...groupBy(ALL_KINDS, ruleOf).values()].map(
    (kinds) => `  - apiGroups: [${sortedSet(kinds.map(({ group }) => `"${group}"`)).join(', ')}]
    resources: [${sortedSet(kinds.map(({ plural }) => plural)).join(', ')}]
    verbs: [list]`,
  );
  const head = (kind: string, scope: string): string => `---
apiVersion: ${RBAC_GROUP}/v1
kind: ${kind}
metadata:
  name: ${COLLECTOR_ROLE}${scope && `\n  namespace: ${scope}`}`;
  const binding = (role: string, scope: string): string => `${head(`${role}Binding`, scope)}
roleRef:
  apiGroup: ${RBAC_GROUP}
  kind: ${role}
  name: ${COLLECTOR_ROLE}
subjects:
  - kind: ServiceAccount
    namespace: ${namespace}
    name: ${name}
  - kind: Group
    apiGroup: ${RBAC_GROUP}
    name: ${COLLECTOR_GROUP}`;

  return `# Lets rbac-ledger read this cluster. It can change nothing, and cannot read Secrets.
${accountManifest(COLLECTOR_ACCOUNT)}
${head('ClusterRole', '')}
rules:
${rules.join('\n')}
${binding('ClusterRole', '')}
${head('Role', AWS_AUTH.namespace)}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [${AWS_AUTH.name}]
    verbs: [get]
${binding('Role', AWS_AUTH.namespace)}
`;
}

/** A POSIX shell script that needs only kubectl, for a cluster that the collector cannot reach. */
export function dumpScript(): string {
  const required = RBAC.kinds.map(({ group, plural }) => `required ${versionPath(group, 'v1')}/${plural}`);
  const context = [
    ...groupBy(
      CONTEXT_PARTS.flatMap(({ kinds }) => kinds),
      ({ group }) => group,
    ),
  ];
  const cases = context.map(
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
${required.map((line) => `${line} "$@"`).join('\n')}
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
