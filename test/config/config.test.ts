import { expect, test } from 'vitest';
import { parseConfig } from '../../shared/config/config.ts';
import { DEFAULTS } from '../../shared/config/defaults.ts';

test('an empty config file means the same as none', () => {
  expect(JSON.stringify(parseConfig({ name: 'rbac-ledger.yaml', text: '' }))).toBe(JSON.stringify(DEFAULTS));
});
