import { allow, bind, clusterRole } from '../../support/manifests.ts';
import { newProject } from '../../support/project.ts';
import { iso, toSecond } from './calendar.ts';
import { CONSTANT_GRANTS, EXPIRING_DAYS } from './world.ts';

// Creating events is no risk, and keeps a role from being read-only.
const WRITE = allow('create', 'core', 'events');
const ROLES = [
  clusterRole('cluster-admin', allow('*', '*', '*'), { verbs: ['*'], nonResourceURLs: ['*'] }),
  clusterRole('secrets-reader', allow('get', 'core', 'secrets'), WRITE),
  clusterRole('harmless', WRITE),
  clusterRole('viewer', allow('get', 'core', 'pods')),
];
const TERMS = { owner: 'ops@example.com', approver: 'ciso@example.com' };

function toBinding({ subject, role, namespace, expires }) {
  const annotations = expires && {
    'rbac-ledger.io/expires': toSecond(expires),
    'rbac-ledger.io/owner': TERMS.owner,
    'rbac-ledger.io/approver': TERMS.approver,
  };
  return bind(subject, role, namespace, { annotations });
}

function writePolicy(project, { timeZone, maxAgeDays, roster, register }) {
  const rows = roster.map(({ user, aliases, groups, left }) =>
    [user, aliases.join(';'), groups.join(';'), left].join(),
  );
  project.write('roster.csv', ['user,aliases,groups,left', ...rows].join('\n'));
  project.write(
    'register.yaml',
    register.map((entry) => ({ ...entry, namespace: entry.namespace ?? undefined, ...TERMS, reason: 'On call' })),
  );
  project.configure({
    timeZone,
    maxAge: `${maxAgeDays}d`,
    identity: { roster: 'roster.csv' },
    exceptions: { file: 'register.yaml', expiringDays: EXPIRING_DAYS },
  });
}

/** Runs a history's steps through the command line. Returns the project, with its clock at the time of asking. */
export async function recordHistory({ clusters, steps, askedAt }) {
  const project = newProject();
  const names = Object.fromEntries(clusters.map((cluster) => [cluster, cluster]));
  const paths = {};

  async function run(expectedCode, ...args) {
    const { code, err } = await project.run(...args);
    if (code !== expectedCode) throw new Error(`${args.join(' ')} exited with ${code}: ${err}`);
  }

  function fromDump({ cluster, file, grants }) {
    const items = [...ROLES, ...[...CONSTANT_GRANTS, ...grants].map(toBinding)];
    paths[file] ??= project.write(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    return ['--from', `${names[cluster]}=${paths[file]}`];
  }

  const commands = {
    snapshot({ policy, dumps, broken, takenAt }) {
      writePolicy(project, policy);
      const fromBroken = broken.flatMap((cluster) => [
        '--from',
        `${names[cluster]}=${project.write('broken.json', '{')}`,
      ]);
      const dated = takenAt ? ['--taken-at', iso(takenAt)] : [];
      return run(broken.length > 0 ? 3 : 0, 'snapshot', ...dumps.flatMap(fromDump), ...fromBroken, ...dated);
    },
    async rename({ cluster, to }) {
      await run(0, 'cluster', 'rename', names[cluster], to);
      names[cluster] = to;
    },
    retire: ({ cluster }) => run(0, 'cluster', 'retire', names[cluster]),
    report: ({ period }) => run(0, 'report', '--period', period, '--out', `${project.dir}/early`),
  };

  for (const step of steps) {
    project.at(iso(step.at));
    await commands[step.command](step);
  }
  return project.at(iso(askedAt));
}
