import { type Command, InvalidArgumentError, Option } from 'commander';
import { CATALOGUE } from '../shared/checks/catalogue.ts';
import { SEVERITIES } from '../shared/checks/finding.ts';
import { UNOWNED } from '../shared/governance/owners.ts';
import type { Policy } from '../shared/governance/policy.ts';
import { STATUSES } from '../shared/governance/triage.ts';
import { InputError } from '../shared/input/errors.ts';
import { fits } from '../shared/input/pattern.ts';
import { sortedSet } from '../shared/rbac/collections.ts';
import { formatList } from '../shared/rbac/describe.ts';
import { parseSubject } from '../shared/rbac/subject.ts';
import { repeated } from './options.ts';

/** For an option that takes a list of known words. An unknown one would match nothing, and look like an all-clear. */
function parseChoices(words: readonly string[]): (value: string, earlier?: string[]) => string[] {
  return (value, earlier = []) => [
    ...earlier,
    ...value.split(',').flatMap((pattern) => {
      const found = words.filter((word) => fits(pattern.trim().toLowerCase(), word));
      if (found.length === 0) throw new InvalidArgumentError(`Choose from ${words.join(', ')}.`);
      return found;
    }),
  ];
}

/** The options that make a `Filter`. */
export function withFilter(command: Command): Command {
  const subjects = (value: string, earlier?: string[]): string[] =>
    repeated(value.startsWith('*') ? value : parseSubject(value), earlier);
  return command
    .addOption(new Option('--severity <level>', 'this severity or worse').choices(SEVERITIES))
    .option('--status <list>', STATUSES.join(', '), parseChoices(STATUSES))
    .option('--check <list>', 'check ids, or patterns of them', parseChoices([...CATALOGUE.keys()]))
    .option('--subject <pattern>', 'such as "serviceaccount:argocd/*"', subjects)
    .option('--role <pattern>', 'held through this role', repeated)
    .option('-n, --namespace <pattern>', 'in this namespace, or "cluster-wide"', repeated)
    .option('--owned-by <team>', 'owned by this team, or "unowned"', repeated)
    .option('--id <id>', 'this finding', repeated);
}

export function withStates(command: Command, states: readonly string[]): Command {
  return command.option('--state <list>', states.join(', '), parseChoices(states));
}

export function checkOwners(patterns: string[] = [], { teams, register }: Policy): void {
  const owners = sortedSet([UNOWNED, ...teams.map(({ name }) => name), ...register.map(({ owner }) => owner)]);
  const stray = patterns.find((pattern) => !owners.some((owner) => fits(pattern, owner)));
  if (stray) throw new InputError(`No owner is called ${stray}. There are: ${formatList(owners, 20)}.`);
}
