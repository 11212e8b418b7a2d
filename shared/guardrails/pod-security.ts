import type { Namespace } from '../rbac/snapshot.ts';

/** Weakest first. */
export const POD_SECURITY_LEVELS = ['privileged', 'baseline', 'restricted'] as const;
export type PodSecurityLevel = (typeof POD_SECURITY_LEVELS)[number];

const MODES = ['enforce', 'audit', 'warn'] as const;

/** A mode with no label has the server's default, which the API does not show. */
export type PodSecurity = Partial<Record<(typeof MODES)[number], { level: PodSecurityLevel; version: string }>>;

/** The API server reads a level that it does not know as restricted. */
function parseLevel(label: string | undefined): PodSecurityLevel | undefined {
  return label === undefined ? undefined : (POD_SECURITY_LEVELS.find((level) => level === label) ?? 'restricted');
}

export function podSecurityIn(namespace: Namespace | undefined): PodSecurity {
  const found: PodSecurity = {};
  for (const mode of MODES) {
    const level = parseLevel(namespace?.labels?.[`pod-security.kubernetes.io/${mode}`]);
    if (!level) continue;
    found[mode] = { level, version: namespace?.labels?.[`pod-security.kubernetes.io/${mode}-version`] ?? 'latest' };
  }
  return found;
}

export function enforcedLevel(namespace: Namespace | undefined): PodSecurityLevel | undefined {
  return parseLevel(namespace?.labels?.['pod-security.kubernetes.io/enforce']);
}
