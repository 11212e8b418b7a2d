import { toYaml } from '../documents/yaml.ts';
import type { Exception } from '../governance/register.ts';
import { toCsv } from '../tables/csv.ts';
import { REGISTER_FIELDS, registerColumns } from '../tables/register.ts';

export function registerYaml(entries: Exception[]): string {
  const fields = (entry: Exception): [string, string | string[]][] =>
    REGISTER_FIELDS.map(([heading, cell]) => {
      const values = [cell(entry)].flat();
      return [heading, values.length > 1 || heading === 'checks' ? values : (values[0] ?? '')];
    });
  const filled = entries.map((entry) => Object.fromEntries(fields(entry).filter(([, value]) => value !== '')));
  return entries.length === 0 ? '' : toYaml(filled, { flowLevel: 2, lineWidth: -1 });
}

export function registerCsv(entries: Exception[]): string {
  return entries.length === 0 ? '' : toCsv(registerColumns(), entries);
}
