import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Option } from 'commander';
import { errorCode } from '../../shared/input/errors.ts';
import { collectorManifest, dumpScript } from '../../shared/sources/setup.ts';
import { type Define, withExamples } from '../options.ts';
import { readStarterConfig } from '../starter-config.ts';
import { DEFAULT_CONFIG } from '../workspace.ts';

/** Returns what was done, for the user. A file that is there is never replaced. */
async function writeIfAbsent(path: string, text: string, what: string): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  try {
    await writeFile(path, text, { flag: 'wx' });
    return `Wrote ${path}: ${what}.`;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return `Kept ${path}, which was already there.`;
    throw error;
  }
}

export const define: Define = (command, terminal) =>
  withExamples(
    command,
    'init > collector.yaml && kubectl apply -f collector.yaml',
    'init --manifest | kubectl apply -f -',
    'init --dump-script > dump.sh',
  )
    .description(
      "Writes a starter config and a dump script for air-gapped clusters, and prints the collector's manifest.",
    )
    .addOption(new Option('--manifest', 'only print the manifest').conflicts('dumpScript'))
    .option('--dump-script', 'only print the dump script')
    .action(async (options: { manifest?: boolean; dumpScript?: boolean }) => {
      if (options.manifest) return terminal.stdout(collectorManifest());
      if (options.dumpScript) return terminal.stdout(dumpScript());
      const { config = DEFAULT_CONFIG } = command.optsWithGlobals<{ config?: string }>();
      const done = [
        await writeIfAbsent(config, await readStarterConfig(), 'a starter config'),
        await writeIfAbsent(
          join(dirname(config), 'rbac-ledger-dump.sh'),
          dumpScript(),
          'it dumps a cluster that cannot be reached',
        ),
      ];
      terminal.stdout(collectorManifest());
      for (const line of done) terminal.note(line);
      terminal.note(
        'The manifest gives a collector its own read-only access: `rbac-ledger init --manifest | kubectl apply -f -`.',
      );
    });
