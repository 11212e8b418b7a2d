// What Lambda's runtime does for one invocation: node runtime.mjs HANDLER EVENT_FILE REPLY_FILE
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [handlerName, eventFile, replyFile] = process.argv.slice(2);
const [file, exported] = handlerName.split('.');
const context = { functionName: process.env.AWS_LAMBDA_FUNCTION_NAME, awsRequestId: String(process.pid) };
try {
  const module = await import(pathToFileURL(join(process.env.LAMBDA_TASK_ROOT, `${file}.js`)));
  const result = await module[exported](JSON.parse(readFileSync(eventFile, 'utf8')), context);
  writeFileSync(replyFile, JSON.stringify(result ?? null));
} catch (error) {
  writeFileSync(
    replyFile,
    JSON.stringify({ errorType: error.name, errorMessage: error.message, trace: [error.stack] }),
  );
  process.exitCode = 1;
}
process.stdout.write('', () => process.exit());
