import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { digest, filesIn } from '../support/evidence.ts';

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const WIDTH = 160;
const LONG = 40;
const STOCK = /(?:user|group):system:|serviceaccount:kube-system\//;

/** Hides what differs between machines and package versions. Finding ids and the hashes of snapshots stay. */
export function maskerFor(project) {
  const ledger = join(project.store, 'ledger');
  const entries = filesIn(ledger).map((file) => digest(readFileSync(join(ledger, file))));
  const entryOf = (hex) => entries.findIndex((hash) => hash.startsWith(hex)) + 1;
  return (text) =>
    text
      .replaceAll(project.dir, '<dir>')
      .replaceAll(`${process.env.USER ?? process.env.USERNAME ?? 'unknown'}@${hostname()}`, '<operator>')
      .replace(/\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, '<uuid>')
      .replace(/\b[0-9a-f]{8,64}\b/g, (hex) => (entryOf(hex) ? `<hash of entry ${entryOf(hex)}>` : hex))
      .replace(/(?<![\w.])\d+\.\d+\.\d+[\w-]*(?!\.?\w)/g, (found) =>
        found === version || found === '0.1.0' ? '<version>' : found,
      )
      .replace(/("build": ")[^"]+/g, '$1<build>')
      .replace(/("result": ")[0-9a-f]{64}/g, '$1<hash of the review>')
      .replace(/\b(review-\d{4}-(?:Q\d|\d\d))-[a-z]{6}\b(?!\.csv)/g, '$1-<id>')
      .replace(/\brow-[a-z]{12}\b/g, 'row-<id>')
      // The test's clock ticks when it is read, and how often a command reads it is no part of its answer.
      .replace(/(2027-01-06T(?:09|10):00:00)\.\d{3}Z/g, '$1.000Z');
}

/** Kubernetes' own subjects fill most of a long list, and are only counted there. */
function withoutStock(rows, textOf, note) {
  const kept = rows.filter((row) => !STOCK.test(textOf(row)));
  if (rows.length < LONG || kept.length === rows.length) return rows;
  return [...kept, note(`${rows.length - kept.length} more, of Kubernetes' own subjects`)];
}

export function shortCsv(text) {
  const [header, ...rows] = text.split(/(?<=\n)/);
  const lines = withoutStock(rows, String, (words) => `(${words})\n`);
  return [header, ...lines].join('');
}

const subjectOf = (row) => row?.subject ?? row?.locations?.[0]?.logicalLocations?.[0]?.fullyQualifiedName ?? '';

function layOut(value, indent) {
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const inner = `${indent}  `;
  const isList = Array.isArray(value);
  const parts = isList
    ? withoutStock(value, subjectOf, String).map((each) => layOut(each, inner))
    : Object.keys(value)
        .sort()
        .map((key) => `${JSON.stringify(key)}: ${layOut(value[key], inner)}`);
  const [open, close] = isList ? '[]' : '{}';
  const line = parts.join(', ');
  // What is masked later may differ in length, and must not move the line breaks.
  const fits = line.length <= WIDTH && !/\n|rbac-ledger-\w{6}\/|"(by|startedBy|tool|version)"/.test(line);
  return fits ? `${open}${line}${close}` : `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
}

/** JSON with sorted keys, in which a small object takes one line. */
export const shortJson = (value) => `${layOut(value, '')}\n`;
