import { hash } from 'node:crypto';
import { sortedSet } from '../rbac/collections.ts';
import type { Binding } from '../rbac/snapshot.ts';
import { subjectName } from '../rbac/subject.ts';

type Identity = Pick<Binding, 'name' | 'namespace' | 'role' | 'subjects'>;

/** Shows that a binding was copied or widened after it was printed. Anyone can compute it, so it is no signature. */
export function bindingDigest({ name, namespace, role, subjects }: Identity): string {
  return `sha256:${hash('sha256', JSON.stringify([namespace, name, role, sortedSet(subjects)]))}`;
}

/** A DNS label, whatever the subject. The same grant always gets the same name, so applying it again renews it. */
export function temporaryBindingName({ namespace, role, subjects }: Omit<Identity, 'name'>): string {
  const holder = subjects[0] ? subjectName(subjects[0]).replace(/@.*/s, '') : '';
  const words = `temp ${holder} ${role.replace(/^\w+\/(rbac-ledger:)?/, '')}`.normalize('NFKD').toLowerCase();
  const readable = (words.replace(/\p{M}/gu, '').match(/[a-z0-9]+/g) ?? []).join('-').slice(0, 54).replace(/-$/, '');
  return `${readable}-${bindingDigest({ name: '', namespace, role, subjects }).slice(-8)}`;
}
