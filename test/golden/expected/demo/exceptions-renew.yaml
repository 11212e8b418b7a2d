- id: EX-4
  cluster: '*'
  subject: serviceaccount:monitoring/scraper
  checks: [node-proxy]
  owner: platform
  approver: cto@example.com
  approved: '2027-01-06'
  reason: Until the scraper can use nodes/metrics
  expires: '2027-04-06'
- id: EX-3
  cluster: '*'
  subject: serviceaccount:backup/archiver
  checks: [secrets-read]
  owner: platform
  approver: cto@example.com
  approved: '2027-01-06'
  reason: Nightly backup 每晚备份全部命名空间
  expires: '2027-04-06'
