import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import pMap from 'p-map';
import { version } from '../../package.json';
import { errorMessage, InputError } from '../input/errors.ts';
import { directoryStore } from '../ledger/directory-store.ts';
import { openLedger } from '../ledger/ledger.ts';
import { type Problem, problemWith } from '../ledger/problem.ts';
import { StoreError } from '../ledger/store.ts';
import { type Verification, type VerifyOptions, verify } from '../ledger/verify.ts';
import { compareText, sortedSet } from '../rbac/collections.ts';
import { buildId } from './build-id.ts';
import { derivedFiles, type Listener } from './derived.ts';
import type { PackFile } from './file.ts';
import { keysIn, scopeSchema, trackingStore } from './pack.ts';
import { EVIDENCE, isLitter, parseSums, SCOPE, SUMS } from './page/layout.ts';
import type { PackRequest } from './scope.ts';

type Scope = PackRequest & { tool: string; build?: string };

export interface PackVerification extends Verification {
  /** What the pack says that it was made for. */
  pack: Scope | null;
  /** How many derived files were made again from the evidence and came out the same. */
  derived: number;
  /** The time that it turned out to cover, and how many gaps its statement lists. */
  covers: { title: string; end: string; gaps: number } | null;
}

type Digests = Map<string, string>;

async function hashContent(content: PackFile['content']): Promise<string> {
  const digest = createHash('sha256');
  for await (const chunk of content) digest.update(chunk);
  return digest.digest('hex');
}

/** A link or a device has no digest, so it matches nothing. */
async function digestsIn(folder: string): Promise<Digests> {
  const found = await readdir(folder, { recursive: true, withFileTypes: true });
  const pairs = await pMap(
    found.filter((each) => !each.isDirectory() && !isLitter(each.name)),
    async (each): Promise<[string, string]> => {
      const path = join(each.parentPath, each.name);
      return [
        relative(folder, path).split(sep).join('/'),
        each.isFile() ? await hashContent(createReadStream(path)) : '',
      ];
    },
    { concurrency: 8 },
  );
  return new Map(pairs);
}

/** An expected digest of null only asks that the file be there. */
function differences(actual: Digests, expected: Map<string, string | null>, source: string): Problem[] {
  const extra = [...actual.keys()].filter((path) => path !== SUMS && !expected.has(path));
  return [
    ...[...expected].flatMap(([path, digest]) => {
      if (!actual.has(path)) return problemWith(path, 'missing', 'is missing');
      const same = digest === null || actual.get(path) === digest;
      return same ? [] : problemWith(path, 'edited', `was edited: it does not match ${source}`);
    }),
    ...extra.map((path) => problemWith(path, 'unexpected', `was added: it is not in ${source}`)),
  ];
}

async function sumProblems(folder: string, actual: Digests): Promise<Problem[]> {
  if (!actual.get(SUMS)) return [problemWith(SUMS, 'missing', 'is missing')];
  const text = await readFile(join(folder, SUMS), 'utf8');
  const sums = parseSums(text);
  const stray = sums.size !== text.trimEnd().split('\n').length || !/\S\r?\n$/.test(text);
  const own = stray ? [problemWith(SUMS, 'edited', 'has a line that is repeated, or is no checksum')] : [];
  return [...own, ...differences(actual, sums, SUMS)];
}

function readScope(folder: string): Promise<Scope | null> {
  return readFile(join(folder, SCOPE), 'utf8')
    .then((text) => scopeSchema.parse(JSON.parse(text)))
    .catch(() => null);
}

/**
 * Another build may word or lay out a file differently, or read other evidence for it, so a difference then proves
 * nothing either way. Each file that did not come out the same is named, and none is called edited.
 */
function unprovenFiles(
  actual: Digests,
  expected: Map<string, string | null>,
  { tool, build }: Scope,
  thisBuild: string,
): Problem[] {
  const maker = `rbac-ledger ${tool}${build ? ` (build ${build})` : ''}`;
  const why = `the pack says that ${maker} made it, and this is ${version} (build ${thisBuild}). Verify it with that version`;
  const isCovered = (path: string): boolean => [SUMS, SCOPE].includes(path) || path.startsWith(`${EVIDENCE}/`);
  const files = sortedSet([...actual.keys(), ...expected.keys()]).filter(
    (path) => !isCovered(path) && expected.get(path) !== actual.get(path),
  );
  return (files.length > 0 ? files : [SCOPE]).map((file) =>
    problemWith(file, 'unproven', `${actual.has(file) ? `is covered only by ${SUMS}` : 'is not in this pack'}: ${why}`),
  );
}

/** Makes the pack again from its own evidence, which shows both what must be there and what each derived file says. */
async function remake(
  folder: string,
  scope: Scope,
  actual: Digests,
): Promise<Pick<PackVerification, 'problems' | 'derived' | 'covers'>> {
  const extract = await trackingStore(directoryStore(join(folder, EVIDENCE)));
  const expected = new Map<string, string | null>([[SCOPE, null]]);
  let failure: Problem | undefined;
  let covers: PackVerification['covers'] = null;
  const onFacts: Listener = ({ summary: { title, days }, gaps }) => {
    covers = { title, end: days.at(-1)?.end ?? '', gaps: gaps.length };
  };
  try {
    for await (const { path, content } of derivedFiles(openLedger(extract), scope, onFacts)) {
      expected.set(path, await hashContent(content));
    }
  } catch (error) {
    if (!(error instanceof StoreError || error instanceof InputError)) throw error;
    failure = {
      file: SCOPE,
      problem: 'edited',
      message: `The evidence does not bear out ${SCOPE}: ${errorMessage(error)}`,
    };
  }
  const derived = [...expected].filter(([path, digest]) => actual.get(path) === digest).length;
  for (const key of await keysIn(extract)) expected.set(`${EVIDENCE}/${key}`, null);
  const problems = differences(actual, expected, 'what the evidence gives');
  const thisBuild = await buildId();
  if ((scope.build !== thisBuild || scope.tool !== version) && (failure || problems.length > 0))
    return { problems: unprovenFiles(actual, expected, scope, thisBuild), derived, covers };
  if (!failure) return { problems, derived, covers };
  const lost = problems.filter(({ problem }) => problem === 'missing');
  return { problems: lost.length > 0 ? lost : [failure], derived, covers };
}

/** Checks a pack by itself: its checksums, its evidence against its ledger, and all else against its evidence. */
export async function verifyPack(folder: string, options: VerifyOptions = {}): Promise<PackVerification> {
  const actual = await digestsIn(folder);
  const ledger = await verify(directoryStore(join(folder, EVIDENCE)), { ...options, partial: true });
  const stored = [
    ...ledger.problems,
    ...ledger.uncovered.map((key) => problemWith(key, 'unexpected', 'is listed by no entry of the ledger')),
  ].map((each) => ({
    ...each,
    file: `${EVIDENCE}/${each.file}`,
    message: each.message.replace(`${each.file} `, `${EVIDENCE}/$&`),
  }));
  const found = [...stored, ...(await sumProblems(folder, actual))];

  const pack = await readScope(folder);
  if (!pack) found.push(problemWith(SCOPE, actual.has(SCOPE) ? 'edited' : 'missing', 'is missing or cannot be read'));
  const remade =
    pack && stored.length === 0 ? await remake(folder, pack, actual) : { problems: [], derived: 0, covers: null };
  // A file may fail several checks. The earliest of them names the cause most exactly.
  const problems = [...new Map([...found, ...remade.problems].reverse().map((each) => [each.file, each])).values()];
  problems.sort((a, b) => compareText(a.file, b.file));
  return { ...ledger, ...remade, ok: problems.length === 0, problems, uncovered: [], pack };
}
