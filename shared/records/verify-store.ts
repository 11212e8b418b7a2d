import type { Store } from '../ledger/store.ts';
import { type Verification, type VerifyOptions, verify } from '../ledger/verify.ts';
import { referencesIn } from './references.ts';

/** Verifies a store, and that no entry rests on a file which the ledger had not vouched for by then. */
export function verifyStore(store: Store, options: Omit<VerifyOptions, 'uses'> = {}): Promise<Verification> {
  return verify(store, { ...options, uses: referencesIn(store) });
}
