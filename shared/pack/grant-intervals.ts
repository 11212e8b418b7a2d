import { isDeepStrictEqual } from 'node:util';
import { asTemporary } from '../guardrails/temporary.ts';
import { toDay } from '../input/dates.ts';
import { describeBinding } from '../queries/finding-record.ts';
import { maxText, memo, remembered } from '../rbac/collections.ts';
import { describeRules } from '../rbac/describe.ts';
import { type Grant, grantKey, type Via } from '../rbac/grants.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { GrantInterval, LastInterval, Risk } from './page/data.ts';
import { type Packed, type Packer, unpackRows } from './page/packed.ts';
import { isUnapproved, worstApproval } from './page/select.ts';
import type { PackScope } from './scope.ts';

export function describeBindings(via: Via[]): string {
  return via.map(describeBinding).join('; ');
}

const DESCRIBED_FIELDS = ['claim', 'bindings', 'managers', 'created', 'allows'] as const;
type GrantDescription = Pick<GrantInterval, (typeof DESCRIBED_FIELDS)[number]>;

function describeGrant({ via, bindings, rules, doubt }: Grant, described: WeakMap<Rule[], string>): GrantDescription {
  const withoutRules = doubt === 'missing' ? 'nothing: the role does not exist' : 'not known';
  const approvers = bindings.flatMap((binding) => asTemporary(binding)?.approver ?? []);
  return {
    claim:
      approvers.length > 0 ? `Its binding says that ${approvers.join(', ')} approved it. Nothing proves that.` : null,
    bindings: describeBindings(via),
    managers: [...new Set(bindings.flatMap(({ manager }) => manager ?? []))].join(', '),
    created: bindings.flatMap(({ created }) => created ?? []).sort()[0] ?? null,
    allows: doubt ? withoutRules : memo(described, rules, () => describeRules(rules)),
  };
}

/** Most risks share their approval's object, which saves comparing it field by field. */
function sameRisks(these: Risk[], those: Risk[]): boolean {
  const same = (a: Risk, b?: Risk): boolean =>
    (a.check === b?.check && a.approval === b.approval && a.names === b.names && a.uncertain === b.uncertain) ||
    isDeepStrictEqual(a, b);
  return these.length === those.length && these.every((risk, at) => same(risk, those[at]));
}

/** From `from` on, these are a cluster's grants. `seen` is for those that are new, and `after` for any that changed too. */
export interface GrantsInForce extends Pick<GrantInterval, 'from' | 'seen' | 'after'> {
  grants: Grant[];
  risks: Map<Grant, Risk[]>;
}

export interface GrantIntervals {
  advance(next: GrantsInForce): void;
  finish(retiredAt: string | null): void;
}

/** Turns one cluster's successive grants into intervals, each added to the table when it ends. */
export function grantIntervals(cluster: string, table: Packer<GrantInterval>): GrantIntervals {
  const described = new WeakMap<Rule[], string>();
  let open = new Map<string, { interval: GrantInterval; facts: GrantDescription; grant: Grant }>();
  let holdings = 0;
  function close(until: string | null, end: GrantInterval['end']): void {
    for (const { interval } of open.values()) table.add({ ...interval, until, end });
  }
  function advance({ from, seen, after, grants, risks: risksOf }: GrantsInForce): void {
    const next: typeof open = new Map();
    for (const grant of grants) {
      const key = grantKey(grant);
      const was = open.get(key);
      open.delete(key);
      const facts = was?.grant === grant ? was.facts : describeGrant(grant, described);
      const risks = risksOf.get(grant) ?? [];
      if (
        was &&
        DESCRIBED_FIELDS.every((fact) => facts[fact] === was.facts[fact]) &&
        sameRisks(risks, was.interval.risks)
      ) {
        next.set(key, was.grant === grant ? was : { grant, facts: was.facts, interval: was.interval });
        continue;
      }
      if (was) table.add({ ...was.interval, until: from, end: 'changed' });
      const { subject, role, namespace } = grant;
      const holding = was ? { holding: was.interval.holding, seen: was.interval.seen } : { holding: holdings++, seen };
      const time = { after, from, until: null, end: null };
      const interval = { cluster, subject, role, namespace, ...holding, ...facts, risks, ...time };
      next.set(key, { grant, facts, interval });
    }
    close(from, 'removed');
    open = next;
  }
  return { advance, finish: (retiredAt) => close(retiredAt, retiredAt ? 'retired' : null) };
}

/** The last interval of each holding. An approval that is recorded later on the same day counts for that day. */
export function* lastIntervals(table: Packed<GrantInterval>, { start, zone }: PackScope): Generator<LastInterval> {
  const day = remembered((instant: string) => toDay(maxText(instant, start), zone));
  const unapprovedOn = new Map<string, string>();
  for (const row of unpackRows(table)) {
    const key = `${row.holding} ${row.cluster}`;
    const isApproved = !isUnapproved(worstApproval(row.risks));
    if (row.end !== 'changed')
      yield isApproved && unapprovedOn.has(key) ? { ...row, unapprovedOn: unapprovedOn.get(key) } : row;
    else if (!isApproved && day(row.from) < day(row.until ?? '')) memo(unapprovedOn, key, () => day(row.from));
  }
}
