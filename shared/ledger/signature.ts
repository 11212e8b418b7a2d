import { createPublicKey, hash, type KeyObject, verify } from 'node:crypto';

/** Both in base64: the key as DER SubjectPublicKeyInfo, and the signature as OpenSSL and KMS write it. */
export interface Signature {
  publicKey: string;
  value: string;
}

export type Signer = (message: Buffer) => Promise<Signature>;

/** The prefix keeps a signature that the same key made for another purpose from passing as an entry's. */
export function signedMessage(seal: string): Buffer {
  return Buffer.from(`rbac-ledger entry ${seal}`);
}

/** Ed25519 hashes the message itself. */
export function digestFor(key: KeyObject): string | null {
  return key.asymmetricKeyType === 'ed25519' ? null : 'sha256';
}

export function encodePublicKey(key: KeyObject): string {
  return key.export({ type: 'spki', format: 'der' }).toString('base64');
}

export function decodePublicKey(publicKey: string): KeyObject {
  return createPublicKey({ key: Buffer.from(publicKey, 'base64'), type: 'spki', format: 'der' });
}

/** What `openssl pkey -pubin -outform DER | sha256sum` prints. */
export function keyFingerprint(publicKey: string): string {
  return hash('sha256', Buffer.from(publicKey, 'base64'));
}

/** Whether the key that a signature names made it. That says nothing of whose key it is. */
export function holds({ publicKey, value }: Signature, message: Buffer): boolean {
  try {
    const [key, bytes] = [decodePublicKey(publicKey), Buffer.from(value, 'base64')];
    // Decoding base64 forgives stray characters, and an edit must not be forgiven.
    const exact = encodePublicKey(key) === publicKey && bytes.toString('base64') === value;
    return exact && verify(digestFor(key), message, key, bytes);
  } catch {
    return false;
  }
}
