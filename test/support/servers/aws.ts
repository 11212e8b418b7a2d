export const CREDENTIALS = { accessKeyId: 'testing', secretAccessKey: 'testing-secret' };
const REGION = 'us-east-1';

/** A local stand-in for AWS. */
export interface AwsServer {
  endpoint: string;
  /** Points the SDK at this server, and away from real credentials and the instance metadata service. */
  env: Record<string, string>;
  /** The same, for a client's constructor. */
  clientConfig: { endpoint: string; region: string; credentials: typeof CREDENTIALS; forcePathStyle: true };
  stop(): Promise<void>;
}

export function awsServer(endpoint: string, stop: () => Promise<void>): AwsServer {
  const env = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
    AWS_REGION: REGION,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const clientConfig = { endpoint, region: REGION, credentials: { ...CREDENTIALS }, forcePathStyle: true } as const;
  return { endpoint, env, clientConfig, stop };
}
