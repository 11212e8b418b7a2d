import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Papa from 'papaparse';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { openStore } from '../../shared/ledger/open-store.ts';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

export const DECISION = 'Decision (keep / revoke / except)';
export const REVIEWER = 'Reviewer (your email)';
export const REVIEWED_BY = 'rita@example.com';

export const ROLES = [
  clusterRole('viewer', allow('get list', 'core', 'pods configmaps')),
  clusterRole('secret-reader', allow('get list', 'core', 'secrets')),
];
export const ANA = bind('user:ana@example.com', 'secret-reader', 'shop');
export const BEN = ['shop', 'shop-eu'].map((namespace) => bind('user:ben@example.com', 'viewer', namespace));
export const DEVS = bind('group:devs', 'viewer', 'shop');
export const CI = bind('serviceaccount:shop/ci', 'viewer', 'shop');
export const ZOE = bind('user:zoë@example.com', 'viewer', 'lab');

/** The shop team has 4 rows of 6 grants: ana 2, ben 2, devs 1 and ci 1. Nobody owns zoë's 1. */
export const FLEET = { prod: [...ROLES, ANA, ...BEN, DEVS, CI, ZOE], staging: [...ROLES, ANA] };

export const CONFIG = {
  maxAge: '30d',
  teams: [{ name: 'shop', addresses: ['shop@example.com'], namespaces: ['shop*'] }],
  identity: { roster: 'roster.csv' },
  exceptions: { file: 'exceptions.yaml' },
};

const ROSTER = `user,aliases,groups
ana@example.com,a.silva@example.com,
ben@example.com,,devs
rita@example.com,rita,
`;

export function without(objects, ...gone) {
  return objects.filter((each) => !gone.includes(each));
}

export function readCsv(path): Record<string, string>[] {
  const text = readFileSync(path, 'utf8').replace(/^\uFEFF/, '');
  return Papa.parse<Record<string, string>>(text, { header: true, skipEmptyLines: true }).data;
}

/** A project with a snapshot of 20 December, on a clock set to 5 January. */
export async function reviewProject(fleet: object = FLEET, config = {}) {
  const project = newProject({ ...CONFIG, ...config });
  project.write('roster.csv', ROSTER);
  project.write('exceptions.yaml', '');
  await project.at('2026-12-20T09:00:00Z').snapshot(fleet);
  project.at('2027-01-05T09:00:00Z');
  const out = join(project.dir, 'sheets');
  let saved = 0;

  const review = {
    ...project,
    out,
    ledger: openLedger(await openStore(project.store)),
    start: (period = '2026-Q4', ...args) => project.json('review', 'start', '--period', period, '--out', out, ...args),
    sheet: (owner = 'shop', period = '2026-Q4') => readCsv(join(out, `review-${period}-${owner}.csv`)),
    save: (rows) => project.write(`returned-${++saved}.csv`, Papa.unparse(rows)),

    /** A sheet with a decision on each row whose subject holds one of the keys. */
    filled(decisions, reviewer = REVIEWED_BY, rows?) {
      return (rows ?? review.sheet()).map((row) => {
        const key = Object.keys(decisions).find((each) => row.Subject.includes(each));
        return key === undefined ? row : { ...row, [DECISION]: decisions[key], [REVIEWER]: reviewer };
      });
    },
    import: (rows, ...args) => project.run('review', 'import', review.save(rows), ...args),
    decide: (decisions, reviewer?) => review.import(review.filled(decisions, reviewer)),

    /** Keeps every row of both sheets but those named. */
    decideAll(decisions = {}, period = '2026-Q4') {
      const rows = [...review.sheet('shop', period), ...review.sheet('unowned', period)];
      return review.import(review.filled({ ...decisions, '': 'keep' }, REVIEWED_BY, rows));
    },
    status: (...args) => project.json('review', 'status', ...args),
    row: async (name) => (await review.status()).rows.find(({ subject }) => subject.includes(name)),
  };
  return review;
}

export async function startedReview(fleet?, config?) {
  const review = await reviewProject(fleet, config);
  await review.start();
  return review;
}
