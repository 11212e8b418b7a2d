import type { Workload } from '../../rbac/snapshot.ts';
import { canonical, type JsonObject, objectAt, objectsAt, textAt } from '../fields.ts';
import type { Item, Kind, PartReader } from './part.ts';

interface Reference {
  kind: string;
  name: string;
  uid: string;
}

interface OwnedWorkload {
  workload: Workload;
  uid: string;
  owner: Reference | undefined;
}

const APPLICATION_LABELS = ['app.kubernetes.io/part-of', 'app.kubernetes.io/name', 'app', 'k8s-app'];
const MAX_OWNER_CHAIN = 8;

function workloadKind(kind: string, group: string, formerGroup?: string): Kind {
  return { kind, group, version: 'v1', plural: `${kind.toLowerCase()}s`, namespaced: true, formerGroup };
}

export const WORKLOADS: PartReader<'workloads', OwnedWorkload> = {
  part: 'workloads',
  kinds: [
    workloadKind('Deployment', 'apps', 'extensions'),
    workloadKind('DaemonSet', 'apps', 'extensions'),
    workloadKind('StatefulSet', 'apps'),
    workloadKind('ReplicaSet', 'apps', 'extensions'),
    workloadKind('ReplicationController', ''),
    workloadKind('Job', 'batch'),
    workloadKind('CronJob', 'batch'),
    workloadKind('Pod', ''),
  ],
  reduce: parseWorkload,
  assemble,
};

function podTemplate({ kind, body }: Item): JsonObject {
  if (kind === 'Pod') return body;
  const controller = kind === 'CronJob' ? objectAt(objectAt(body.spec, 'spec').jobTemplate, 'jobTemplate') : body;
  return objectAt(objectAt(controller.spec, 'spec').template, 'template');
}

function parseWorkload(item: Item): OwnedWorkload {
  const { kind, namespace, name, metadata } = item;
  const pod = podTemplate(item);
  const spec = objectAt(pod.spec, 'spec');
  const serviceAccount = textAt(spec.serviceAccountName || spec.serviceAccount, 'serviceAccountName') || 'default';
  const workload: Workload = { kind, namespace: namespace ?? '', name, serviceAccount };

  const labels = {
    ...objectAt(objectAt(pod.metadata, 'metadata').labels, 'labels'),
    ...objectAt(metadata.labels, 'metadata.labels'),
  };
  const label = APPLICATION_LABELS.find((key) => labels[key]);
  if (label) workload.application = textAt(labels[label], label);

  const owners = objectsAt(metadata.ownerReferences, 'metadata.ownerReferences');
  const raw = owners.find(({ controller }) => controller === true) ?? owners[0];
  const owner = raw && { kind: textAt(raw.kind, 'kind'), name: textAt(raw.name, 'name'), uid: textAt(raw.uid, 'uid') };
  return { workload, uid: textAt(metadata.uid, 'metadata.uid'), owner };
}

/**
 * Leaves out objects that a listed owner represents. Anyone can forge ownerReferences, so an owner counts only if it
 * runs as the same service account and the chain has no loop. Every account in use thus stays in the list.
 */
function assemble(candidates: OwnedWorkload[]): Workload[] {
  const listed = new Map(
    candidates.map((each) => [`${each.workload.namespace}/${each.workload.kind}/${each.workload.name}`, each]),
  );

  function ownerChain(candidate: OwnedWorkload): Workload[] {
    const chain: Workload[] = [];
    for (let { owner } = candidate; owner;) {
      const parent = listed.get(`${candidate.workload.namespace}/${owner.kind}/${owner.name}`);
      if (!parent || parent.uid !== owner.uid) break;
      if (chain.push(parent.workload) > MAX_OWNER_CHAIN) return [];
      owner = parent.owner;
    }
    return chain;
  }

  return canonical(
    candidates.flatMap((candidate) => {
      const { workload, owner } = candidate;
      const ancestors = ownerChain(candidate);
      if (ancestors.some(({ serviceAccount }) => serviceAccount === workload.serviceAccount)) return [];
      if (workload.kind !== 'Pod' || !owner) return [workload];
      // An owned pod's name changes with every restart, so the pods of one owner go by the owner's name.
      const top = ancestors.at(-1) ?? owner;
      return [{ ...workload, name: `${top.kind}/${top.name}` }];
    }),
  );
}
