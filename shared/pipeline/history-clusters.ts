import { isCalled } from '../governance/policy.ts';
import { InputError } from '../input/errors.ts';
import { listOf } from '../rbac/describe.ts';
import type { ClusterState } from './fleet.ts';
import type { View } from './view.ts';

/** Narrows a view of the whole fleet. Unlike a query on one moment, a look at the past may name a retired cluster. */
export function withRetired(view: View, patterns: string[] = []): View {
  if (patterns.length === 0) return view;
  const all = [...view.expected, ...view.retired];
  const today = (cluster: ClusterState): ClusterState =>
    view.latest.clusters.find(({ id }) => id === cluster.id) ?? cluster;
  const ids = new Set(
    patterns.flatMap((pattern) => {
      const called = all.filter((cluster) => isCalled(today(cluster), [pattern]));
      const exact = called.filter((cluster) => today(cluster).name === pattern);
      if (called.length > 0) return (exact.length > 0 ? exact : called).map(({ id }) => id);
      const names = all.map(({ name }) => name);
      throw new InputError(`No cluster on record is called ${pattern}. There are: ${listOf(names, 20)}.`);
    }),
  );
  const isChosen = ({ id }: ClusterState): boolean => ids.has(id);
  const expected = view.expected.filter(isChosen);
  return {
    ...view,
    expected,
    clusters: view.clusters.filter(isChosen),
    retired: view.retired.filter(isChosen),
    coverage: view.coverage.filter(({ cluster }) => expected.some(({ name }) => name === cluster)),
  };
}
