import { constants, crc32, deflateRawSync } from 'node:zlib';
import { InputError } from '../input/errors.ts';
import type { PackFile } from './pack-file.ts';

// fflate stops at 65,535 files and 4 GiB, which a quarter of a large fleet passes. This is ZIP64, from PKWARE's APPNOTE.

type Field = [bytes: 2 | 4 | 8, value: number];

function record(...fields: Field[]): Buffer {
  const whole = Buffer.allocUnsafe(fields.length * 8);
  let end = 0;
  for (const [bytes, value] of fields) {
    whole.writeBigUInt64LE(BigInt(value), end);
    end += bytes;
  }
  return whole.subarray(0, end);
}

const [MOST_16, MOST_32] = [0xffff, 0xffff_ffff];
/** Each chunk is deflated into blocks of its own, and this empty one ends the file. */
const LAST_BLOCK = deflateRawSync('');
const ZIP64_VERSION = 45;
/** Sizes follow the data; deflate; midnight on 1 January 1980, so that the same pack gives the same bytes. */
const HOW: Field[] = [
  [2, 8],
  [2, 8],
  [2, 0],
  [2, 33],
];

function directoryRecord(name: Buffer, sums: Field[], offset: number): Buffer {
  const far = offset >= MOST_32;
  const extra = far ? record([2, 1], [2, 8], [8, offset]) : Buffer.alloc(0);
  const version: Field = [2, far ? ZIP64_VERSION : 20];
  const head = record([4, 0x02014b50], version, version, ...HOW, ...sums, [2, name.length], [2, extra.length]);
  return Buffer.concat([head, Buffer.alloc(10), record([4, Math.min(offset, MOST_32)]), name, extra]);
}

function endRecords(count: number, size: number, offset: number): Buffer {
  const entries: Field = [2, Math.min(count, MOST_16)];
  const end = record([4, 0x06054b50], [4, 0], entries, entries, [4, size], [4, Math.min(offset, MOST_32)], [2, 0]);
  if (count < MOST_16 && offset < MOST_32) return end;
  const version: Field = [2, ZIP64_VERSION];
  const wide = record(
    [4, 0x06064b50],
    [8, 44],
    version,
    version,
    [8, 0],
    [8, count],
    [8, count],
    [8, size],
    [8, offset],
  );
  return Buffer.concat([wide, record([4, 0x07064b50], [4, 0], [8, offset + size], [4, 1]), end]);
}

/** Streams files as a zip that unpacks into one folder. Its name must be ASCII. */
export async function* zipPack(files: AsyncIterable<PackFile>, folder: string): AsyncGenerator<Uint8Array> {
  const directory: Buffer[] = [];
  let offset = 0;
  for await (const { path, content } of files) {
    const name = Buffer.from(`${folder}/${path}`);
    const header = Buffer.concat([
      record([4, 0x04034b50], [2, 20], ...HOW, [4, 0], [8, 0], [2, name.length], [2, 0]),
      name,
    ]);
    yield header;
    let [checksum, size, packed] = [0, 0, LAST_BLOCK.length];
    for await (const chunk of content) {
      const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
      if (bytes.length === 0) continue;
      const blocks = deflateRawSync(bytes, {
        level: path.endsWith('.gz') ? 0 : 3,
        finishFlush: constants.Z_SYNC_FLUSH,
      });
      checksum = crc32(bytes, checksum);
      size += bytes.length;
      packed += blocks.length;
      yield blocks;
    }
    yield LAST_BLOCK;
    if (Math.max(size, packed) >= MOST_32)
      throw new InputError(`${path} is over 4 GiB. Export fewer clusters or days.`);
    const sums: Field[] = [
      [4, checksum],
      [4, packed],
      [4, size],
    ];
    const descriptor = record([4, 0x08074b50], ...sums);
    yield descriptor;
    directory.push(directoryRecord(name, sums, offset));
    offset += header.length + packed + descriptor.length;
  }
  const listing = Buffer.concat(directory);
  yield Buffer.concat([listing, endRecords(directory.length, listing.length, offset)]);
}
