import { Duration } from 'aws-cdk-lib';
import {
  AccountRootPrincipal,
  ArnPrincipal,
  CompositePrincipal,
  Effect,
  ManagedPolicy,
  PolicyStatement,
  Role,
} from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type { AwsConfig } from '../shared/config/aws.ts';
import { allow, type Permissions } from './permissions.ts';
import type { Storage } from './storage.ts';

export function addAuditorRole(scope: Construct, aws: AwsConfig, { inbox }: Storage, may: Permissions): Role {
  const trusted = aws.auditors.map((arn) => new ArnPrincipal(arn));
  const role = new Role(scope, 'Auditor', {
    roleName: `${aws.name}-auditor`,
    description: 'Reads and verifies the evidence of rbac-ledger, and can change nothing.',
    assumedBy: trusted.length > 0 ? new CompositePrincipal(...trusted) : new AccountRootPrincipal(),
    maxSessionDuration: Duration.hours(8),
  });
  allow(role, may.audit());
  // Raw dumps may hold secrets. This holds even if someone attaches ReadOnlyAccess to the role.
  inbox?.addToResourcePolicy(
    new PolicyStatement({
      sid: 'NoAuditors',
      effect: Effect.DENY,
      principals: [role],
      actions: ['s3:*'],
      resources: [inbox.bucketArn, inbox.arnForObjects('*')],
    }),
  );
  return role;
}

/** All that `recheck --aws` needs. */
export function addResponderPolicy(scope: Construct, aws: AwsConfig, may: Permissions): ManagedPolicy {
  return new ManagedPolicy(scope, 'Responder', {
    managedPolicyName: `${aws.name}-responder`,
    statements: may.startJobs().map((need) => new PolicyStatement(need)),
  });
}
