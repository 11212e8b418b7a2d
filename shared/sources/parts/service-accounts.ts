import type { ServiceAccount } from '../../rbac/snapshot.ts';
import { byNamespaceAndName } from '../fields.ts';
import { builtInKind, type PartReader } from './part.ts';

export const SERVICE_ACCOUNTS: PartReader<'serviceAccounts', ServiceAccount> = {
  part: 'serviceAccounts',
  kinds: [builtInKind('ServiceAccount', '', 'serviceaccounts', { metadataOnly: true })],
  reduce: ({ namespace, name }) => ({ namespace: namespace ?? '', name }),
  assemble: (accounts) => accounts.toSorted(byNamespaceAndName),
};
