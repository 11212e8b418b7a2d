- id: EX-2e94f636
  cluster: edge
  subject: group:support
  checks: [cluster-admin, cluster-mismatch]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
- id: EX-c4cc8429
  cluster: [edge, production, staging]
  subject: serviceaccount:monitoring/scraper
  checks: [node-proxy]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
- id: EX-74f6a60d
  cluster: production
  subject: user:mara@example.com
  namespace: payments
  checks: [departed-user, events-delete, impersonate, network-write, pod-exec, pod-tunnel, secrets-read, secrets-write, token-create, workload-write]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
- id: EX-eab1e01e
  cluster: production
  subject: serviceaccount:payments/settlement
  namespace: payments
  checks: [workload-write]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
- id: EX-5b4c7ad1
  cluster: production
  subject: user:tomas@example.com
  namespace: payments
  checks: [pod-tunnel, temporary-overdue]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
- id: EX-ed34db5f
  cluster: production
  subject: group:guardrail:pod-security
  namespace: payments
  checks: [guardrail-weakened]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
- id: EX-e9e7540e
  cluster: production
  subject: group:guardrail:ClusterPolicy/signed-images
  checks: [guardrail-weakened]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
- id: EX-fb15ddf5
  cluster: staging
  subject: group:shop-developers
  namespace: ci
  checks: [events-delete, impersonate, network-write, pod-exec, pod-tunnel, secrets-read, secrets-write, token-create, workload-write]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
- id: EX-74e3f7f3
  cluster: staging
  subject: serviceaccount:ci/runner
  checks: [workload-write]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
- id: EX-8853f098
  cluster: staging
  subject: serviceaccount:shop/queue-operator
  namespace: shop
  checks: [wildcard]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
