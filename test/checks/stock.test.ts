import { expect, test } from 'vitest';
import { findingsOf, freshObjects } from '../support/judged.ts';
import { allow, bind, clusterRole, deployment } from '../support/manifests.ts';

const COLLECTOR = 'system:controller:generic-garbage-collector';
const named = (objects, kind, name) => objects.find((each) => each.kind === kind && each.metadata.name === name);

/** The open findings of a fresh cluster after an edit, which may return further objects. */
async function openAfter(edit, parts = {}) {
  const objects = freshObjects();
  const more = edit(objects);
  const findings = await findingsOf([...objects, ...(Array.isArray(more) ? more : [])], { parts });
  return findings.filter(({ accepted }) => !accepted).map(({ check, subject }) => `${check} ${subject}`);
}

test('a fresh cluster has stock findings only, the anonymous bindings among them', async () => {
  const findings = await findingsOf(freshObjects());
  expect(findings.filter(({ accepted }) => accepted !== 'stock')).toEqual([]);
  expect(findings).toContainEqual(
    expect.objectContaining({ check: 'anonymous-access', subject: 'group:system:unauthenticated' }),
  );
});

test('a default binding under another name is still stock', async () => {
  expect(
    await openAfter((all) =>
      Object.assign(named(all, 'ClusterRoleBinding', 'cluster-admin').metadata, { name: 'renamed' }),
    ),
  ).toEqual([]);
});

test('an extra subject on a default binding is open', async () => {
  const open = await openAfter((all) =>
    named(all, 'ClusterRoleBinding', 'cluster-admin').subjects.push({ kind: 'User', name: 'eve' }),
  );
  expect(open).toEqual(['cluster-admin user:eve']);
});

test('a default role that gained a risk is open for that risk alone', async () => {
  const open = await openAfter((all) =>
    named(all, 'ClusterRole', 'system:kube-scheduler').rules.push(allow('list', 'core', 'secrets')),
  );
  expect(open).toEqual(['secrets-read user:system:kube-scheduler']);
});

test('a widened discovery role is open, for anonymous callers and for everyone', async () => {
  const open = await openAfter((all) =>
    named(all, 'ClusterRole', 'system:public-info-viewer').rules.push(allow('list', 'core', 'nodes')),
  );
  expect(open).toEqual(['anonymous-access group:system:unauthenticated', 'everyone-access group:system:authenticated']);
});

test('a look-alike with the prefix and the label of the defaults is open', async () => {
  const marks = { labels: { 'kubernetes.io/bootstrapping': 'rbac-defaults' } };
  const role = clusterRole('system:controller:node-sweeper', allow('get', 'core', 'secrets'));
  const open = await openAfter(() => [
    { ...role, metadata: { ...role.metadata, ...marks } },
    bind('serviceaccount:kube-system/node-sweeper', role.metadata.name, undefined, {
      name: role.metadata.name,
      ...marks,
    }),
  ]);
  expect(open).toEqual(['secrets-read serviceaccount:kube-system/node-sweeper']);
});

test('a default subject with another default role, or in another scope, is open', async () => {
  expect(await openAfter(() => [bind('user:system:kube-proxy', 'cluster-admin')])).toEqual([
    'cluster-admin user:system:kube-proxy',
  ]);
  expect(
    await openAfter(() => [bind('serviceaccount:kube-system/generic-garbage-collector', COLLECTOR, 'shop')]),
  ).toContain('secrets-read serviceaccount:kube-system/generic-garbage-collector');
});

test("a workload that runs as a controller's account makes its findings open", async () => {
  const open = await openAfter(() => [deployment('kube-system', 'innocent', 'generic-garbage-collector')]);
  expect(open).toContain('secrets-read serviceaccount:kube-system/generic-garbage-collector');
});

test('so does an IAM mapping onto a default identity', async () => {
  const arn = 'arn:aws:iam::111122223333:role/x';
  const open = await openAfter(() => [], {
    awsAuth: [{ arn, username: 'system:kube-controller-manager', groups: [], policies: [] }],
  });
  expect(open).toEqual(
    expect.arrayContaining(['secrets-read user:system:kube-controller-manager', `secrets-read iam:${arn}`]),
  );
});
