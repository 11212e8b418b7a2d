import type { AwsConfig } from '../shared/config/aws.ts';
import type { Config } from '../shared/config/config.ts';
import type { MailConfig } from '../shared/config/mail.ts';

// What the stack and its functions agree on.

/** The config of a deployed stack. `cdk synth` refuses one that lacks these fields. */
export type StackConfig = Config & { aws: AwsConfig; store: string; mail: MailConfig; signing: { kmsKey: string } };

/** The config and the local files that it names, as they are deployed beside the handlers. */
export const CONFIG_FILE = 'config/rbac-ledger.yaml';

export function deployedPath(name: string): string {
  return `config/files/${encodeURIComponent(name)}`;
}

/** Folders of the work bucket. */
export const WORK = {
  runs: 'runs',
  outcomes: 'outcomes',
  maps: 'maps',
  calls: 'calls',
  retained: 'retained',
  told: 'told',
} as const;

/** The inbox's folder for returned review sheets, and the store's for evidence packs. */
export const SHEETS = 'reviews';
export const PACKS = 'packs';

/** The stack makes an SES configuration set that reports bounces, unless the config has one or sends elsewhere. */
export function ownConfigurationSet({ aws, mail }: Config): string | undefined {
  const { region = aws?.region, configurationSet } = mail?.ses ?? {};
  return region === aws?.region && !configurationSet ? aws?.name : undefined;
}
