import { Validations } from 'aws-cdk-lib';
import { PolicyStatement, type Role } from 'aws-cdk-lib/aws-iam';
import { awsPartition, workflowArn } from '../lambdas/jobs.ts';
import { ENTRIES, OBJECTS } from '../shared/ledger/format.ts';
import { parseS3Url } from '../shared/ledger/s3-client.ts';
import type { ClusterArns } from './cluster-access.ts';
import type { Deployment } from './deployment.ts';
import type { Storage } from './storage.ts';

/** One statement of a role's policy. A wildcard in it fails cdk-nag unless `why` gives the reason. */
export interface Statement {
  actions: string[];
  resources: string[];
  conditions?: Record<string, unknown>;
  why?: string;
}

export function allow(role: Role, needs: Statement[]): void {
  for (const { why, ...statement } of needs.filter(({ resources }) => resources.length > 0)) {
    role.addToPrincipalPolicy(new PolicyStatement(statement));
    if (!why) continue;
    for (const resource of statement.resources.filter((each) => each.includes('*')))
      Validations.of(role).acknowledge({ id: `AwsSolutions-IAM5[Resource::${resource}]`, reason: why });
  }
}

/** The permissions that roles are built from. No other code grants a function anything but its logs. */
export class Permissions {
  private readonly arn: string;

  constructor(
    private readonly deployment: Deployment,
    private readonly storage: Storage,
  ) {
    this.arn = `arn:${awsPartition(deployment.config.aws.region)}`;
  }

  /** Without the right to list, S3 answers 403 for a key that is merely missing. */
  private list(url: string): Statement {
    return { actions: ['s3:ListBucket'], resources: [`${this.arn}:s3:::${parseS3Url(url).bucket}`] };
  }

  private files(url: string, actions: string[], folders: string[]): Statement {
    const { bucket, prefix } = parseS3Url(url);
    const resources = folders.map((folder) => `${this.arn}:s3:::${bucket}/${prefix}${folder && `${folder}/`}*`);
    return { actions, resources, why: 'Keys are made at run time, so the right covers their folder.' };
  }

  private evidenceKey(action: string): Statement {
    const conditions = { StringLike: { 'kms:ViaService': `s3.${this.deployment.config.aws.region}.amazonaws.com*` } };
    return { actions: [action], resources: [this.storage.evidenceKey.keyArn], conditions };
  }

  readEvidence(): Statement[] {
    const { store } = this.deployment.config;
    return [this.list(store), this.files(store, ['s3:GetObject'], ['']), this.evidenceKey('kms:Decrypt')];
  }

  writeEvidence(...folders: string[]): Statement[] {
    const write = this.files(this.deployment.config.store, ['s3:PutObject'], folders);
    return [...this.readEvidence(), write, this.evidenceKey('kms:GenerateDataKey')];
  }

  /** Appending signed ledger entries and their objects, and writing to any further folders. */
  append(...folders: string[]): Statement[] {
    const sign = { actions: ['kms:Sign', 'kms:GetPublicKey'], resources: [this.storage.signingKeyArn] };
    return [...this.writeEvidence(ENTRIES, OBJECTS, ...folders), sign];
  }

  extendLocks(): Statement[] {
    const actions = ['s3:GetObjectRetention', 's3:PutObjectRetention'];
    return [...this.readEvidence(), this.files(this.deployment.config.store, actions, [''])];
  }

  audit(): Statement[] {
    const { store } = this.deployment.config;
    return [
      ...this.readEvidence(),
      {
        ...this.list(store),
        actions: ['s3:ListBucketVersions', 's3:GetBucketObjectLockConfiguration', 's3:GetBucketPolicy'],
      },
      this.files(store, ['s3:GetObjectVersion', 's3:GetObjectRetention'], ['']),
      { actions: ['kms:GetPublicKey'], resources: [this.storage.signingKeyArn] },
      ...this.readPolicy(),
    ];
  }

  readPolicy(): Statement[] {
    const { policyUrls } = this.deployment;
    const resources = policyUrls.map((url) => url.replace('s3://', `${this.arn}:s3:::`));
    return [...policyUrls.slice(0, 1).map((url) => this.list(url)), { actions: ['s3:GetObject'], resources }];
  }

  readInbox(folder = ''): Statement[] {
    const { inbox } = this.deployment.config;
    return inbox ? [this.list(inbox), this.files(inbox, ['s3:GetObject'], [folder])] : [];
  }

  work(actions: ('Get' | 'Put' | 'Delete')[], ...folders: string[]): Statement[] {
    const url = `s3://${this.storage.workName}`;
    const objectActions = actions.map((action) => `s3:${action}Object`);
    const files = this.files(url, objectActions, folders);
    return actions.includes('Get') ? [this.list(url), files] : [files];
  }

  startJobs(): Statement[] {
    return [{ actions: ['states:StartExecution'], resources: [workflowArn(this.deployment.config.aws)] }];
  }

  sendMail(): Statement[] {
    const { aws, mail } = this.deployment.config;
    const ses = `${this.arn}:ses:${mail.ses?.region ?? aws.region}:${aws.account}`;
    return [
      {
        actions: ['ses:SendEmail', 'ses:SendRawEmail'],
        resources: [`${ses}:identity/*`, `${ses}:configuration-set/*`],
        conditions: { StringEquals: { 'ses:FromAddress': mail.from } },
        why: "The sender is fixed. SES also checks an identity's default configuration set, and in the sandbox each recipient.",
      },
    ];
  }

  reach({ roles, secrets, clusters }: ClusterArns): Statement[] {
    const why = 'Discovery, or a fleet too large to name in one policy, needs a pattern.';
    return [
      { actions: ['sts:AssumeRole'], resources: roles, why },
      { actions: ['eks:DescribeCluster'], resources: clusters, why },
      { actions: ['secretsmanager:GetSecretValue'], resources: secrets, why },
      {
        actions: ['kms:Decrypt'],
        resources: secrets.length > 0 ? ['*'] : [],
        conditions: {
          StringLike: { 'kms:EncryptionContext:SecretARN': secrets, 'kms:ViaService': 'secretsmanager.*' },
        },
        why: 'A secret may have a key of its own. The conditions allow only decrypting these secrets.',
      },
    ];
  }

  listClusters({ clusters }: ClusterArns): Statement[] {
    const resources = clusters.length > 0 ? ['*'] : [];
    return [{ actions: ['eks:ListClusters'], resources, why: 'The action takes no resource.' }];
  }

  readAccessEntries({ clusters }: ClusterArns): Statement[] {
    const entries = clusters.map((cluster) => `${cluster.replace(':cluster/', ':access-entry/')}/*`);
    const why = 'Every access entry of the cluster is audited.';
    return [
      { actions: ['eks:ListAccessEntries'], resources: clusters, why },
      { actions: ['eks:DescribeAccessEntry', 'eks:ListAssociatedAccessPolicies'], resources: entries, why },
    ];
  }
}
