import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const BUNDLE = fileURLToPath(new URL('../../dist/rbac-ledger.js', import.meta.url));

/** Runs a program to its end. A failure is a result, with `code` or `signal`. */
export function runProgram(program, args, { cwd, env = {} } = {}) {
  return new Promise((resolve) => {
    execFile(program, args, { cwd, env: { ...process.env, ...env }, maxBuffer: 2 ** 29 }, (error, out, err) =>
      resolve({ code: error ? error.code : 0, signal: error?.signal, out, err }),
    );
  });
}

/** The built command line, in a process of its own. */
export function bundledIn(cwd, env = {}) {
  const run = (...args) => runProgram(process.execPath, [BUNDLE, ...args], { cwd, env });
  async function json(...args) {
    const { code, out, err } = await run(...args, '--json');
    if (!out) throw new Error(`${args.join(' ')} exited with ${code}: ${err}`);
    return JSON.parse(out);
  }
  return { run, json };
}
