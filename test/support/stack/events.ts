import { randomUUID } from 'node:crypto';

// Events in the shapes that EventBridge delivers, cut to the fields that matter.

function envelope(source, type, { account = '111122223333', region = 'eu-west-1' }, detail) {
  return { version: '0', id: randomUUID(), source, 'detail-type': type, account, region, resources: [], detail };
}

export function recheckEvent(detail) {
  return envelope('example.siem', 'rbac-ledger recheck', {}, detail);
}

export function guardDutyFinding({ name, account, region }, eventFirstSeen?, severity = 8) {
  const eksClusterDetails = { name, arn: `arn:aws:eks:${region}:${account}:cluster/${name}` };
  return envelope(
    'aws.guardduty',
    'GuardDuty Finding',
    { account, region },
    {
      schemaVersion: '2.0',
      accountId: account,
      region,
      type: 'Policy:Kubernetes/AnonymousAccessGranted',
      severity,
      resource: { resourceType: 'EKSCluster', eksClusterDetails },
      service: { serviceName: 'guardduty', eventFirstSeen },
    },
  );
}

export function clusterCreated({ name, account, region }) {
  const detail = { eventSource: 'eks.amazonaws.com', eventName: 'CreateCluster', requestParameters: { name } };
  return envelope('aws.eks', 'AWS API Call via CloudTrail', { account, region }, detail);
}
