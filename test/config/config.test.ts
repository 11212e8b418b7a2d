import { expect, test } from 'vitest';
import { defaultConfig, parseConfig } from '../../shared/config/config.ts';

test('an empty config file means the same as none', () => {
  expect(JSON.stringify(parseConfig({ name: 'rbac-ledger.yaml', text: '' }))).toBe(JSON.stringify(defaultConfig()));
});
