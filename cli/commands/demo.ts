import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { parseConfig } from '../../shared/config/config.ts';
import { writeEml } from '../../shared/delivery/mime.ts';
import { type Period, periodAt, periodBefore } from '../../shared/governance/period.ts';
import type { Policy } from '../../shared/governance/policy.ts';
import { InputError } from '../../shared/input/errors.ts';
import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { isEntryOf } from '../../shared/ledger/format.ts';
import { type Ledger, openLedger } from '../../shared/ledger/ledger.ts';
import { writePack } from '../../shared/pack/folder.ts';
import { reportMessages } from '../../shared/report/messages.ts';
import { periodReport } from '../../shared/report/period.ts';
import { writeReport } from '../../shared/report/store.ts';
import { changesSince } from '../../shared/timeline/changes.ts';
import { openView } from '../../shared/timeline/view.ts';
import { CLUSTERS, DAYS } from '../demo/fleet.ts';
import { DEMO_RUNNER, dayBefore, policyOn, recordHistory } from '../demo/history.ts';
import { policyFiles } from '../demo/policy.ts';
import { type Define, withExamples } from '../options.ts';
import { changeLines } from '../print-changes.ts';
import { readShippedConfig } from '../shipped-config.ts';
import { DEFAULT_CONFIG } from '../workspace.ts';

const STORE = '.rbac-ledger';
/** An empty file that shows that the folder is the demo's. */
const MARK = '.rbac-ledger-demo';
const WRITTEN = [STORE, DEFAULT_CONFIG, 'roster.csv', 'exceptions.csv', 'reports', 'evidence'];

/** Clears what an earlier demo wrote. Anyone else's files, and real evidence, are never touched. */
async function clear(out: string, ledger: Ledger): Promise<void> {
  await mkdir(out, { recursive: true });
  const taken = (await readdir(out)).filter((name) => WRITTEN.includes(name));
  let own = taken.length === 0 || existsSync(join(out, MARK));
  for await (const entry of ledger.entries(1, (await ledger.head())?.seq ?? 0))
    own &&= !isEntryOf(entry, 'run') || entry.event.by === DEMO_RUNNER;
  if (!own)
    throw new InputError(
      `${out} already holds ${taken.join(', ')}, and not only from the demo. Choose another folder with --out.`,
    );
  await writeFile(join(out, MARK), '');
  for (const name of taken) await rm(join(out, name), { recursive: true });
}

export const define: Define = (command, terminal) =>
  withExamples(command, 'demo', 'demo --out tour')
    .option('--out <dir>', 'where to put it', 'rbac-ledger-demo')
    .action(async ({ out }: { out: string }) => {
      const now = terminal.now();
      const store = directoryStore(join(out, STORE));
      await clear(out, openLedger(store));
      const ledger = openLedger(store);
      const configText = await readShippedConfig('demo');
      const files = { [DEFAULT_CONFIG]: configText, ...policyFiles(dayBefore(now, 0)) };
      for (const [name, text] of Object.entries(files)) await writeFile(join(out, name), text);
      const config = parseConfig({ name: DEFAULT_CONFIG, text: configText });
      await recordHistory(ledger, config, now, ({ ago, date }) => terminal.progress(`Recording ${date(ago)}`));

      const policy = (): Promise<Policy> => policyOn(ledger, config, dayBefore(now, 0), now);
      const view = await openView(ledger, { now, policy });
      terminal.print(`A made-up fleet (${CLUSTERS.join(', ')}) was read daily for ${DAYS} days. What changed:`, '');
      for await (const changes of changesSince(view, { run: 1 })) terminal.print(changeLines(changes, config.timeZone));

      terminal.progress('Writing the reports');
      const month = periodBefore('month', now, config);
      const quarter = periodAt('quarter', new Date(month.start), config);
      async function report({ name }: Period): Promise<{ pdf: string }> {
        const made = await periodReport(ledger, name, { now, policy });
        await writeEml(reportMessages(made, config), join(out, 'reports'), config.mail?.from, now);
        return writeReport(made, join(out, 'reports'));
      }
      const [monthly, quarterly] = [await report(month), await report(quarter)];
      const { page } = await writePack(ledger, join(out, 'evidence'), { now, period: quarter.name });
      terminal.print(
        `In ${out}, try findings, exceptions, guardrails or "explain user:mara@example.com". The mail is beside the reports.`,
        '',
        `Monthly report:    ${resolve(monthly.pdf)}`,
        `Quarterly report:  ${resolve(quarterly.pdf)}`,
        `Evidence page:     ${page}`,
      );
    });
