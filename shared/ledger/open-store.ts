import { InputError } from '../input/errors.ts';
import { directoryStore } from './directory-store.ts';
import type { Store } from './store.ts';

export async function openStore(location: string): Promise<Store> {
  if (location.startsWith('s3://')) return (await import('./s3-store.ts')).s3Store(location);
  if (location === '' || /^[a-z][a-z0-9]+:\//i.test(location)) {
    throw new InputError(`"${location}" is not a store. Give a directory, or s3://BUCKET/PREFIX.`);
  }
  return directoryStore(location);
}
