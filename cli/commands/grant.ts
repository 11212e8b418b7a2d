import { Option } from 'commander';
import { checkTemporaryGrant } from '../../shared/governance/approval.ts';
import type { Policy } from '../../shared/governance/policy.ts';
import { findTemplate, templateRoleName } from '../../shared/governance/templates.ts';
import { ANNOTATIONS } from '../../shared/guardrails/expiry.ts';
import { bindingDigest, temporaryBindingName } from '../../shared/guardrails/grant.ts';
import { isDefaultBinding } from '../../shared/guardrails/reclaim.ts';
import { InputError } from '../../shared/input/errors.ts';
import { printable } from '../../shared/input/printable.ts';
import { sortedSet } from '../../shared/rbac/collections.ts';
import type { Binding } from '../../shared/rbac/snapshot.ts';
import { parseAccount, parseSubject, type Subject, subjectKind } from '../../shared/rbac/subject.ts';
import { ACCOUNT_NAME, NAMESPACE_NAME, NOT_A_NAME } from '../../shared/sources/files/validation.ts';
import { type Define, withExamples } from '../options.ts';
import { type ExpiryOptions, expiring, expiryFrom, printBindings, withExpiry } from '../temporary-binding.ts';

interface Options extends ExpiryOptions {
  role?: string;
  template?: string;
  namespace?: string;
  clusterWide?: boolean;
  owner: string;
  approver: string;
  ticket?: string;
  name?: string;
}

function parseHolder(text: string): Subject {
  const subject = parseSubject(text.trim());
  const account = parseAccount(subject);
  if (subjectKind(subject) === 'iam') {
    throw new InputError(`A binding cannot name ${subject}. Give the user or group that the cluster maps it to.`);
  }
  if (account && !(NAMESPACE_NAME.test(account.namespace) && ACCOUNT_NAME.test(account.name))) {
    throw new InputError(
      `${subject} is not a valid service account. Write serviceaccount:NAMESPACE/NAME in lower case.`,
    );
  }
  if (printable(subject) !== subject) throw new InputError(`${subject} holds an invisible character. Type it again.`);
  return subject;
}

function chooseRole({ role, template, namespace }: Options, policy: Policy): string {
  if (template !== undefined) return `ClusterRole/${templateRoleName(findTemplate(policy.checks.templates, template))}`;
  if (!role) throw new InputError('Say what to grant, with --role or --template.');
  const [, kind = 'ClusterRole', name = role] = /^(ClusterRole|Role)\/(.*)$/is.exec(role) ?? [];
  if (NOT_A_NAME.test(name))
    throw new InputError(`"${role}" is not a role. Write NAME, ClusterRole/NAME or Role/NAME.`);
  if (kind.toLowerCase() === 'clusterrole') return `ClusterRole/${name}`;
  if (namespace === undefined) throw new InputError('A Role can be granted only in its namespace. Pass -n.');
  return `Role/${name}`;
}

function buildBinding(holders: string[], options: Options, policy: Policy): Binding {
  const { namespace = null, clusterWide, owner, approver, ticket } = options;
  if (namespace === null && !clusterWide) throw new InputError('Say where, with -n NAMESPACE or --cluster-wide.');
  if (namespace !== null && !NAMESPACE_NAME.test(namespace))
    throw new InputError(`"${namespace}" is not a valid namespace name.`);
  const grant = { namespace, role: chooseRole(options, policy), subjects: sortedSet(holders.map(parseHolder)) };
  const binding = { ...grant, name: options.name ?? temporaryBindingName(grant) };
  if (!ACCOUNT_NAME.test(binding.name) || binding.name.length > 253) {
    throw new InputError('--name takes up to 253 lower-case letters, digits, dots and hyphens.');
  }
  if (isDefaultBinding(binding)) {
    throw new InputError(
      "This would be one of Kubernetes' default bindings, which are never reclaimed. Change its name or subject.",
    );
  }
  const annotations = {
    [ANNOTATIONS.owner]: owner.trim(),
    [ANNOTATIONS.approver]: approver.trim(),
    ...(ticket && { [ANNOTATIONS.ticket]: ticket }),
    [ANNOTATIONS.digest]: bindingDigest(binding),
  };
  return { ...binding, annotations };
}

export const define: Define = (command, terminal, open) =>
  withExamples(
    withExpiry(command),
    'grant user:ana@example.com --role edit -n shop --for 8h \\\n    --owner shop@example.com --approver lead@example.com --ticket INC-42 | kubectl apply -f -',
    'grant group:oncall --role view --cluster-wide --until 2027-03-31 \\\n    --owner sre@example.com --approver ciso@example.com > oncall.yaml',
  )
    .argument('<subject...>', 'user:NAME, group:NAME or serviceaccount:NAMESPACE/NAME')
    .addOption(new Option('--role <role>', "a ClusterRole's name, or Role/NAME").conflicts('template'))
    .option('--template <name>', 'a role template; see `templates`')
    .addOption(new Option('-n, --namespace <name>', 'grant it in this namespace').conflicts('clusterWide'))
    .option('--cluster-wide', 'grant it in the whole cluster')
    .requiredOption('--owner <owner>', 'who answers for it: an address, or a team from the config')
    .requiredOption('--approver <approver>', 'who approved it: neither its holder nor its owner')
    .option('--ticket <ticket>', 'where the approval is on record')
    .option('--name <name>', "the binding's name (default: made from the subject and role)")
    .option('--json', 'print JSON')
    .action(async (holders: string[], options: Options) => {
      const policy = await (await open()).policy();
      const now = terminal.now();
      const binding = buildBinding(holders, options, policy);
      const expires = expiryFrom(options, policy.timeZone, now);
      if (!expires) throw new InputError('Say when it ends, with --for or --until.');
      checkTemporaryGrant({ ...options, subjects: binding.subjects, expires }, policy, now);
      printBindings(terminal, [expiring(binding, expires)]);
      if (options.template) {
        terminal.note(`The cluster needs the role too: rbac-ledger templates ${options.template} | kubectl apply -f -`);
      }
    });
