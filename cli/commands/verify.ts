import { InputError } from '../../shared/input/errors.ts';
import { verify } from '../../shared/ledger/verify.ts';
import { countOf } from '../../shared/rbac/describe.ts';
import type { Define } from '../main.ts';
import { withExamples } from '../options.ts';
import { EXIT } from '../terminal.ts';
import { openWorkspace } from '../workspace.ts';

export const define: Define = (command, terminal) =>
  withExamples(command, 'verify', 'verify --head HASH')
    .option('--head <hash>', "an entry's hash from an old mail or run, which must still be in the chain")
    .option('--json', 'print JSON')
    .action(async ({ head, json }: { head?: string; json?: boolean }) => {
      if (head !== undefined && !/^[0-9a-f]{64}$/i.test(head))
        throw new InputError('--head takes the whole hash: 64 hexadecimal digits.');
      const { store } = (await openWorkspace(command, terminal)).ledger;
      const result = await verify(store, { head: head?.toLowerCase() });
      if (result.entries === 0 && result.ok)
        throw new InputError(`There is no ledger in ${store.location}. Pass --store.`);
      if (!result.ok) terminal.exitCode = EXIT.no;
      if (json) return terminal.json(result);
      terminal.print(
        result.problems.map(({ message }) => message),
        result.ok
          ? `Verified ${countOf(result.entries, 'entry', 'entries')} and ${countOf(result.files, 'file')}. Head: ${result.head}`
          : 'Verification FAILED.',
      );
    });
