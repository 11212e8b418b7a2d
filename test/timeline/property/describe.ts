import { toSecond } from './calendar.ts';

function describeGrant({ subject, role, namespace, expires }) {
  return `${subject} ${role}${namespace ? ` in ${namespace}` : ''}${expires ? ` until ${toSecond(expires)}` : ''}`;
}

function policyLines({ timeZone, maxAgeDays, roster, register }) {
  return [
    `config: ${timeZone}, maxAge ${maxAgeDays}d`,
    ...roster.map(
      ({ user, aliases, groups, left }) => `roster: ${user} aliases [${aliases}] in [${groups}] left ${left}`,
    ),
    ...register.map(
      ({ id, subject, checks, cluster, namespace, approved, expires }) =>
        `register: ${id} ${subject} ${checks} on ${cluster}/${namespace ?? 'cluster-wide'}, ${approved} to ${expires}`,
    ),
  ];
}

/** Each step with its dumps in full, and the lines of the policy that it adds or drops. */
export function describeHistory({ steps, askedAt }) {
  const lines = [];
  let before = [];
  for (const { at, kind, cluster, to, period, policy, dumps, broken } of steps) {
    lines.push([toSecond(at), kind, cluster, to, period].filter(Boolean).join(' '));
    if (!policy) continue;
    const after = policyLines(policy);
    lines.push(
      ...before.filter((line) => !after.includes(line)).map((line) => `    - ${line}`),
      ...after.filter((line) => !before.includes(line)).map((line) => `    + ${line}`),
      ...broken.map((name) => `    ${name}: a broken file`),
    );
    before = after;
    for (const dump of dumps) {
      const taken = dump.takenAt === at ? '' : `, taken ${toSecond(dump.takenAt)}`;
      lines.push(`    ${dump.cluster} (${dump.file}${taken}): ${dump.grants.map(describeGrant).join('; ')}`);
    }
  }
  return [...lines, `${toSecond(askedAt)} the questions are asked`].join('\n');
}
