import { isDeepStrictEqual } from 'node:util';
import type { Policy } from '../governance/policy.ts';
import { asTemporary } from '../guardrails/temporary.ts';
import { resolveIdentities } from '../identity/identities.ts';
import { describeBinding } from '../queries/finding-record.ts';
import { describeRules } from '../rbac/describe.ts';
import { type Grant, grantKey, type Via } from '../rbac/grants.ts';
import type { Group } from '../rbac/snapshot.ts';
import { subjectName } from '../rbac/subject.ts';
import type { GrantInterval, MemberInterval, Risk } from './page/data.ts';
import type { Packer } from './page/packed.ts';

export function describeBindings(via: Via[]): string {
  return via.map(describeBinding).join('; ');
}

const FACTS = ['claim', 'bindings', 'managers', 'created', 'allows'] as const;
type Facts = Pick<GrantInterval, (typeof FACTS)[number]>;

function factsOf({ via, bindings, rules, doubt }: Grant): Facts {
  const doubted = doubt === 'missing' ? 'nothing: the role does not exist' : 'not known';
  const approvers = bindings.flatMap((binding) => asTemporary(binding)?.approver ?? []);
  return {
    claim:
      approvers.length > 0 ? `Its binding says that ${approvers.join(', ')} approved it. Nothing proves that.` : null,
    bindings: describeBindings(via),
    managers: [...new Set(bindings.flatMap(({ manager }) => manager ?? []))].join(', '),
    created: bindings.flatMap(({ created }) => created ?? []).sort()[0] ?? null,
    allows: doubt ? doubted : describeRules(rules),
  };
}

function sameRisk(one: Risk, other: Risk | undefined): boolean {
  const plain = one.check === other?.check && one.approval === other.approval && one.names === other.names;
  return plain ? one.uncertain === other.uncertain : isDeepStrictEqual(one, other);
}

export interface GrantSpells {
  /** From then on, these are the grants. `seen` is for those that are new, and `after` for any that changed too. */
  advance(from: string, grants: Grant[], risks: Map<Grant, Risk[]>, news: Pick<GrantInterval, 'seen' | 'after'>): void;
  finish(retiredAt: string | null): void;
}

/** Turns one cluster's successive grants into spells, each added to the table when it ends. */
export function grantSpells(cluster: string, table: Packer<GrantInterval>): GrantSpells {
  let open = new Map<string, { spell: GrantInterval; grant: Grant }>();
  let holdings = 0;
  function close(until: string | null, end: GrantInterval['end']): void {
    for (const { spell } of open.values()) table.add({ ...spell, until, end });
  }
  return {
    advance(from, grants, risksOf, { seen: firstSeen, after }) {
      function begin(last: GrantInterval | undefined, grant: Grant, facts: Facts, risks: Risk[]): GrantInterval {
        const { subject, role, namespace } = grant;
        const { claim, bindings, managers, created, allows } = facts;
        const { holding, seen } = last ?? { holding: holdings++, seen: firstSeen };
        // Spelled out, because spreading made this the slowest line of a pack.
        return {
          cluster,
          subject,
          role,
          namespace,
          holding,
          seen,
          after,
          claim,
          bindings,
          managers,
          created,
          allows,
          risks,
          from,
          until: null,
          end: null,
        };
      }
      const next: typeof open = new Map();
      for (const grant of grants) {
        const key = grantKey(grant);
        const was = open.get(key);
        open.delete(key);
        const facts = was?.grant === grant ? was.spell : factsOf(grant);
        const risks = risksOf.get(grant) ?? [];
        const lasts =
          was &&
          FACTS.every((fact) => facts[fact] === was.spell[fact]) &&
          risks.length === was.spell.risks.length &&
          risks.every((risk, index) => sameRisk(risk, was.spell.risks[index]));
        if (was && !lasts) table.add({ ...was.spell, until: from, end: 'changed' });
        next.set(key, { grant, spell: lasts ? was.spell : begin(was?.spell, grant, facts, risks) });
      }
      close(from, 'removed');
      open = next;
    },
    finish: (retiredAt) => close(retiredAt, retiredAt ? 'retired' : null),
  };
}

export interface MemberSpells {
  /** Give `groups` for a cluster's own Group objects, and leave them out for the roster's groups. */
  advance(at: string, policy: Policy, groups?: Group[]): void;
  finish(): void;
}

export function memberSpells(cluster: string | null, table: Packer<MemberInterval>): MemberSpells {
  let open = new Map<string, MemberInterval>();
  function close(until: string | null): void {
    for (const spell of open.values()) table.add({ ...spell, until });
  }
  return {
    advance(at, { checks: { roster } }, groups) {
      const next: typeof open = new Map();
      const { findPerson } = resolveIdentities(roster);
      for (const [group, members] of resolveIdentities(groups ? null : roster, groups).members) {
        for (const member of members) {
          const person = findPerson(subjectName(member));
          const facts = { cluster, group, member, aliases: person?.aliases ?? [], left: person?.left ?? false };
          const key = JSON.stringify(facts);
          next.set(key, open.get(key) ?? { ...facts, from: at, until: null });
          open.delete(key);
        }
      }
      close(at);
      open = next;
    },
    finish: () => close(null),
  };
}
