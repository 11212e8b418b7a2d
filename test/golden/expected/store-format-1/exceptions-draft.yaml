- id: EX-72d33132
  cluster: edge
  subject: group:sre
  checks: [secrets-read]
  owner: ops@example.com
  approver: [ciso@example.com, cto@example.com]
  approved: '2027-01-06'
  reason: Needed
  expires: '2027-04-06'
