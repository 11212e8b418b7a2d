import { UNOWNED } from '../governance/owners.ts';
import { describeScope } from '../rbac/describe.ts';
import type { Column } from '../tables/columns.ts';

// Columns that many tables have. Each fits any row with the field that it shows.

export const SCOPE_COLUMN: Column<{ namespace: string | null }> = [
  'scope',
  ({ namespace }) => describeScope(namespace),
];
export const OWNER_COLUMN: Column<{ owner: string | null }> = ['owner', ({ owner }) => owner ?? UNOWNED];
