import { namespace } from './manifests.ts';

export function secured(name, level, metadata = {}) {
  return namespace(name, { labels: { 'pod-security.kubernetes.io/enforce': level }, ...metadata });
}

export function quota(home, hard, name = 'compute', more = {}) {
  return { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name, namespace: home }, spec: { hard }, ...more };
}

export function limitRange(home) {
  const limits = [{ type: 'Container', max: { cpu: '2' }, default: { cpu: '2' }, defaultRequest: { cpu: '100m' } }];
  return { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'sizes', namespace: home }, spec: { limits } };
}

/** With no spec, it denies ingress to every pod. */
export function networkPolicy(home, name = 'default-deny', spec = {}) {
  const metadata = { name, namespace: home };
  return { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata, spec: { podSelector: {}, ...spec } };
}

export function validation(name, validate = {}, more = {}) {
  return {
    name,
    match: { any: [{ resources: { kinds: ['Pod'] } }] },
    validate: {
      message: `A ${name} label is required.`,
      pattern: { metadata: { labels: { [name]: '?*' } } },
      ...validate,
    },
    ...more,
  };
}

export function clusterPolicy(name, action?, spec = {}, metadata = {}) {
  return {
    apiVersion: 'kyverno.io/v1',
    kind: 'ClusterPolicy',
    metadata: { name, ...metadata },
    spec: { validationFailureAction: action, rules: [validation(name)], ...spec },
  };
}

export function validatingPolicy(name, validationActions?, spec = {}) {
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
  const validations = [{ expression: `'${name}' in object.metadata.labels`, message: `Set ${name}.` }];
  return {
    apiVersion: 'policies.kyverno.io/v1beta1',
    kind: 'ValidatingPolicy',
    metadata: { name },
    spec: { validationActions, matchConstraints: { resourceRules }, validations, ...spec },
  };
}

export function policyException(name, policyName, namespaces) {
  return {
    apiVersion: 'kyverno.io/v2',
    kind: 'PolicyException',
    metadata: { name, namespace: 'default' },
    spec: { exceptions: [{ policyName, ruleNames: ['*'] }], match: { any: [{ resources: { namespaces } }] } },
  };
}

/** One pod's report, as Kyverno writes it. `results` maps each policy to its result. */
export function podReport(home, pod, results, more = {}) {
  return {
    apiVersion: 'wgpolicyk8s.io/v1alpha2',
    kind: 'PolicyReport',
    metadata: { name: pod, namespace: home },
    scope: { apiVersion: 'v1', kind: 'Pod', name: pod, namespace: home },
    results: Object.entries(results).map(([policy, result]) => ({
      policy,
      rule: policy,
      result,
      source: 'kyverno',
      message: `Pod ${pod} lacks ${policy}.`,
      ...more,
    })),
  };
}

/** A definition with an add-on's real names and versions, which takes any content. The first version is stored. */
export function definition(group, kind, plural, scope, versions) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema,
        subresources: { status: {} },
      })),
    },
  };
}
