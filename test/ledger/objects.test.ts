import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { newBatch } from '../../shared/ledger/objects.ts';
import { newProject } from '../support/project.ts';

function slowStore(then) {
  const store = directoryStore(newProject().store);
  return { ...store, create: (...args) => sleep(50).then(() => then?.() ?? store.create(...args)) };
}

test('work that overlaps its writes can read them, and ends only when all are stored', async () => {
  const store = slowStore();
  const batch = newBatch(store);
  await batch.overlapping(async (objects) => {
    expect(await objects.get(await objects.put('note', 'first'))).toBe('first');
    await objects.put('note', 'second');
  });
  expect(await store.list('objects')).toHaveLength(2);
  expect(Object.keys(batch.files).sort()).toEqual(await store.list('objects'));
});

test('work that overlaps its writes fails if one of them does', async () => {
  const batch = newBatch(slowStore(() => Promise.reject(new Error('the disk is full'))));
  await expect(batch.overlapping((objects) => objects.put('note', 'lost'))).rejects.toThrow('the disk is full');
  expect(batch.files).toEqual({});
});
