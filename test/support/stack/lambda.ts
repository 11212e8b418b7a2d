import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { findProgram } from '../servers/process.ts';

const KILLED = { errorType: 'Runtime.ExitError', errorMessage: 'Runtime exited with error: signal: killed' };

/** Lambda's /var/runtime/bootstrap gives V8 a tenth of the function's memory for new objects, and the rest for old. */
function nodeFlags(megabytes) {
  const young = Math.floor(megabytes / 10);
  const heap = [`--max-semi-space-size=${Math.floor(young / 2)}`, `--max-old-space-size=${megabytes - young}`];
  return ['--no-experimental-require-module', ...heap];
}

/** Runs the stack's bundled handlers as Lambda would: on its Node, with its flags, and far from any node_modules. */
export function lambdaService(stack, awsEnv) {
  const runtime = join(stack.folder, 'runtime.mjs');
  copyFileSync(new URL('runtime.mjs', import.meta.url), runtime);
  const invocations = [];
  let count = 0;

  function commandFor(handler, event) {
    const { Handler, FunctionName, Environment, MemorySize } = stack.lambda(handler).Properties;
    const [eventFile, replyFile] = ['event', 'reply'].map((name) => join(stack.folder, `${name}-${count}.json`));
    count++;
    writeFileSync(eventFile, JSON.stringify(event));
    return {
      replyFile,
      command: [findProgram('node'), ...nodeFlags(MemorySize), runtime, Handler, eventFile, replyFile],
      env: {
        ...Environment.Variables,
        ...awsEnv,
        AWS_REGION: stack.region,
        AWS_LAMBDA_FUNCTION_NAME: FunctionName,
        // The SDK puts this in its user agent, which tells the gateway whose role to apply.
        AWS_SDK_UA_APP_ID: handler,
        LAMBDA_TASK_ROOT: stack.code,
      },
    };
  }

  const running = new Set();
  async function invoke(handler, event) {
    const { command, env, replyFile } = commandFor(handler, event);
    const child = spawn(command[0], command.slice(1), { cwd: stack.code, env });
    const live = { handler, event, kill: () => child.kill('SIGKILL') };
    running.add(live);
    const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    running.delete(live);
    const reply = existsSync(replyFile) ? JSON.parse(readFileSync(replyFile, 'utf8')) : KILLED;
    const lines = `${out}\n${err}`.split('\n').filter(Boolean);
    const invocation = { handler, event, reply, failed: code !== 0, lines };
    invocations.push(invocation);
    return invocation;
  }

  return { commandFor, invoke, invocations, running };
}

/** The sum of a metric in the embedded-metric lines of some invocations, or undefined if none gave it. */
export function metricIn(invocations, name) {
  const records = invocations.flatMap(({ lines }) =>
    lines.filter((line) => line.startsWith('{"_aws"')).map((line) => JSON.parse(line)),
  );
  const values = records.flatMap((record) => record[name] ?? []);
  return values.length > 0 ? values.reduce((sum, value) => sum + value) : undefined;
}
