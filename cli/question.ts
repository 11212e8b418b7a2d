import type { Command } from 'commander';
import type { ScopedVia } from '../shared/queries/access.ts';
import { describeVia } from '../shared/queries/finding-record.ts';
import type { Question } from '../shared/rbac/resources.ts';

export type QuestionOptions = Pick<Question, 'namespace' | 'name' | 'subresource'>;

export function withQuestion(command: Command): Command {
  return command
    .option('-n, --namespace <name>', 'in this namespace (default: cluster-wide)')
    .option('--name <name>', 'on the object of this name')
    .option('--subresource <name>', 'on this subresource');
}

export function describePath(via: ScopedVia): string {
  return `${describeVia(via)}${via.namespace === null ? '' : ` in ${via.namespace}`}`;
}
