import { grantsInForce } from '../rbac/grants.ts';
import { DELETE, rule, WRITE } from '../rbac/rules.ts';
import type { Check } from './check.ts';
import { holdingsAllowed, isLimitedToNames, permissionCheck, rulesAllowing, severityInScope } from './permission.ts';
import { withPodSecurity } from './pod-security.ts';

export const WORKLOAD_WRITE = permissionCheck({
  id: 'workload-write',
  title: 'Runs any program',
  severity: 'high',
  cis: '5.1.4',
  consequence: 'Can start programs of its own choice, which can use every secret and service account beside them.',
  fix: 'Deploy through a pipeline whose account is confined to one namespace, and enforce Pod Security there.',
  uses: ['namespaces'],
  asks: ({ minor }) => ({
    anywhere: [
      rule(WRITE, '', 'pods replicationcontrollers'),
      // Until 1.16 the same objects were also served under extensions.
      rule(
        WRITE,
        minor !== null && minor < 16 ? 'apps extensions' : 'apps',
        'daemonsets deployments replicasets statefulsets',
      ),
      rule(WRITE, 'batch', 'cronjobs jobs'),
    ],
  }),
  refine: withPodSecurity,
});

export const POD_EXEC = permissionCheck({
  id: 'pod-exec',
  title: 'Opens a shell in running programs',
  severity: 'critical',
  consequence: 'Can run commands inside running applications, and take their data and credentials.',
  fix: 'Remove pods/exec, pods/attach and pods/ephemeralcontainers. Grant them for a few hours when they are needed.',
  uses: ['server'],
  asks: ({ minor }) => ({
    anywhere: [
      // Before 1.35 a WebSocket needs only get (KEP-4006).
      rule(minor !== null && minor >= 35 ? ['create'] : ['create', 'get'], '', 'pods/attach pods/exec'),
      rule(['patch', 'update'], '', 'pods/ephemeralcontainers'),
    ],
  }),
});

export const POD_TUNNEL = permissionCheck({
  id: 'pod-tunnel',
  title: 'Tunnels to internal services',
  severity: 'medium',
  consequence: 'Can reach databases and other internal services directly, past firewalls and network policies.',
  fix: 'Remove pods/portforward, pods/proxy and services/proxy, or limit them to named objects.',
  asks: { anywhere: [rule(['*'], '', 'pods/portforward pods/proxy services/proxy')] },
});

export const NODE_PROXY = permissionCheck({
  id: 'node-proxy',
  title: 'Commands the machines directly',
  severity: 'critical',
  cis: '5.1.10',
  consequence: 'Can run commands in any application on a machine, unseen by the audit log. Even get allows this.',
  fix: 'Replace nodes/proxy with the narrow nodes/metrics, nodes/stats or nodes/pods.',
  asks: { clusterWide: [rule(['*'], '', 'nodes/proxy')] },
});

const NODES = [rule(['update', 'patch', ...DELETE], '', 'nodes nodes/status')];
const EVICTION = [rule(['create'], '', 'pods/eviction'), rule(DELETE, '', 'pods')];

export const NODE_WRITE = permissionCheck({
  id: 'node-write',
  title: 'Changes or removes machines',
  severity: 'high',
  consequence: 'Can take machines out of service, or relabel them to attract applications that belong elsewhere.',
  fix: 'Remove update, patch and delete on nodes and nodes/status from all but the components that manage nodes.',
  asks: { clusterWide: NODES },
});

export const POD_STEAL: Check = {
  id: 'pod-steal',
  title: 'Moves applications to a machine of its choice',
  severity: 'high',
  consequence:
    'Can close every other machine and evict an application, so that it restarts where its secrets can be taken.',
  fix: 'Give the right to change nodes and the right to evict or delete pods to different accounts.',
  run(cluster) {
    const changesNodes = rulesAllowing({ clusterWide: NODES });
    const behind = rulesAllowing({ anywhere: EVICTION, clusterWide: NODES });
    return holdingsAllowed(cluster, { anywhere: EVICTION }).flatMap((hit) => {
      const nodes = grantsInForce(cluster.access, [hit.subject], null).filter(
        (grant) => changesNodes(grant).length > 0,
      );
      if (nodes.length === 0) return [];
      const named = isLimitedToNames(hit) || isLimitedToNames({ ...hit, grants: nodes, behind: changesNodes });
      const grants = [...new Set([...hit.grants, ...nodes])];
      return { ...hit, grants, behind, severity: severityInScope(cluster, hit, 'high', named) };
    });
  },
};

export const VOLUME_CREATE = permissionCheck({
  id: 'volume-create',
  title: "Mounts the machines' disks",
  severity: 'high',
  cis: '5.1.9',
  consequence: "Can define a volume that exposes a machine's own files to an application.",
  fix: 'Remove create on persistentvolumes, and let a storage driver provision volumes from claims.',
  asks: { clusterWide: [rule(['create'], '', 'persistentvolumes')] },
});
