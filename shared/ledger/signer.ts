import { createPrivateKey, createPublicKey, type KeyObject, sign } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { errorMessage, InputError } from '../input/errors.ts';
import { digestFor, encodePublicKey, type Signer } from './signature.ts';

export type Signing = { keyFile: string } | { kmsKey: string };

const KEY_TYPES = ['ec', 'ed25519', 'rsa'];

async function readPrivateKey(file: string): Promise<KeyObject> {
  const pem = await readFile(file).catch((cause: unknown) => {
    throw new InputError(`Cannot read the signing key ${file}: ${errorMessage(cause)}`, { cause });
  });
  try {
    const key = createPrivateKey(pem);
    if (KEY_TYPES.includes(key.asymmetricKeyType ?? '')) return key;
    throw new Error(`${key.asymmetricKeyType} keys are not supported`);
  } catch (cause) {
    throw new InputError(
      `${file} is not an Ed25519, ECDSA or RSA private key in PEM without a passphrase. ` +
        'Make one with `openssl genpkey -algorithm ed25519 -out FILE`.',
      { cause },
    );
  }
}

async function fileSigner(file: string): Promise<Signer> {
  const key = await readPrivateKey(file);
  const publicKey = encodePublicKey(createPublicKey(key));
  return async (message) => ({ publicKey, value: sign(digestFor(key), message, key).toString('base64') });
}

/** The key is first touched when an entry is written, so those who only read need no access to it. */
export function signerFor(signing: Signing | undefined): Signer | undefined {
  if (!signing) return undefined;
  let signer: Signer | undefined;
  return async (message) => {
    signer ??=
      'keyFile' in signing
        ? await fileSigner(signing.keyFile)
        : await (await import('./kms-signer.ts')).kmsSigner(signing.kmsKey);
    return signer(message);
  };
}
