import { KUBERNETES_DEFAULTS } from '../rbac/defaults.ts';
import { grantKey } from '../rbac/grants.ts';
import type { Binding } from '../rbac/snapshot.ts';
import type { Subject } from '../rbac/subject.ts';
import { ANNOTATIONS, readExpiryMarks } from './expiry.ts';
import { bindingDigest } from './grant.ts';

/** A binding whose rbac-ledger.io/expires annotation is in the past, or cannot be read. */
export interface ExpiredBinding {
  /** Its name, role, subjects and our annotations: all that is stored, and all that restoring it needs. */
  binding: Binding;
  /** Null if it is unreadable. */
  expires: string | null;
  /** Why it must be left alone, if it must. */
  spared: string | null;
  /** The tool that would put it back. */
  managedBy: string | null;
}

/** The access that rbac-ledger itself needs, which it never deletes. */
export interface OwnAccess {
  subjects: Subject[];
  roles: string[];
  /** The identity that the collector was authenticated as at the last snapshot. */
  collector: Subject | null;
}

const DEFAULT_BINDINGS = [...KUBERNETES_DEFAULTS.rbac.bindings, ...KUBERNETES_DEFAULTS.otherVersions.bindings];
const grantKeys = ({ subjects, role, namespace }: Binding): string[] =>
  subjects.map((subject) => grantKey({ subject, role, namespace }));
const DEFAULT_GRANTS = new Set(DEFAULT_BINDINGS.flatMap(grantKeys));

/** Distributions use these prefixes for their own bindings. Such a name prevents deletion, but hides no finding. */
const RESERVED_NAME = /^(system|eks|kubeadm):/;

export function isDefaultBinding(binding: Binding): boolean {
  return (
    RESERVED_NAME.test(binding.name) ||
    DEFAULT_BINDINGS.some(({ name, namespace }) => name === binding.name && namespace === binding.namespace) ||
    grantKeys(binding).some((key) => DEFAULT_GRANTS.has(key))
  );
}

function whySpared(binding: Binding, own: OwnAccess): string | null {
  const { role, subjects, namespace, annotations } = binding;
  if (isDefaultBinding(binding)) return "it is one of Kubernetes' default bindings";
  const isOurs = (subject: Subject): boolean =>
    own.subjects.includes(subject) || (namespace === null && subject === own.collector);
  if (own.roles.includes(role) || subjects.some(isOurs)) return "it is rbac-ledger's own access";
  const digest = annotations?.[ANNOTATIONS.digest];
  return digest === undefined || digest === bindingDigest(binding)
    ? null
    : 'its name, namespace, role or subjects differ from its digest, so it was copied or edited';
}

const MANAGERS: [string, RegExp][] = [
  ['Argo CD', /^argocd/],
  ['Flux', /fluxcd\.io\/|^(kustomize|helm)-controller$/],
  ['Helm', /^meta\.helm\.sh\/|^helm$/i],
];

function detectManager({ labels = {}, annotations = {}, manager = '' }: Binding): string | null {
  const managedBy = labels['app.kubernetes.io/managed-by'] ?? '';
  const signs = [...Object.keys(labels), ...Object.keys(annotations), managedBy, manager];
  return MANAGERS.find(([, sign]) => signs.some((each) => sign.test(each)))?.[0] ?? null;
}

export function asExpired(found: Binding, own: OwnAccess, now: Date): ExpiredBinding | undefined {
  const mark = readExpiryMarks(found).find(({ key }) => key === ANNOTATIONS.expires);
  if (!mark || (mark.expires !== null && mark.expires > now.toISOString())) return undefined;
  const { name, namespace, role, subjects, annotations = {} } = found;
  const ours = Object.entries(annotations).filter(([key]) => Object.values<string>(ANNOTATIONS).includes(key));
  return {
    binding: { name, namespace, role, subjects, annotations: Object.fromEntries(ours) },
    expires: mark.expires,
    spared: mark.unreadable ? 'its expiry is unreadable' : whySpared(found, own),
    managedBy: detectManager(found),
  };
}
