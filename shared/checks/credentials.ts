import { grantsInForce } from '../rbac/grants.ts';
import { READ, rule, WRITE } from '../rbac/rules.ts';
import { permissionCheck, rulesAllowing } from './permission.ts';

export const SECRETS_READ = permissionCheck({
  id: 'secrets-read',
  title: 'Reads secrets',
  severity: 'critical',
  cis: '5.1.2',
  consequence: 'Can read stored passwords, keys and tokens. Listing secrets shows their contents too.',
  fix: 'Remove get, list and watch on secrets, or allow get alone on the named secrets that are needed.',
  asks: { anywhere: [rule(READ, '', 'secrets')] },
});

export const SECRETS_WRITE = permissionCheck({
  id: 'secrets-write',
  title: 'Writes secrets',
  severity: 'high',
  consequence: "Can replace passwords and keys, and have the cluster issue another account's token.",
  fix: 'Remove create, update and patch on secrets, or limit update and patch to named ones.',
  asks: { anywhere: [rule(WRITE, '', 'secrets')] },
});

export const TOKEN_CREATE = permissionCheck({
  id: 'token-create',
  title: "Issues service accounts' tokens",
  severity: 'critical',
  cis: '5.1.13',
  consequence: 'Can obtain the credentials of a service account, and with them all of its access.',
  fix: 'Remove create on serviceaccounts/token, or limit it to the named accounts that it serves.',
  asks: { anywhere: [rule(['create'], '', 'serviceaccounts/token')] },
});

const AUTHENTICATION = 'authentication.k8s.io';

export const IMPERSONATE = permissionCheck({
  id: 'impersonate',
  title: 'Acts as someone else',
  severity: 'critical',
  cis: '5.1.8',
  consequence: 'Can act as another user, group or service account, with all of their access.',
  fix: 'Remove the impersonate verbs, and grant the access that is needed directly.',
  anyName: true,
  asks: {
    anywhere: [
      rule(['impersonate'], '', 'serviceaccounts'),
      rule(['impersonate:serviceaccount'], AUTHENTICATION, 'serviceaccounts'),
    ],
    clusterWide: [
      rule(['impersonate'], '', 'users groups'),
      rule(['impersonate:user-info'], AUTHENTICATION, 'users groups'),
      rule(['impersonate:arbitrary-node', 'impersonate:associated-node'], AUTHENTICATION, 'nodes'),
    ],
  },
});

const CLIENT_SIGNER = ['kubernetes.io/kube-apiserver-client', 'kubernetes.io/*'];
const APPROVAL = rule(['update', 'patch'], 'certificates.k8s.io', 'certificatesigningrequests/approval');
const SIGNER = rule(['approve'], 'certificates.k8s.io', 'signers', CLIENT_SIGNER);

export const CSR_APPROVE = permissionCheck({
  id: 'csr-approve',
  title: 'Approves certificates',
  severity: 'high',
  cis: '5.1.11',
  consequence: 'Can approve certificates. A client certificate logs in as anyone, and cannot be revoked.',
  fix: 'Remove update and patch on certificatesigningrequests/approval, or allow approve only for a signer of your own.',
  asks: { clusterWide: [APPROVAL] },
  refine(hit, { access }) {
    const signs = rulesAllowing({ clusterWide: [SIGNER] });
    const signing = grantsInForce(access, [hit.subject], null).filter((grant) => signs(grant).length > 0);
    if (signing.length === 0) return hit;
    return {
      ...hit,
      severity: 'critical',
      grants: [...new Set([...hit.grants, ...signing])],
      behind: rulesAllowing({ clusterWide: [APPROVAL, SIGNER] }),
      detail: 'It may approve for the signer of client certificates.',
    };
  },
});
