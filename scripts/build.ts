import { chmod } from 'node:fs/promises';
import { bundle } from './bundle.ts';

await bundle(['cli/rbac-ledger.ts'], 'dist');
await chmod('dist/rbac-ledger.js', 0o755);
