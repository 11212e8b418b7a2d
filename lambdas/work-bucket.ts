import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { readRequired } from '../shared/ledger/objects.ts';
import { s3Client } from '../shared/ledger/s3-client.ts';
import { s3Store } from '../shared/ledger/s3-store.ts';
import { WORK } from './layout.ts';

// What steps hand each other. Unlike evidence it may be replaced, and it expires.

const Bucket = process.env.WORK_BUCKET;
const store = s3Store(`s3://${Bucket}`);
const client = s3Client();

export const listWork: (folder: string) => Promise<string[]> = store.list;

export function runKey(id: string, file: 'run' | 'tasks' | 'calls'): string {
  return `${WORK.runs}/${id}/${file}.json`;
}

export async function putWork(Key: string, value: unknown): Promise<void> {
  await client.send(new PutObjectCommand({ Bucket, Key, Body: JSON.stringify(value) }));
}

export async function getWork<T>(key: string): Promise<T> {
  return JSON.parse(Buffer.from(await readRequired(store, key)).toString());
}

export function getAllWork<T>(keys: string[]): Promise<T[]> {
  return pMap(keys, getWork<T>, { concurrency: 32 });
}

/** Stores a value unless an earlier attempt has, and returns the stored one. */
export async function keepFirst<T>(key: string, value: T): Promise<T> {
  return (await store.create(key, Buffer.from(JSON.stringify(value)))) ? value : getWork(key);
}

/** The last entry that a step has dealt with, or 0. Losing it only makes the step do its work again. */
export function checkpoint(folder: string): { get(): Promise<number>; set(seq: number): Promise<void> } {
  return {
    get: async () => (await getAllWork<number>(await listWork(folder)))[0] ?? 0,
    set: (seq) => putWork(`${folder}/mark.json`, seq),
  };
}

export async function removeWork(keys: string[]): Promise<void> {
  await pMap(keys, (Key) => client.send(new DeleteObjectCommand({ Bucket, Key })), { concurrency: 32 });
}
