import { expect, test } from 'vitest';
import { reportPdf } from '../../shared/report/pdf.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { exception, pagesOf, reportOn } from '../support/reports.ts';

test('no heading is left at the foot of a page, however tall the row that follows it', async () => {
  const project = newProject({ exceptions: { file: 'register.yaml' } });
  const reason = 'Needed for the migration. '.repeat(15);
  const entries = ['2026-11-01', '2026-12-20', '2027-06-01'].map((expires, at) =>
    exception(`EX-${at}`, `user-${at}`, expires, { reason }),
  );
  project.write('register.yaml', entries);
  await project
    .at('2026-11-30T09:00Z')
    .snapshot({ prod: [bind('user:ana', 'cluster-admin'), bind(['user:user-1', 'user:user-2'], 'cluster-admin')] });
  const report = await reportOn(project.at('2026-12-01T09:00Z'), '2026-11');

  // Each further case pushes the headings down the page by a row.
  for (let rows = 1; rows < 30; rows += 2) {
    const fixNow = Array(rows).fill(report.cases.fixNow[0]);
    const pages = await pagesOf(await reportPdf({ ...report, cases: { ...report.cases, fixNow } }));
    for (const heading of [
      'Expiring by 2026-12-31',
      'Expired: what they covered is open again',
      'Running past 2026-12-31',
    ])
      expect(pages.find((page) => page.includes(heading))).toMatch(new RegExp(`${heading} Id .* EX-\\d`));
  }
});

test('a name with a ligature character cannot pass for one with plain letters', async () => {
  const project = newProject();
  const admins = [bind('user:\ufb01ona', 'cluster-admin'), bind('user:fiona', 'cluster-admin')];
  await project.at('2026-11-30T09:00Z').snapshot({ prod: admins });
  const text = (await pagesOf(await reportPdf(await reportOn(project.at('2026-12-01T09:00Z'), '2026-11')))).join(' ');
  expect(text).toContain('fiona');
  expect(text).toContain('\\u{fb01}ona');
});
