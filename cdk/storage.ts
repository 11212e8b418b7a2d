import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AnyPrincipal, ArnPrincipal, Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Alias, Key, KeySpec, KeyUsage } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption, type BucketProps, ObjectLockRetention } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import type { StackConfig } from '../lambdas/layout.ts';
import { sha256 } from '../shared/ledger/format.ts';
import { parseS3Url } from '../shared/ledger/s3-client.ts';
import type { Deployment } from './deployment.ts';

/** Kept when the stack is deleted, but not when its first deploy is rolled back, which would block the second. */
const KEEP = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

/** Longer than the 14 days in which an execution can be redriven. */
const WORK_DAYS = 15;

export class Storage extends Construct {
  readonly evidence: Bucket;
  readonly evidenceKey: Key;
  readonly signingKeyArn: string;
  readonly work: Bucket;
  readonly workName: string;
  readonly inbox?: Bucket;
  readonly policy?: Bucket;
  private readonly accessLogs: Bucket;

  constructor(scope: Construct, { config, policyUrls }: Deployment) {
    super(scope, 'Storage');
    this.accessLogs = this.bucket('AccessLogs', { lifecycleRules: [{ expiration: Duration.days(400) }] });
    this.evidenceKey = new Key(this, 'EvidenceKey', {
      description: 'Encrypts the evidence of rbac-ledger. Without it the evidence cannot be read.',
      enableKeyRotation: true,
      removalPolicy: KEEP,
    });
    this.evidence = this.evidenceBucket(config);
    this.signingKeyArn = this.signingKey(config.signing.kmsKey);
    // A fixed name lets policies hold plain ARNs. The account and the hash make it globally unique.
    this.workName = `${config.aws.name.slice(0, 32)}-work-${config.aws.account}-${sha256(config.store).slice(0, 8)}`;
    this.work = this.bucket('Work', { bucketName: this.workName, lifecycleRules: emptiedAfter(WORK_DAYS) });
    this.inbox = config.inbox ? this.inboxBucket(config.inbox, config) : undefined;
    const [policyUrl] = policyUrls;
    if (policyUrl) this.policy = this.bucket('Policy', { bucketName: parseS3Url(policyUrl).bucket, versioned: true });
  }

  private bucket(id: string, props: BucketProps): Bucket {
    const bucket = new Bucket(this, id, {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      encryption: BucketEncryption.S3_MANAGED,
      enforceSSL: true,
      minimumTLSVersion: 1.2,
      // CloudFormation cannot delete a bucket that holds anything, and would fail the stack's deletion.
      removalPolicy: KEEP,
      ...(this.accessLogs && { serverAccessLogsBucket: this.accessLogs, serverAccessLogsPrefix: `${id}/` }),
      ...props,
    });
    bucket.policy?.applyRemovalPolicy(KEEP);
    return bucket;
  }

  private evidenceBucket({ store, aws }: StackConfig): Bucket {
    const bucket = this.bucket('Evidence', {
      bucketName: parseS3Url(store).bucket,
      versioned: true,
      objectLockDefaultRetention: ObjectLockRetention[aws.retention.mode](Duration.days(aws.retention.days)),
      encryption: BucketEncryption.KMS,
      encryptionKey: this.evidenceKey,
      bucketKeyEnabled: true,
    });
    const deny = (sid: string, actions: string[], conditions?: Record<string, unknown>): unknown =>
      bucket.addToResourcePolicy(
        new PolicyStatement({
          sid,
          effect: Effect.DENY,
          principals: [new AnyPrincipal()],
          actions,
          resources: [bucket.arnForObjects('*')],
          conditions,
        }),
      );
    // Object Lock protects versions only. These keep a delete marker or a second version from hiding one.
    deny('NoDeletes', ['s3:DeleteObject', 's3:DeleteObjectVersion', 's3:BypassGovernanceRetention']);
    deny('CreateOnly', ['s3:PutObject'], { Null: { 's3:if-none-match': 'true' } });
    return bucket;
  }

  private inboxBucket(url: string, { aws }: StackConfig): Bucket {
    const { bucket: bucketName, prefix } = parseS3Url(url);
    const bucket = this.bucket('Inbox', { bucketName, lifecycleRules: emptiedAfter(aws.inboxDays) });
    for (const [folder, arns] of Object.entries(aws.uploaders)) {
      const principals = arns.map((arn) => new ArnPrincipal(arn));
      const resources = [bucket.arnForObjects(`${prefix}${folder}/*`)];
      bucket.addToResourcePolicy(new PolicyStatement({ principals, actions: ['s3:PutObject'], resources }));
    }
    return bucket;
  }

  private signingKey(name: string): string {
    if (name.startsWith('arn:')) return name;
    const targetKey = new Key(this, 'SigningKey', {
      description: 'Signs the entries of rbac-ledger.',
      keySpec: KeySpec.ECC_NIST_P256,
      keyUsage: KeyUsage.SIGN_VERIFY,
      removalPolicy: KEEP,
    });
    new Alias(this, 'SigningAlias', { aliasName: name, targetKey, removalPolicy: KEEP });
    return targetKey.keyArn;
  }
}

function emptiedAfter(days: number): BucketProps['lifecycleRules'] {
  return [{ expiration: Duration.days(days), abortIncompleteMultipartUploadAfter: Duration.days(1) }];
}
