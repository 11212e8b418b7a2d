import { GROUPS } from './groups.ts';
import { NAMESPACES } from './namespaces.ts';
import type { Kind, PartReader } from './part.ts';
import { RBAC } from './rbac.ts';
import { SERVICE_ACCOUNTS } from './service-accounts.ts';
import { WORKLOADS } from './workloads.ts';

/** A row here is read from servers, dumps and files, listed by the dump script and allowed by the manifest. */
export const CONTEXT_PARTS: PartReader[] = [NAMESPACES, SERVICE_ACCOUNTS, WORKLOADS, GROUPS];

export const ALL_PARTS: PartReader[] = [RBAC, ...CONTEXT_PARTS];
export const ALL_KINDS: Kind[] = ALL_PARTS.flatMap(({ kinds }) => kinds);
