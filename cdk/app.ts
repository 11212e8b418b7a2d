import { existsSync } from 'node:fs';
import { App } from 'aws-cdk-lib';
import { InputError } from '../shared/input/errors.ts';
import { addStack } from './stack.ts';

const OWN_CONFIG = 'rbac-ledger.yaml';
const EXAMPLE = 'examples/aws/rbac-ledger.yaml';

const app = new App();
const file: string = app.node.tryGetContext('config') ?? (existsSync(OWN_CONFIG) ? OWN_CONFIG : EXAMPLE);
console.error(`Using ${file}. Name another with -c config=FILE.`);
try {
  await addStack(app, file);
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  for (const line of error.message.split('\n')) console.error(`error: ${line}`);
  process.exit(2);
}
