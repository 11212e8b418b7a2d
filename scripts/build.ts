import { bundle } from './bundle.ts';

await bundle(['cli/rbac-ledger.ts'], 'dist');
