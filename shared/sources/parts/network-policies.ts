import type { Direction, NetworkPolicy, PluginPolicies } from '../../rbac/guardrail-parts.ts';
import {
  byNamespaceAndName,
  canonical,
  isJsonObject,
  type JsonObject,
  objectAt,
  objectsAt,
  textsAt,
} from '../fields.ts';
import { builtInKind, type Kind, type PartReader } from './part.ts';
import { selectsAll } from './selectors.ts';

function isAnyone({ ipBlock, namespaceSelector, podSelector }: JsonObject): boolean {
  if (isJsonObject(ipBlock))
    return String(ipBlock.cidr).endsWith('/0') && textsAt(ipBlock.except, 'except').length === 0;
  return isJsonObject(namespaceSelector) && selectsAll(namespaceSelector) && selectsAll(podSelector);
}

/** A rule that names no port, and no peer or one that is every address or every pod, holds nothing back. */
function allowedBy(rules: JsonObject[], peerField: 'from' | 'to'): NetworkPolicy['allows'][Direction] {
  const isOpen = (rule: JsonObject): boolean => {
    const peers = objectsAt(rule[peerField], peerField);
    return objectsAt(rule.ports, 'ports').length === 0 && (peers.length === 0 || peers.some(isAnyone));
  };
  return rules.length === 0 ? 'nothing' : rules.some(isOpen) ? 'everything' : 'some';
}

export const NETWORK_POLICIES: PartReader<'networkPolicies', NetworkPolicy> = {
  part: 'networkPolicies',
  kinds: [builtInKind('NetworkPolicy', 'networking.k8s.io', 'networkpolicies', { formerGroup: 'extensions' })],
  reduce({ name, namespace, body }) {
    const spec = objectAt(body.spec, 'spec');
    const [ingress, egress] = [objectsAt(spec.ingress, 'spec.ingress'), objectsAt(spec.egress, 'spec.egress')];
    const types = textsAt(spec.policyTypes, 'spec.policyTypes');
    // The server's default: always ingress, and egress if there is a rule for it.
    if (types.length === 0) types.push('Ingress', ...(egress.length > 0 ? ['Egress'] : []));
    const allows: NetworkPolicy['allows'] = {};
    if (types.includes('Ingress')) allows.ingress = allowedBy(ingress, 'from');
    if (types.includes('Egress')) allows.egress = allowedBy(egress, 'to');
    return { name, namespace: namespace ?? '', allPods: selectsAll(spec.podSelector), allows };
  },
  assemble: (policies) => policies.toSorted(byNamespaceAndName),
};

const CILIUM = { group: 'cilium.io', metadataOnly: true } as const;
// Manifests are written for Calico's own API server, which stores them under the other group.
const CALICO = { group: 'crd.projectcalico.org', formerGroup: 'projectcalico.org', metadataOnly: true } as const;

const PLUGIN_KINDS: Kind[] = [
  { ...CILIUM, kind: 'CiliumNetworkPolicy', plural: 'ciliumnetworkpolicies', namespaced: true },
  { ...CILIUM, kind: 'CiliumClusterwideNetworkPolicy', plural: 'ciliumclusterwidenetworkpolicies', namespaced: false },
  { ...CALICO, kind: 'NetworkPolicy', plural: 'networkpolicies', namespaced: true },
  { ...CALICO, kind: 'GlobalNetworkPolicy', plural: 'globalnetworkpolicies', namespaced: false },
];

export const PLUGIN_POLICIES: PartReader<'pluginPolicies', PluginPolicies> = {
  part: 'pluginPolicies',
  kinds: PLUGIN_KINDS,
  addOn: true,
  reduce: ({ kind, namespace }) => ({ plugin: kind.startsWith('Cilium') ? 'Cilium' : 'Calico', namespace }),
  assemble: canonical,
};
