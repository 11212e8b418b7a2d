import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CLI = fileURLToPath(new URL('../dist/rbac-ledger.js', import.meta.url));

export interface Measured {
  seconds: number;
  /** Peak resident memory. */
  megabytes: number;
  /** The file that holds its standard output. */
  output: string;
}

export interface Settings {
  /** How many times to run it. The run with the median time is reported. */
  runs?: number;
  /** Called before each run, off the clock. */
  prepare?(): unknown;
  env?: Record<string, string>;
  /** The exit codes that count as working. */
  codes?: number[];
}

type Contender = Omit<Settings, 'runs'> & { label: string; command: string[] };

export type Bench = ReturnType<typeof openBench>;

export function openBench(seed: number) {
  const dir = mkdtempSync(join(tmpdir(), 'rbac-ledger-bench-'));

  // GNU time gives the peak memory of any program, so kubectl and Trivy are measured the same way.
  async function runOnce(command: string[], { env, codes = [0] }: Settings): Promise<Measured> {
    const [output, errors, usage] = ['stdout', 'stderr', 'usage'].map((name) => join(dir, name));
    const streams = [output, errors].map((file) => openSync(file, 'w'));
    const started = performance.now();
    const child = spawn('time', ['-q', '-f', '%M', '-o', usage, ...command], {
      cwd: dir,
      env: { ...process.env, AWS_EC2_METADATA_DISABLED: 'true', ...env },
      stdio: ['ignore', ...streams],
    });
    const [code] = await once(child, 'close');
    const seconds = (performance.now() - started) / 1000;
    streams.forEach(closeSync);
    if (!codes.includes(code))
      throw new Error(`${command.join(' ')} exited with ${code}:\n${readFileSync(errors, 'utf8')}`);
    return { seconds, megabytes: Number(readFileSync(usage, 'utf8')) / 1024, output };
  }

  /** Times programs in turn, round after round, so that a slow spell of the machine falls on all. Prints a row for each. */
  async function sideBySide(runs: number, ...contenders: Contender[]): Promise<Measured[]> {
    const results = contenders.map((): Measured[] => []);
    for (let run = 0; run < runs; run++) {
      for (const [index, { command, ...settings }] of contenders.entries()) {
        await settings.prepare?.();
        results[index].push(await runOnce(command, settings));
      }
    }
    return results.map((all, index) => {
      const median = all.sort((a, b) => a.seconds - b.seconds)[Math.floor(runs / 2)];
      const figures = `${median.seconds.toFixed(2).padStart(7)} s ${median.megabytes.toFixed(0).padStart(6)} MB`;
      console.log(`${contenders[index].label.padEnd(68)} ${figures}`);
      return median;
    });
  }

  /** Times any program. */
  async function program(label: string, command: string[], settings: Settings = {}): Promise<Measured> {
    return (await sideBySide(settings.runs ?? 3, { label, command, ...settings }))[0];
  }

  return {
    seed,
    /** A scratch folder, in which programs run. It is removed afterwards. */
    dir,
    sideBySide,
    program,
    /** Times the built command line. */
    cli: (label: string, args: string[], settings?: Settings) =>
      program(label, [process.execPath, CLI, ...args], settings),
    /** Prints a figure beside the most that it should be. */
    target(label: string, value: number, most: number, unit = '') {
      console.log(
        `  ${value <= most ? 'met   ' : 'MISSED'} ${label}: ${Number(value.toPrecision(3))}${unit}, target ${Number(most.toPrecision(3))}${unit}`,
      );
    },
    close: () => rmSync(dir, { recursive: true, force: true }),
  };
}
