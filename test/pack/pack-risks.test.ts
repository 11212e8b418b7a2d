import { expect, test } from 'vitest';
import { indexCluster } from '../../shared/checks/cluster.ts';
import { evaluateChecks } from '../../shared/checks/run-checks.ts';
import { defaultConfig } from '../../shared/config/config.ts';
import { loadPolicy } from '../../shared/config/load-policy.ts';
import { checkSettings } from '../../shared/governance/policy.ts';
import { track } from '../../shared/governance/tracking.ts';
import { openTriage } from '../../shared/governance/triage.ts';
import { risksByGrant } from '../../shared/pack/risks.ts';
import { buildAccess } from '../../shared/rbac/grants.ts';
import { allow } from '../support/manifests.ts';

test('every way to read secrets is listed, with the approval of whatever stands in for it', async () => {
  const now = new Date('2026-11-14T09:00:00Z');
  const register = [
    'id,cluster,subject,namespace,checks,owner,approver,approved,expires,reason',
    ...[
      'A,prod,user:local,shop,namespace-admin',
      'B,prod,user:admin,,cluster-admin',
      'C,prod,user:partly,,secrets-read',
    ].map((start) => `${start},o@example.com,a@example.com,2026-11-01,2026-12-01,Needed`),
  ].join('\n');
  const config = defaultConfig();
  config.exceptions.file = 'register.csv';
  const policy = await loadPolicy({ config, read: async (name) => ({ name, text: register }), previous: null, now });
  const binding = (subject, role, namespace = null) => ({
    name: subject + role,
    namespace,
    role: `ClusterRole/${role}`,
    subjects: [subject],
  });
  const entry = (name, groups, policies) => ({ arn: `arn:aws:iam::1:role/${name}`, username: name, groups, policies });
  const snapshot = {
    rbac: {
      roles: [
        { name: 'all', namespace: null, rules: [allow('*', '*', '*')] },
        { name: 'watcher', namespace: null, rules: [allow('watch', 'core', 'secrets')] },
        { name: 'elsewhere', namespace: null, rules: [allow('get', 'example.com', 'secrets')] },
      ],
      bindings: [
        binding('user:local', 'all', 'shop'),
        binding('user:admin', 'all'),
        binding('user:admin', 'watcher', 'shop'),
        binding('user:partly', 'all'),
        binding('user:harmless', 'elsewhere'),
      ],
    },
    accessEntries: {
      mode: 'API',
      entries: [
        entry('master', ['system:masters'], []),
        entry('unknown', [], [{ arn: 'policy/NewPolicy', namespaces: null }]),
      ],
    },
  };
  const named = { id: 'prod', name: 'prod', formerNames: [] };
  const cluster = indexCluster(
    snapshot,
    buildAccess(snapshot),
    checkSettings(policy.checks, named, () => false),
  );
  const seen = { at: now.toISOString(), recorded: now.toISOString() };
  const findings = openTriage(policy).apply(
    named,
    track([], evaluateChecks(cluster).findings, seen, () => 'resolved'),
    '2026-11-14',
  );

  const readers = [...risksByGrant(cluster, findings)].flatMap(([{ subject, namespace }, risks]) =>
    risks
      .filter(({ check }) => check === 'secrets-read')
      .map(
        ({ approval, uncertain }) => `${subject} ${namespace}: ${approval.id ?? approval.kind}${uncertain ? '?' : ''}`,
      ),
  );
  expect(readers.sort()).toEqual([
    'iam:arn:aws:iam::1:role/master null: none',
    'iam:arn:aws:iam::1:role/unknown null: none?',
    'user:admin null: B',
    'user:admin shop: B',
    'user:local shop: A',
    'user:partly null: none',
  ]);
});
