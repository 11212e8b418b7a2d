import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const TOOLS = process.env.RBAC_LEDGER_TOOLS ?? fileURLToPath(new URL('../../../.tools/bin', import.meta.url));
const START_LIMIT_MS = 180_000;

/** The path of a program in the tools folder, or else on PATH. */
export function findProgram(name: string): string {
  const folders = [TOOLS, ...(process.env.PATH ?? '').split(delimiter)];
  const found = folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
  if (found) return found;
  throw new Error(
    `${name} is not in ${TOOLS} or on PATH. Install it with: micromamba create -y -p ./.tools -f environment.yml`,
  );
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** The processes and the scratch folder behind one server. They end together, at the latest when Node exits. */
export interface Sandbox {
  folder: string;
  /** Resolves once `ready` holds. If the program ends or never gets there, the whole sandbox is stopped. */
  start(program: string, args: string[], ready: () => Promise<boolean>, env?: Record<string, string>): Promise<void>;
  stop(): Promise<void>;
}

export function sandbox(name: string): Sandbox {
  const folder = mkdtempSync(join(tmpdir(), `rbac-ledger-${name}-`));
  const children: { kill(): void; ended: Promise<unknown> }[] = [];
  const kill = (): void => {
    for (const child of children) child.kill();
  };
  process.setMaxListeners(process.getMaxListeners() + 1).on('exit', kill);

  async function stop(): Promise<void> {
    process.off('exit', kill);
    kill();
    await Promise.all(children.map((child) => child.ended));
    rmSync(folder, { recursive: true, force: true });
  }

  const start: Sandbox['start'] = async (program, args, ready, env = {}) => {
    const child = spawn(program, args, { cwd: folder, env: { ...process.env, ...env }, stdio: 'pipe' });
    let log = '';
    let running = true;
    const record = (output: Buffer | Error): void => {
      log = `${log}${output}`.slice(-4000);
    };
    child.on('error', record);
    child.stdout.on('data', record);
    child.stderr.on('data', record);
    const ended = new Promise((resolve) => child.on('close', resolve)).then(() => {
      running = false;
    });
    children.push({ kill: () => child.kill('SIGKILL'), ended });

    for (const deadline = Date.now() + START_LIMIT_MS; running && Date.now() < deadline; await sleep(100)) {
      if ((await ready().catch(() => false)) && running) return;
    }
    await stop();
    throw new Error(`${program} did not become ready. Its last output:\n${log}`);
  };

  return { folder, start, stop };
}

export function answers(url: string): () => Promise<boolean> {
  return async () => {
    const reply = await fetch(url, { signal: AbortSignal.timeout(5000) });
    await reply.arrayBuffer();
    return reply.ok;
  };
}
