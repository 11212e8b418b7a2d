import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from './process.ts';

export interface Certificate {
  certFile: string;
  keyFile: string;
  cert: string;
  key: string;
}

export interface Authority extends Certificate {
  /** A certificate for a subject such as `/CN=ana/O=sre`, good for a client and for a server on 127.0.0.1. */
  issue(subject: string): Promise<Certificate>;
}

export async function createAuthority(folder: string): Promise<Authority> {
  const openssl = (...args: string[]): Promise<unknown> => promisify(execFile)(findProgram('openssl'), args);
  const config = join(folder, 'openssl.cnf');
  writeFileSync(config, '[req]\ndistinguished_name=name\n[name]\n');

  async function create(subject: string, extra: string[]): Promise<Certificate> {
    const stem = join(folder, randomUUID());
    const [certFile, keyFile] = [`${stem}.crt`, `${stem}.key`];
    await openssl('ecparam', '-name', 'prime256v1', '-genkey', '-noout', '-out', keyFile);
    await openssl('req', '-x509', '-config', config, '-key', keyFile, '-subj', subject, '-out', certFile, ...extra);
    return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
  }

  const ca = await create('/CN=rbac-ledger test CA', ['-addext', 'basicConstraints=critical,CA:TRUE']);
  const signed = ['-CA', ca.certFile, '-CAkey', ca.keyFile, '-addext', 'subjectAltName=IP:127.0.0.1'];
  return { ...ca, issue: (subject) => create(subject, signed) };
}
