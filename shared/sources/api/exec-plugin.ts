import { execFile } from 'node:child_process';
import { basename, resolve } from 'node:path';
import { promisify } from 'node:util';
import { errorCode, InputError } from '../../input/errors.ts';
import { isJsonObject, objectAt, objectsAt, textAt, validate } from '../fields.ts';
import { UnreadableError } from '../source.ts';
import type { KubeContext } from './kubeconfig.ts';

export interface Credential {
  token?: string;
  cert?: string;
  key?: string;
}

/** Runs a kubeconfig's credential plugin, by the protocol of client.authentication.k8s.io. */
export async function runPlugin(
  { name, user }: KubeContext,
  { server, ca }: { server: string; ca?: string },
  signal: AbortSignal,
): Promise<Credential> {
  const exec = isJsonObject(user.fields.exec) ? user.fields.exec : {};
  if (typeof exec.command !== 'string') throw new InputError(`${name} has an exec plugin with no command.`);
  const command = basename(exec.command) === exec.command ? exec.command : resolve(user.folder, exec.command);
  const cluster = { server, 'certificate-authority-data': ca && Buffer.from(ca).toString('base64') };
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? cluster : undefined };
  try {
    const env = {
      ...process.env,
      ...Object.fromEntries(objectsAt(exec.env, 'env').map((each) => [each.name, String(each.value ?? '')])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
    };
    const args = Array.isArray(exec.args) ? exec.args.map(String) : [];
    const running = promisify(execFile)(command, args, { env, signal, killSignal: 'SIGKILL' });
    running.child.stdin?.end();
    const status = objectAt(objectAt(JSON.parse((await running).stdout), 'its output').status, 'status');
    const [token, cert, key] = ['token', 'clientCertificateData', 'clientKeyData'].map(
      (field) => textAt(status[field], field) || undefined,
    );
    validate(Boolean(token || (cert && key)), 'it has no token and no certificate');
    return { token, cert, key };
  } catch (cause) {
    // Its output is neither quoted nor kept as the cause, since it may hold the credential.
    const problem =
      errorCode(cause) === 'ENOENT'
        ? 'is not installed'
        : 'gave no credential. Sign in again, or run it yourself to see why';
    throw new UnreadableError(`${name} uses the credential plugin ${basename(command)}, which ${problem}.`);
  }
}
