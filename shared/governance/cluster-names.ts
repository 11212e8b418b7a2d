import { fitsAny } from '../input/pattern.ts';

/** A cluster answers to its former names too, so that a rename does not drop its owners and exceptions. */
export interface Named {
  name: string;
  formerNames: string[];
}

export function isCalled(cluster: Named, patterns: readonly string[]): boolean {
  return [cluster.name, ...cluster.formerNames].some((name) => fitsAny(patterns, name));
}
