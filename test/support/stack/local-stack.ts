import { CreateAliasCommand, CreateKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { CreateBucketCommand, PutObjectCommand, PutObjectLockConfigurationCommand, S3Client } from '@aws-sdk/client-s3';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CreateEmailIdentityCommand, SESv2Client } from '@aws-sdk/client-sesv2';
import { awsServer } from '../servers/aws.ts';
import { startMinio } from '../servers/minio.ts';
import { startMoto } from '../servers/moto.ts';
import { startGateway } from './gateway.ts';
import { lambdaService } from './lambda.ts';
import { stepFunctions } from './step-functions.ts';

/** moto's account, which it puts in every ARN. */
export const ACCOUNT = '123456789012';
export const REGION = 'us-east-1';

async function createResources(stack, config) {
  const s3 = new S3Client(config);
  for (const { Properties } of stack.ofType('S3::Bucket').filter((each) => each.Properties.BucketName)) {
    const { BucketName: Bucket, ObjectLockEnabled, ObjectLockConfiguration } = Properties;
    await s3.send(new CreateBucketCommand({ Bucket, ObjectLockEnabledForBucket: ObjectLockEnabled }));
    if (ObjectLockEnabled) await s3.send(new PutObjectLockConfigurationCommand({ Bucket, ObjectLockConfiguration }));
  }
  const kms = new KMSClient(config);
  for (const { Properties: alias } of stack.ofType('KMS::Alias')) {
    const { KeySpec, KeyUsage } = stack.resources.find(({ arn }) => arn === alias.TargetKeyId).Properties;
    const { KeyMetadata } = await kms.send(new CreateKeyCommand({ KeySpec, KeyUsage }));
    await kms.send(new CreateAliasCommand({ AliasName: alias.AliasName, TargetKeyId: KeyMetadata.KeyId }));
  }
  await new SESv2Client(config).send(new CreateEmailIdentityCommand({ EmailIdentity: 'example.com' }));
}

/**
 * Deploys a synthesized stack on this machine. moto interprets the state machine and stands in for most services, and
 * MinIO holds the evidence. A test may set `intercept` to answer a request itself.
 */
export async function deployLocally(stack, eks?) {
  const workBucket = stack.bucket('Work').Properties.BucketName;
  const gateway = await startGateway(stack, async (request) => {
    const { service, url, body } = request;
    const intercepted = await local.intercept?.(request);
    if (intercepted) return intercepted;
    if (service === 'states') return steps.answer(request);
    if (service === 'eks' || service === 'sts') return eks.endpoint;
    // The interpreter signs with a key of its own, which MinIO would refuse.
    if (service === 's3' && url.pathname.split('/')[1] !== workBucket) return minio.endpoint;
    if (service !== 'lambda') return moto.endpoint;
    const handler = decodeURIComponent(url.pathname.split('/')[3]).split('-').at(-1);
    const { reply, failed } = await lambda.invoke(handler, JSON.parse(body));
    return { status: 200, headers: failed ? { 'x-amz-function-error': 'Unhandled' } : {}, body: JSON.stringify(reply) };
  });
  // The interpreter calls Lambda and S3 at MOTO_PORT.
  const [minio, moto] = await Promise.all([startMinio(), startMoto({ MOTO_PORT: String(gateway.port) })]);
  const { env, clientConfig } = awsServer(`http://127.0.0.1:${gateway.port}`, async () => {});
  const lambda = lambdaService(stack, env);
  const steps = await stepFunctions(stack, moto);

  const local = {
    env,
    clientConfig,
    lambda,
    gateway,
    intercept: undefined,
    ...steps,

    put(url, Body) {
      const { host: Bucket, pathname } = new URL(url);
      return new S3Client(clientConfig).send(new PutObjectCommand({ Bucket, Key: pathname.slice(1), Body }));
    },

    secret: (Name, SecretString) =>
      new SecretsManagerClient(clientConfig).send(new CreateSecretCommand({ Name, SecretString })),

    /** Every message that SES accepted, as it was sent. */
    mail: () =>
      gateway.passed
        .filter(({ body, status }) => body && status === 200)
        .flatMap(({ body }) => JSON.parse(body).Content?.Raw.Data ?? [])
        .map((data) => Buffer.from(data, 'base64')),

    async stop() {
      for (const { kill } of lambda.running) kill();
      gateway.stop();
      await Promise.all([minio.stop(), moto.stop()]);
    },
  };
  await createResources(stack, clientConfig);
  return local;
}
