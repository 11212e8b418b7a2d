import { expect, test } from 'vitest';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { verify } from '../../shared/ledger/verify.ts';

/** What every store must do. `open` gives an empty one. */
export function storeContract(open) {
  const text = async (store, key) => Buffer.from(await store.read(key)).toString();

  test('reads back what was created, and nothing for another key', async () => {
    const store = await open();
    const bytes = Uint8Array.from({ length: 256 }, (_, index) => index);
    expect(await store.create('objects/a', bytes)).toBe(true);
    expect([...(await store.read('objects/a'))]).toEqual([...bytes]);
    expect(await store.read('objects/b')).toBeNull();
  });

  test('never replaces a file', async () => {
    const store = await open();
    await store.create('ledger/1', Buffer.from('first'));
    expect(await store.create('ledger/1', Buffer.from('second'))).toBe(false);
    expect(await text(store, 'ledger/1')).toBe('first');
  });

  test('lets exactly one of several writers have a key', async () => {
    const store = await open();
    const won = await Promise.all(
      Array.from({ length: 8 }, (_, index) => store.create('ledger/1', Buffer.from(String(index)))),
    );
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await text(store, 'ledger/1')).toBe(String(won.indexOf(true)));
  });

  test('lists one folder in order, past a page of a thousand', async () => {
    const store = await open();
    expect(await store.list('ledger')).toEqual([]);
    const keys = Array.from({ length: 1005 }, (_, index) => `ledger/${String(index).padStart(4, '0')}`);
    await store.create('ledger-other/x', Buffer.from('x'));
    for (let start = 0; start < keys.length; start += 50) {
      await Promise.all(keys.slice(start, start + 50).map((key) => store.create(key, Buffer.from('x'))));
    }
    expect(await store.list('ledger')).toEqual(keys);
  });

  test('takes eight appends at once into one chain', async () => {
    const store = await open();
    const entries = await Promise.all(
      Array.from({ length: 8 }, (_, index) =>
        openLedger(store).append(new Date(), async () => ({ event: { kind: 'note', index } })),
      ),
    );
    expect(entries.map(({ seq }) => seq).sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    expect(await verify(store)).toMatchObject({ ok: true, entries: 8 });
  });
}
