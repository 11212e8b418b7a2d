import { DIRECTIONS, type Direction, type NetworkPolicy } from '../rbac/guardrail-parts.ts';

/** Policies only add to each other, so one that allows everything to every pod undoes a default deny beside it. */
export function deniedByDefault(policies: NetworkPolicy[]): Direction[] {
  return DIRECTIONS.filter((direction) => {
    const allowed = policies.flatMap(({ allPods, allows }) => (allPods && allows[direction]) || []);
    return allowed.length > 0 && !allowed.includes('everything');
  });
}
