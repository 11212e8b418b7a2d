import { parseJustifications } from '../governance/justifications.ts';
import { type Policy, withHistory } from '../governance/policy.ts';
import { parseRegister } from '../governance/register.ts';
import { parseRoster } from '../governance/roster.ts';
import { InputError } from '../input/errors.ts';
import type { TextFile } from '../input/text.ts';
import type { Config } from './config.ts';

interface PolicyInputs {
  config: Config;
  /** Reads a file that the config names. */
  read(name: string): Promise<TextFile>;
  /** The policy of the last run. */
  previous: Policy | null;
  now: Date;
  /** Nobody is there to mend a broken file, so its last good content stays in force and the policy says so. */
  unattended?: boolean;
}

export async function loadPolicy({ config, read, previous, now, unattended }: PolicyInputs): Promise<Policy> {
  const problems: string[] = [];
  async function load<T>(name: string | undefined, parse: (file: TextFile) => T, last?: T): Promise<T | undefined> {
    try {
      return name === undefined ? undefined : parse(await read(name));
    } catch (error) {
      if (!unattended || !(error instanceof InputError)) throw error;
      problems.push(`${error.message} Until it is mended, its last good content is in force.`);
      return last;
    }
  }

  const { timeZone, fiscalYearStart, maxAge, dueDays, teams, systemNamespaces, ownerKey, manyNamespaces } = config;
  const { roster, ...identity } = config.identity;
  const { file: register, ...exceptions } = config.exceptions;
  const policy: Policy = {
    checks: {
      clusters: config.clusters.map(({ name, environment, maxAge }) => ({ name, environment, maxAge })),
      systemNamespaces,
      identity,
      roster: (await load(roster, (file) => parseRoster(file, timeZone, now), previous?.checks.roster)) ?? null,
      ownerKey,
      manyNamespaces,
      templates: config.templates,
      serviceAccounts: config.serviceAccounts,
      purposes: config.purposes,
      justifications: (await load(config.justifications, parseJustifications, previous?.checks.justifications)) ?? [],
    },
    timeZone,
    fiscalYearStart,
    maxAge,
    dueDays,
    teams,
    exceptions,
    register: (await load(register, parseRegister, previous?.register)) ?? [],
    problems,
    configured: true,
  };
  return withHistory(policy, previous, now);
}
