- id: EX-1
  cluster: production
  subject: group:sre
  checks: [secrets-read]
  owner: ana@example.com
  approver: cto@example.com
  approved: '2027-01-06'
  reason: On call
  expires: '2027-04-06'
