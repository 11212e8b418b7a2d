// What histories are made of. It is small, so that steps collide, and it avoids what the docs leave undecided.

export const CLUSTERS = ['prod', 'staging', 'edge'];
export const ZONES = ['UTC', 'Asia/Tokyo', 'America/Los_Angeles'];
export const GROUPS = ['sre', 'support'];
export const PEOPLE = ['ana@example.com', 'ben@example.com', 'cy@example.com'];
export const EXPIRING_DAYS = 4;

/** Ana's other names. The roster lists the first only at times; the second differs only in letter case. */
export const ALIAS = 'ana.k';
export const OTHER_CASE = 'Ana@Example.com';

/** The only holder of a read-only role, and so of `cluster-mismatch`. He is in no roster. */
export const VIEWER = 'user:max';

/** The only holder of temporary bindings, and of no others: dropping an expiry has rules of its own. */
export const TEMPORARY = 'user:tim';

export const HOLDERS = [...PEOPLE.map((name) => `user:${name}`), ...GROUPS.map((name) => `group:${name}`)];

/** Every snapshot has these, so that none lacks a kind of binding. */
export const CONSTANT_GRANTS = [
  { subject: 'user:bot', role: 'harmless', namespace: null },
  { subject: 'user:bot', role: 'harmless', namespace: 'shop' },
];

/** What entries of the register name. No two overlap, none names a person with two names, and none can be outgrown. */
export const APPROVABLE = [
  { id: 'EX-1', subject: 'user:ben@example.com', checks: ['cluster-admin'], namespace: null },
  { id: 'EX-2', subject: 'user:cy@example.com', checks: ['cluster-admin', 'secrets-read'], namespace: null },
  { id: 'EX-3', subject: 'group:sre', checks: ['cluster-admin', 'secrets-read'], namespace: null },
  { id: 'EX-4', subject: 'group:support', checks: ['secrets-read'], namespace: 'shop' },
  { id: 'EX-5', subject: VIEWER, checks: ['cluster-admin', 'cluster-mismatch'], namespace: null },
];

/** A rename only adds to a name, so any name of a cluster gives its id, and production stays production. */
export const renamed = (name) => `${name}-b`;
export const clusterId = (name) => name.split('-')[0];
