import type { Model } from './model.ts';

/** What the reader has chosen. It lives in the address, so that Back works and a view can be cited. */
export interface Query {
  tab: string;
  day: string;
  /** A check on permissions, INDIRECT, or empty for every grant. */
  risk: string;
  /** Any check, for findings. */
  check: string;
  /** PRODUCTION, `=NAME`, or empty for all. */
  clusters: string;
  namespace: string;
  search: string;
  subject: string;
}

export interface TabProps {
  model: Model;
  query: Query;
  change(part: Partial<Query>): void;
}

export const PRODUCTION = 'production';
export const SECRETS = 'secrets-read';
export const INDIRECT = 'secrets-indirect';

/** Ways to a secret that need no permission on secrets. */
const THROUGH_WORKLOADS = ['workload-write', 'pod-exec', 'node-proxy', 'pod-steal', 'volume-create', 'admission-write'];
const THROUGH_IDENTITIES = ['impersonate', 'token-create', 'csr-approve', 'secrets-write', 'system-config-write'];
export const INDIRECT_CHECKS = [...THROUGH_WORKLOADS, ...THROUGH_IDENTITIES, 'rbac-escalate', 'rbac-bind'];

export function parseQuery(hash: string, { days, clusters, checks }: Model): Query {
  const given = new URLSearchParams(hash.slice(1));
  // A check that does not exist would match nothing, which reads as "nobody".
  const ids = (some: typeof checks): string[] => ['', ...some.map(({ id }) => id)];
  if (![INDIRECT, ...ids(checks.filter(({ permission }) => permission))].includes(given.get('risk') ?? ''))
    given.delete('risk');
  if (!ids(checks).includes(given.get('check') ?? '')) given.delete('check');
  const query: Query = {
    tab: 'access',
    day: days.at(-1)?.day ?? '',
    risk: SECRETS,
    check: '',
    clusters: clusters.some(({ environment }) => environment === PRODUCTION) ? PRODUCTION : '',
    namespace: '',
    search: '',
    subject: '',
  };
  for (const field of Object.keys(query) as (keyof Query)[]) query[field] = given.get(field) ?? query[field];
  return query;
}

export function linkTo(query: Query, part: Partial<Query> = {}): string {
  return `#${new URLSearchParams({ ...query, ...part })}`;
}

export function clustersIn({ clusters }: Model, { clusters: chosen }: Query): Set<string> {
  const wanted = clusters.filter(
    ({ name, environment }) =>
      chosen === '' || (chosen === PRODUCTION ? environment === PRODUCTION : chosen === `=${name}`),
  );
  return new Set(wanted.map(({ name }) => name));
}
