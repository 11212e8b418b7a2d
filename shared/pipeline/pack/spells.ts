import { findPerson, membership } from '../../checks/people.ts';
import type { Policy } from '../../governance/policy.ts';
import { asTemporary } from '../../guardrails/temporary.ts';
import { memo } from '../../rbac/collections.ts';
import { describeRules } from '../../rbac/describe.ts';
import { type Grant, grantKey, type Via } from '../../rbac/grants.ts';
import type { Group, Rule } from '../../rbac/snapshot.ts';
import { nameOf } from '../../rbac/subject.ts';
import type { GrantSpell, MemberSpell, Risk } from '../../report/page/data.ts';
import type { Packer } from '../../report/page/packed.ts';

export function describeBindings(via: Via[]): string {
  return via.map(({ binding, through }) => (through ? `${binding} as ${through}` : binding)).join('; ');
}

const worded = new WeakMap<Rule[], string>();

type Facts = Pick<GrantSpell, 'bindings' | 'managers' | 'created' | 'claim' | 'allows' | 'risks'>;

function factsOf({ via, bindings, rules, doubt }: Grant, risks: Risk[]): Facts {
  const doubted = doubt === 'missing' ? 'nothing: the role does not exist' : 'not known';
  const approvers = bindings.flatMap((binding) => asTemporary(binding)?.approver ?? []);
  return {
    claim:
      approvers.length > 0 ? `Its binding says that ${approvers.join(', ')} approved it. Nothing proves that.` : null,
    bindings: describeBindings(via),
    managers: [...new Set(bindings.flatMap(({ manager }) => manager ?? []))].join(', '),
    created: bindings.flatMap(({ created }) => created ?? []).sort()[0] ?? null,
    allows: doubt ? doubted : memo(worded, rules, () => describeRules(rules)),
    risks,
  };
}

export interface GrantSpells {
  /** From `at` on, these are the grants. `seen` is for those that are new, and `after` for any that changed too. */
  advance(at: string, grants: Grant[], risks: Map<Grant, Risk[]>, news: Pick<GrantSpell, 'seen' | 'after'>): void;
  finish(retiredAt: string | null): void;
}

/** Turns one cluster's successive grants into spells, each added to the table when it ends. */
export function grantSpells(cluster: string, table: Packer<GrantSpell>): GrantSpells {
  let open = new Map<string, { spell: GrantSpell; text: string }>();
  let holdings = 0;
  function close(until: string | null, end: GrantSpell['end']): void {
    for (const { spell } of open.values()) table.add({ ...spell, until, end });
  }
  return {
    advance(at, grants, risks, news) {
      const next: typeof open = new Map();
      for (const grant of grants) {
        const key = grantKey(grant);
        const facts = factsOf(grant, risks.get(grant) ?? []);
        const text = JSON.stringify(facts);
        const was = open.get(key);
        open.delete(key);
        if (was && was.text !== text) table.add({ ...was.spell, until: at, end: 'changed' });
        const { subject, role, namespace } = grant;
        const holding = was?.spell ?? { cluster, subject, role, namespace, holding: holdings++, ...news };
        next.set(
          key,
          was?.text === text
            ? was
            : { spell: { ...holding, ...facts, after: news.after, from: at, until: null, end: null }, text },
        );
      }
      close(at, 'removed');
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

export function memberSpells(cluster: string | null, table: Packer<MemberSpell>): MemberSpells {
  let open = new Map<string, MemberSpell>();
  function close(until: string | null): void {
    for (const spell of open.values()) table.add({ ...spell, until });
  }
  return {
    advance(at, { checks: { roster } }, groups) {
      const next: typeof open = new Map();
      for (const [group, members] of groups ? membership(null, groups) : membership(roster)) {
        for (const member of members) {
          const person = findPerson(roster, nameOf(member));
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
