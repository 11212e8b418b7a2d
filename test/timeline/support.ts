import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import PostalMime from 'postal-mime';
import { filesIn, readCsv } from '../support/evidence.ts';
import { allow, bind, clusterRole, namespace } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

/** A cluster with nothing to fix. */
export const QUIET = [
  namespace('shop'),
  clusterRole('pod-reader', allow('get list', 'core', 'pods')),
  bind('group:sre', 'pod-reader'),
];

export const admin = (subject) => bind(subject, 'cluster-admin');
export const withAdmins = (...subjects) => [...QUIET, ...subjects.map(admin)];

/** Clusters that are read about monthly, so that a few snapshots cover a period. */
export const CONFIG = {
  maxAge: '35d',
  identity: { roster: 'roster.csv' },
  exceptions: { file: 'exceptions.yaml' },
  mail: { from: 'ledger@example.com', compliance: ['audit@example.com'] },
};

export const dayOf = (instant) => instant.slice(0, 10);
export const subjectsOf = (rows) => rows.map(({ subject }) => subject);

/** A project with a roster and a register. Days are written `MM-DD`, and are in 2026. */
export function newFleet(config = {}) {
  const project = newProject({ ...CONFIG, ...config });
  const fleet = {
    ...project,
    on(day, time = '09:00') {
      project.at(`2026-${day}T${time}:00Z`);
      return fleet;
    },
    /** When every period of 2026 has ended. */
    afterwards() {
      project.at('2027-02-05T09:00:00Z');
      return fleet;
    },
    newFolder: () => mkdtempSync(join(project.dir, 'out-')),
    roster: (...rows) => project.write('roster.csv', ['user,aliases,groups,left', ...rows, ''].join('\n')),
    register: (...entries) => project.write('exceptions.yaml', entries),
    findings: async (...args) => (await project.json('findings', ...args)).findings,
    adminsOn: async (day) => (await project.json('who-can', 'delete', 'nodes', '--at', `2026-${day}`)).subjects,

    async pack(period) {
      const folder = fleet.newFolder();
      const { gaps } = await project.json('export', '--period', period, '--out', folder);
      return {
        folder,
        gaps,
        rows: (file) => readCsv(join(folder, file)),
        text: (file) => readFileSync(join(folder, file), 'utf8'),
      };
    },

    /** Does a `run`, and gives the text of the alerts that it wrote. */
    async alertsOfRun(clusters) {
      const out = fleet.newFolder();
      await project.json('run', ...project.from(clusters), '--allow-missing-kinds', '--out', out);
      const files = filesIn(out).filter((file) => /^alert.*\.eml$/.test(file));
      const mails = await Promise.all(files.map((file) => PostalMime.parse(readFileSync(join(out, file)))));
      // Nothing is sent, so each run also writes the alerts of the week before it again.
      return mails.flatMap(({ text }) => (text.includes('This alert is late') ? [] : text)).join('\n');
    },
  };
  fleet.roster('ciso@example.com,,,no');
  fleet.register();
  return fleet;
}
