#!/usr/bin/env node
import { main } from './main.ts';

// A reader such as `head` may close the pipe. The command still finishes, and its exit code still counts.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

// The SDK is bundled, so its notice about the Node that its later releases need is not for our users.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

process.exitCode = await main(process.argv.slice(2), {
  stdout: (text) => process.stdout.write(text),
  stderr: (text) => process.stderr.write(text),
  stdin: async () => (await import('node:stream/consumers')).buffer(process.stdin),
  width: process.stdout.isTTY ? process.stdout.columns || undefined : undefined,
  interactive: process.stderr.isTTY === true,
  now: () => new Date(),
});
