import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateEmailIdentityCommand, SESv2Client } from '@aws-sdk/client-sesv2';
import PostalMime from 'postal-mime';
import { expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../support/browser.ts';
import { runProgram } from '../support/bundle.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { exception, pagesOf } from '../support/reports.ts';
import { startMailpit } from '../support/servers/mailpit.ts';
import { startMoto } from '../support/servers/moto.ts';

const TEAM = '平台组';

/** A closed month, and a way to send its report with a copy of the bundle that is outside the repository. */
async function monthToSend(mail, env) {
  const project = newProject({
    mail: { from: 'ledger@example.com', compliance: 'audit@example.com', ...mail },
    teams: [{ name: TEAM, addresses: 'platform@example.com', clusters: '*' }],
    exceptions: { file: 'register.yaml' },
  });
  const terms = { owner: TEAM, approved: '2025-11-01', reason: '紧急维护' };
  project.write('register.yaml', [exception('EX-1', '张伟', '2025-12-20', terms)]);
  await project.at('2025-11-30T09:00Z').snapshot({ prod: [bind('user:张伟', 'cluster-admin')] });
  cpSync('dist', join(project.dir, 'app'), { recursive: true });
  project.write('app/package.json', '{"type":"module"}');
  const args = [
    '--no-experimental-require-module',
    'app/rbac-ledger.js',
    'report',
    '--period',
    '2025-11',
    '--store',
    project.store,
    '--send',
  ];
  const send = () => runProgram(process.execPath, args, { cwd: project.dir, env });
  return { project, send };
}

async function expectReportMail(raw, project) {
  const mails = await Promise.all(raw.map((each) => PostalMime.parse(each)));
  const to = Object.fromEntries(mails.map((mail) => [mail.to[0].address, mail]));
  expect(mails).toHaveLength(2);
  expect(to['platform@example.com'].subject).toContain(TEAM);

  const { text, html, attachments } = to['audit@example.com'];
  for (const body of [text, html]) expect(body).toMatch(/EX-1: user:张伟.*平台组/s);
  expect(attachments).toMatchObject([{ filename: '2025-11.pdf', mimeType: 'application/pdf' }]);
  expect(Buffer.from(attachments[0].content).equals(readFileSync(join(project.dir, 'reports/2025-11.pdf')))).toBe(true);
  expect((await pagesOf(attachments[0].content)).join('').replaceAll(' ', '')).toMatch(/张伟.*紧急维护/);
  expect(await project.json('verify', '--head', /--head (\w{64})/.exec(text)[1])).toMatchObject({ ok: true });
}

test('the bundle sends a report through a real SMTP server, once', async () => {
  const mailpit = await startMailpit();
  onTestFinished(mailpit.stop);
  const smtp = { host: '127.0.0.1', port: mailpit.smtpPort, user: 'ledger' };
  const { project, send } = await monthToSend({ smtp }, { RBAC_LEDGER_SMTP_PASSWORD: 'testing' });
  await send();
  await send();
  await expectReportMail(await mailpit.messages(), project);
  expect(readFileSync(join(project.dir, 'app/fonts/OFL.txt'), 'utf8')).toContain('SIL OPEN FONT LICENSE');
});

test('the bundle sends a report through SES, after failing while the sender is unverified', async () => {
  const moto = await startMoto();
  onTestFinished(moto.stop);
  const { project, send } = await monthToSend({}, moto.env);
  expect(await send()).toMatchObject({ code: 2, err: expect.stringContaining('was not sent to audit@example.com') });
  await new SESv2Client(moto.clientConfig).send(new CreateEmailIdentityCommand({ EmailIdentity: 'example.com' }));
  await send();
  await send();
  const data = await (await fetch(`${moto.endpoint}/moto-api/data.json`)).json();
  await expectReportMail(
    data.ses.RawMessage.map(({ raw_data }) => raw_data),
    project,
  );
});

test("the demo's mail to compliance fits the screen of a phone", async () => {
  const project = newProject().at('2027-01-04T09:00Z');
  await project.run('demo', '--out', join(project.dir, 'demo'));
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 390, height: 844 } });
  for (const period of ['2026-12', '2026-q4']) {
    const mail = await PostalMime.parse(readFileSync(join(project.dir, `demo/reports/${period}-compliance.eml`)));
    await page.setContent(mail.html);
    const size = await page.evaluate('[document.documentElement.scrollWidth, document.documentElement.scrollHeight]');
    expect(size).toEqual([390, 844]);
  }
});
