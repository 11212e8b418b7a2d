import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { aws } from '../../shared/config/aws.ts';
import { burstEnd, mergeCalls, parseCall } from '../../shared/recheck/events.ts';
import { clusterCreated, guardDutyFinding, recheckEvent } from '../support/stack/events.ts';

const OWN = '111122223333';
const NOW = new Date('2026-11-12T14:00:00Z');
const settings = aws.parse({
  account: OWN,
  region: 'eu-west-1',
  alarms: 'a@example.com',
  rechecks: { followUps: ['1d'] },
});
const hear = (event) => parseCall(event, settings, 'Europe/Berlin', NOW);

const eks = (name, roleArn?) => ({ kind: 'eks', name, region: 'eu-west-1', roleArn });
const FLEET = [
  { name: 'shop', source: eks('prod') },
  { name: 'payments', source: eks('prod', 'arn:aws:iam::444455556666:role/reader') },
  { name: 'edge-1', source: { kind: 'secret', secretId: 'edge-1' } },
];
const merge = (...events) => mergeCalls(events.map(hear), FLEET, OWN);
const place = (name, account = OWN) => ({ name, account, region: 'eu-west-1' });

test('a finding picks its cluster by account, and looks back to when it was first seen', () => {
  expect(merge(guardDutyFinding(place('prod', '444455556666'), '2026-11-10T03:00:00.000Z')).request).toEqual({
    reason: 'GuardDuty found Policy:Kubernetes/AnonymousAccessGranted on prod',
    since: { time: '2026-11-10T03:00:00.000Z' },
    clusters: ['payments'],
    followUps: ['1d'],
  });
});

test('a burst is one request, from its earliest start, and a stray name holds up nothing', () => {
  const { request, strays } = merge(
    guardDutyFinding(place('prod'), '2026-11-12T13:00:00.000Z'),
    recheckEvent({ reason: 'INC-204', clusters: 'edge-*', since: '2026-11-11' }),
    recheckEvent({ reason: 'A slip', clusters: ['prdo'], since: '1y' }),
  );
  expect(request).toMatchObject({ clusters: ['edge-1', 'shop'], since: { time: '2026-11-10T23:00:00.000Z' } });
  expect(request.reason).toMatch(/GuardDuty.*INC-204$/);
  expect(strays).toEqual(['prdo']);
});

test('an event that names no cluster widens its burst to the fleet, and strays alone start nothing', () => {
  expect(merge(recheckEvent({ reason: 'All' }), guardDutyFinding(place('prod'))).request.clusters).toEqual([]);
  expect(merge(guardDutyFinding(place('unknown'))).request).toBeNull();
});

test('a new cluster is given time to come up', () => {
  const call = hear(clusterCreated(place('fresh')));
  expect(call).toMatchObject({ clusters: [`fresh.eu-west-1.${OWN}`], notBefore: '2026-11-12T14:30:00.000Z' });
});

test.each([
  [{}, 'reason'],
  [{ reason: 'x', cluster: 'prod' }, 'unknown field "cluster"'],
  [{ reason: 'x', since: 'Tuesday' }, 'not a date'],
  [{ reason: 'x', since: '2030-01-01' }, 'future'],
  [{ reason: 'x', followUps: ['1y'] }, 'at most 90d'],
])('refuses %j', (detail, words) => {
  expect(() => hear(recheckEvent(detail))).toThrow(words);
});

test('wherever a burst of up to a window starts, it is over before its recheck', async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 0, max: 2e12 }), (start) => {
      const wait = Date.parse(burstEnd(start, '3m')) - start;
      return wait > 180_000 && wait <= 360_000;
    }),
  );
});
