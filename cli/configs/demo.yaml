# The demo's made-up company. `rbac-ledger demo` writes this folder afresh each time.
store: .rbac-ledger
clusters:
  - { name: production, environment: production }
  - { name: staging, environment: staging }
  - { name: edge, environment: edge }
teams:
  - { name: platform, addresses: platform@example.com, clusters: "*" }
  - { name: shop, addresses: shop@example.com, namespaces: [shop, ci] }
  - { name: payments, addresses: payments@example.com, namespaces: payments }
mail:
  from: rbac-ledger@example.com
  compliance: compliance@example.com
identity:
  users: "*@example.com"
  roster: roster.csv
exceptions:
  file: exceptions.csv
  twoApprovers: [cluster-admin, rbac-*]
templates:
  - { name: application-releaser, holders: "group:*-developers" }
  - { name: platform-operator, holders: "group:platform-engineers" }
serviceAccounts:
  - { subject: "serviceaccount:backup/archiver", purpose: backup }
  - { subject: "serviceaccount:ci/runner", purpose: build }
