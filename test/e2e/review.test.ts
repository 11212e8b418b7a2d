import Papa from 'papaparse';
import PostalMime from 'postal-mime';
import { expect, onTestFinished, test } from 'vitest';
import { DECISION, REVIEWER } from '../review/support.ts';
import { bind, namespace } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { startKubernetes } from '../support/servers/kubernetes.ts';
import { startMailpit } from '../support/servers/mailpit.ts';

test('a review of a real cluster, from the mailed sheets to a proven revocation and a sign-off', async () => {
  const server = await startKubernetes();
  onTestFinished(server.stop);
  const mailpit = await startMailpit();
  onTestFinished(mailpit.stop);
  const project = newProject({
    teams: [{ name: 'shop', addresses: 'shop@example.com', namespaces: 'shop' }],
    mail: {
      from: 'audit@example.com',
      compliance: 'grc@example.com',
      smtp: { host: '127.0.0.1', port: mailpit.smtpPort, tls: 'none' },
    },
  });
  const snapshot = () => project.json('snapshot', '--kubeconfig', server.kubeconfig);
  const start = () => project.json('review', 'start', '--period', '2026-Q4', '--out', project.dir, '--send');
  await server.create([
    namespace('shop'),
    bind('user:ana', 'edit', 'shop', { name: 'ana' }),
    bind('group:sre', 'view'),
  ]);
  await snapshot();

  const started = await start();
  await start();
  const mails = await Promise.all((await mailpit.messages()).map((raw) => PostalMime.parse(raw)));
  const sheets = Object.fromEntries(
    mails.map(({ to, attachments }) => {
      const texts = attachments.map(({ content }) => new TextDecoder().decode(content as ArrayBuffer));
      const rows = texts.flatMap((text) => Papa.parse<Record<string, string>>(text.trim(), { header: true }).data);
      return [to[0].address, rows];
    }),
  );
  expect(started).toMatchObject({ rows: 2, defaults: started.grants - 2 });
  expect(mails).toHaveLength(2);
  expect(sheets).toMatchObject({
    'shop@example.com': [{ Subject: 'user:ana' }],
    'grc@example.com': [{ Subject: 'group:sre' }],
  });

  const returned = Object.entries(sheets).map(([address, [row]]) => {
    const decision = row.Subject === 'user:ana' ? 'Remove' : 'OK';
    return project.write(`${address}.csv`, Papa.unparse([{ ...row, [DECISION]: decision, [REVIEWER]: address }]));
  });
  expect((await project.run('review', 'import', ...returned)).code).toBe(0);
  await snapshot();
  expect((await project.json('review', 'status')).totals['to-remove'].rows).toBe(1);

  await server.kubectl(['delete', 'rolebinding', 'ana', '-n', 'shop']);
  await snapshot();
  expect(
    (await server.request('GET', '/api/v1/namespaces/shop/pods', undefined, { token: server.tokens.ana })).status,
  ).toBe(403);
  const { statement } = await project.json('review', 'sign-off', '--by', 'ciso@example.com');
  expect(statement).toContain('1 kept, 1 revoked and proven gone, 0 revoked but not proven gone');
  expect((await project.json('verify')).ok).toBe(true);
});
