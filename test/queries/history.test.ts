import { afterAll, describe, expect, test } from 'vitest';
import { tellStory } from '../support/audit-story.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

const { project } = await tellStory();
afterAll(() => project.remove());

const eventsOf = async (of, ...args) =>
  (await of.json('history', ...args)).events.map(({ seenAt, change }) => `${seenAt.slice(5, 13)} ${change}`);

describe('history', () => {
  test('lists the runs with trigger, coverage and counts', async () => {
    const { runs } = await project.json('history');
    expect(runs.map(({ read }) => read)).toEqual([4, 4, 4, 3, 3, 1, 1, 4, 4, 4, 4, 4, 4]);
    expect(runs[2]).toMatchObject({
      run: 3,
      trigger: 'manual',
      counts: { added: 1, removed: 0, changed: 0, kept: 10 },
    });
    const { out } = await project.run('history', '--cluster', 'prod-us', '--since', '2026-11-13', '--at', '2026-11-13');
    expect(out.split('\n').slice(1, 3)).toEqual([
      expect.stringMatching(/^4 .* 0 of 1 +- +- +- +- +UNREADABLE: prod-us$/),
      '',
    ]);
  });

  test('says when a grant appeared, changed and went, and who made it', async () => {
    expect((await project.json('history', 'temp@example.com')).events).toMatchObject([
      {
        change: 'added',
        cluster: 'prod-eu',
        role: 'ClusterRole/reader',
        namespace: 'shop',
        managers: ['kubectl-create'],
        run: 3,
      },
      {
        change: 'removed',
        seenAt: expect.stringContaining('11-16T09'),
        previousAt: expect.stringContaining('11-15T09'),
      },
    ]);
    expect(await eventsOf(project, 'user:intruder')).toEqual(['11-14T15 added', '11-14T18 removed']);
    expect(await eventsOf(project, 'user:temp@example.com', '--at', '2026-11-15')).toEqual(['11-12T09 added']);
    expect((await project.run('history', 'user:help@example.com')).out).toMatch(
      /baseline.*\n.*changed.*gained get on secrets/,
    );
    expect((await project.run('history', 'user:ana@example.com')).out).toContain('group:sre');
  });

  test('counts nothing as removed during an outage', async () => {
    expect(await eventsOf(project, 'user:us@example.com')).toEqual(['11-10T09 baseline']);
  });

  test('puts a late import in its place, and follows a cluster to its retirement', async () => {
    const own = newProject();
    const [base, ana] = [bind('user:bo', 'view'), bind('user:ana', 'edit')];
    await own.at('2026-11-01T09:00:00Z').snapshot({ prod: [base], other: [base] });
    await own.at('2026-11-09T09:00:00Z').snapshot({ prod: [base] });
    await own.snapshot({ prod: [base, ana] }, '--taken-at', '2026-11-05T09:00:00Z');
    await own.at('2026-11-10T09:00:00Z').run('cluster', 'retire', 'prod');
    expect(await eventsOf(own, 'user:ana')).toEqual(['11-05T09 added', '11-09T09 removed']);
    const holders = async (...args) => (await own.json('findings', ...args)).findings.map(({ subject }) => subject);
    expect(await holders('--at', '2026-11-05')).toContain('user:ana');
    expect(await holders('--state', '*')).not.toContain('user:ana');
    expect(await eventsOf(own, 'user:bo', '--cluster', 'prod')).toEqual(['11-01T09 baseline', '11-10T09 retired']);
    expect((await own.json('history')).others).toMatchObject([{ seq: 4, kind: 'retire' }]);
  });
});

test('a dump that is imported later brings no later run into the past, and hides no change of that time', async () => {
  const own = newProject();
  const [base, ana, eve] = [bind('user:bo', 'view'), bind('user:ana', 'edit'), bind('user:eve', 'edit')];
  await own.at('2026-11-01T09:00:00Z').snapshot({ prod: [base] });
  await own.at('2026-11-05T09:00:00Z').snapshot({ prod: [base, ana] });
  await own.at('2026-11-08T09:00:00Z').snapshot({ prod: [base, ana, eve] });
  await own.at('2026-11-09T09:00:00Z').snapshot({ edge: [base] }, '--taken-at', '2026-11-04T09:00:00Z');
  await own.snapshot({ prod: [base, eve] }, '--taken-at', '2026-11-03T09:00:00Z');

  expect((await own.json('diff', '--at', '2026-11-05')).clusters).toMatchObject([
    { cluster: 'edge', status: 'baseline' },
    { cluster: 'prod', status: 'compared', grants: [{ change: 'added', subject: 'user:ana' }] },
  ]);
  expect((await own.json('history', '--at', '2026-11-05')).runs.map(({ run }) => run)).toEqual([1, 2, 4, 5]);
});

test('history does not say that nothing changed of a misspelt subject, or of a time that has not come', async () => {
  expect((await project.run('history', 'user:tmep', '--since', '2026-11-11')).out).toContain('No binding on record');
  expect((await project.run('history', 'user:intruder', '--since', '2026-11-15', '--at', '2026-11-14')).code).toBe(2);
});

describe.each([
  ['who-can get secrets'],
  ['can-i get secrets --as bo@example.com --cluster prod-eu'],
  ['explain group:sre'],
  ['findings'],
  ['exceptions'],
  ['diff'],
  ['guardrails'],
  ['cluster list'],
  ['history'],
  ['history group:sre'],
])('%s --at', (command) => {
  const args = command.split(' ');

  test('gives the age of the snapshot that answered', async () => {
    const { coverage } = await project.json(...args, '--at', '2026-11-12T21:30:00Z');
    const { takenAt, ageSeconds } = coverage.find(({ cluster }) => cluster === 'prod-eu');
    expect([takenAt.slice(0, 16), Math.round(ageSeconds / 60)]).toEqual(['2026-11-12T09:00', 750]);
    const { out, err } = await project.run(...args, '--at', '2026-11-12T21:30:00Z');
    expect(out + err).toContain('12 hours old');
  });

  test('refuses a date before the first snapshot', async () => {
    const refusal = { code: 2, out: '', err: expect.stringContaining('before the first snapshot') };
    expect(await project.run(...args, '--at', '2026-11-09')).toMatchObject(refusal);
  });
});

test.each([
  ['2026-11-14', 'bo'],
  ['2026-11-17', 'cy'],
])('--at %s has the group members of that day', async (day, name) => {
  const members = ['user:ana@example.com', `user:${name}@example.com`];
  const { subjects } = await project.json('who-can', 'get', 'secrets', '--at', day);
  expect(subjects.find(({ subject }) => subject === 'group:sre').members).toEqual(members);
  expect((await project.json('explain', 'group:sre', '--at', day)).clusters[0].members).toEqual(members);
});
