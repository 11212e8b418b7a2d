import { type Command, InvalidArgumentError } from 'commander';
import type { Question } from '../shared/rbac/resources.ts';
import type { Terminal } from './terminal.ts';
import type { QueryOptions, Workspace } from './workspace.ts';

/** For an option that may be given more than once. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${examples.map((each) => `  rbac-ledger ${each}`).join('\n')}`);
}

export function withClusters(command: Command): Command {
  return command.option('--cluster <name>', 'only this cluster; takes patterns, and may be repeated', repeated);
}

/** The options of every command that reads the ledger. */
export function query(command: Command, ...examples: string[]): Command {
  return withExamples(withClusters(command), ...examples)
    .option('--at <when>', 'as it was on record then: a date, a timestamp, an age such as 7d, or a run number')
    .option('--json', 'print JSON');
}

export type QuestionOptions = QueryOptions & Pick<Question, 'namespace' | 'name' | 'subresource'>;

/** The options of `can-i` and `who-can`. */
export function withQuestion(command: Command): Command {
  return command
    .option('-n, --namespace <name>', 'in this namespace (default: cluster-wide)')
    .option('--name <name>', 'on the object of this name')
    .option('--subresource <name>', 'on this subresource');
}

export function wholeNumber(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError('Give a whole number.');
  return Number(value);
}

/** Gives a command its options and its action. `open` reads the config and opens the store. */
export type Define = (command: Command, terminal: Terminal, open: () => Promise<Workspace>) => void;
