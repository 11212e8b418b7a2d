import { GetPublicKeyCommand, KMSClient, SignCommand } from '@aws-sdk/client-kms';
import { errorMessage, InputError } from '../input/errors.ts';
import type { Signer } from './signature.ts';
import { StoreError } from './store.ts';

const ALGORITHMS = ['ECDSA_SHA_256', 'RSASSA_PKCS1_V1_5_SHA_256'] as const;

/** Needs kms:GetPublicKey and kms:Sign on the key, which is named by id, alias or ARN. */
export async function kmsSigner(KeyId: string): Promise<Signer> {
  const region = KeyId.startsWith('arn:') ? KeyId.split(':')[3] : undefined;
  const client = new KMSClient({
    region,
    maxAttempts: 5,
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 30_000 },
  });
  const fail = (cause: unknown): never => {
    throw new StoreError(`Cannot sign with the KMS key ${KeyId}: ${errorMessage(cause)}`, { cause });
  };
  const { PublicKey, SigningAlgorithms } = await client.send(new GetPublicKeyCommand({ KeyId })).catch(fail);
  const SigningAlgorithm = ALGORITHMS.find((algorithm) => SigningAlgorithms?.includes(algorithm));
  if (!PublicKey || !SigningAlgorithm) {
    throw new InputError(`The KMS key ${KeyId} cannot sign entries. Use an ECC_NIST_P256 key for SIGN_VERIFY.`);
  }
  return async (Message) => {
    const request = new SignCommand({ KeyId, Message, MessageType: 'RAW', SigningAlgorithm });
    const { Signature = new Uint8Array() } = await client.send(request).catch(fail);
    return { publicKey: Buffer.from(PublicKey).toString('base64'), value: Buffer.from(Signature).toString('base64') };
  };
}
