# One config for the stack and the command line. docs/stack.md explains the aws section.
# Bucket names are global: put your own in. The stack makes all three buckets.
store: s3://example-rbac-evidence
inbox: s3://example-rbac-inbox
timeZone: Europe/Berlin

signing:
  kmsKey: alias/rbac-ledger

# Read from S3 at every run, so they change without a deploy.
exceptions:
  file: s3://example-rbac-policy/exceptions.yaml
identity:
  roster: s3://example-rbac-policy/roster.csv

clusters:
  - name: prod
    environment: production
    eks: { region: eu-central-1 }
  - name: payments
    environment: production
    eks: { region: eu-west-1, roleArn: "arn:aws:iam::444455556666:role/rbac-ledger-reader" }
  - name: analytics
    secret: rbac-ledger/collector/analytics
  - name: factory
    inbox: true
    maxAge: 35d

# Every other EKS cluster in these accounts and regions.
discover:
  - regions: [eu-central-1, eu-west-1]
  - regions: [eu-west-1]
    roleArn: arn:aws:iam::444455556666:role/rbac-ledger-reader

teams:
  - name: platform
    addresses: [platform@example.com]
    clusters: ["*"]

mail:
  from: rbac-ledger@example.com
  compliance: [compliance@example.com]

reviews:
  coordinators: [compliance@example.com]

aws:
  account: "111122223333"
  region: eu-central-1
  alarms: [platform@example.com]
  retention: { days: 2557, mode: governance }
  rechecks:
    followUps: [1d, 7d]
  reclaim:
    clusters:
      - name: prod
      - name: analytics
        secret: rbac-ledger/reclaimer/analytics
