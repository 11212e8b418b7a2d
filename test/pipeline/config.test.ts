import { expect, test } from 'vitest';
import { parseConfig } from '../../shared/pipeline/config/config.ts';
import { DEFAULTS } from '../../shared/pipeline/config/defaults.ts';

test('an empty config file means the same as none', () => {
  expect(JSON.stringify(parseConfig({ name: 'rbac-ledger.yaml', text: '' }))).toBe(JSON.stringify(DEFAULTS));
});
