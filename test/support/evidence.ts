import { createHash, generateKeyPairSync } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import Papa from 'papaparse';

export const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');

export function filesIn(folder) {
  const found = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  return found.map((each) => relative(folder, join(each.parentPath, each.name))).sort();
}

export function readCsv(file) {
  return Papa.parse(readFileSync(file, 'utf8'), { header: true, skipEmptyLines: true }).data;
}

export const entryFile = (seq) => `ledger/${String(seq).padStart(10, '0')}.json`;

/** Changes an entry and seals it again, by the recipe in docs/store.md. Returns its new hash. */
export function reseal(store, seq, change) {
  const file = join(store, entryFile(seq));
  const { seal: _, ...body } = JSON.parse(readFileSync(file, 'utf8'));
  change(body);
  writeFileSync(file, `${JSON.stringify({ ...body, seal: { sha256: digest(JSON.stringify(body)) } })}\n`);
  return digest(readFileSync(file));
}

/** Makes SHA256SUMS agree with whatever the pack now holds. */
export function resum(pack) {
  const files = filesIn(pack).filter((file) => file !== 'SHA256SUMS');
  writeFileSync(
    join(pack, 'SHA256SUMS'),
    files.map((file) => `${digest(readFileSync(join(pack, file)))}  ${file}\n`).join(''),
  );
}

export function writeKeys(project, name, type = 'ed25519', options = {}) {
  const { privateKey, publicKey } = generateKeyPairSync(type, options);
  return {
    keyFile: project.write(`${name}.pem`, privateKey.export({ type: 'pkcs8', format: 'pem' })),
    publicFile: project.write(`${name}.pub`, publicKey.export({ type: 'spki', format: 'pem' })),
  };
}
