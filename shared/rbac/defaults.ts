import data from './defaults.json' with { type: 'json' };
import type { Discovery, Rbac } from './snapshot.ts';

/** What a fresh API server holds. `npm run generate:defaults` reads it from real ones. */
export interface Defaults {
  versions: string[];
  /** The newest version's roles and bindings. */
  rbac: Rbac;
  /** What only other versions have: for each role the further rules, for each binding the further subjects. */
  otherVersions: Rbac;
  discovery: Discovery;
}

export const KUBERNETES_DEFAULTS = data as Defaults;
