import { type SpawnOptions, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { basename, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { type Cluster, newClusters, newUsers, type User } from '@kubernetes/client-node/dist/config_types.js';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { codeOf, InputError } from '../../input/errors.ts';
import { isFields } from '../fields.ts';
import { UnreadableError } from '../source.ts';
import type { Endpoint } from './connection.ts';
import type { Context, Entry } from './kubeconfig.ts';

/** The fields that name a file, each with the field that holds the same thing inline. */
export const FILE_FIELDS = {
  'certificate-authority': 'certificate-authority-data',
  'client-certificate': 'client-certificate-data',
  'client-key': 'client-key-data',
  tokenFile: 'token',
  'token-file': 'token',
};

export function endpointOf(context: Context, signal: AbortSignal): Endpoint {
  const { server, 'disable-compression': uncompressed, 'proxy-url': proxy } = context.cluster.fields;
  const url = typeof server === 'string' && !server.includes('://') ? `https://${server}` : String(server);
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new InputError(
      `${context.name} has no usable server. Give its cluster a "server" such as https://host:6443.`,
    );
  }
  if (proxy && !URL.canParse(String(proxy))) throw new InputError(`${context.name} has a proxy-url that is not a URL.`);
  const plain = url.startsWith('http:');

  async function authorize(): Promise<RequestOptions & { agent: Agent }> {
    // As with kubectl, credentials never travel over plain HTTP, which is how `kubectl proxy` is reached.
    const fields = plain ? {} : inlined(context, context.user);
    const [{ exec, ...user }] = newUsers([{ name: 'user', user: fields }]) as [User];
    const [cluster] = newClusters([
      { name: 'cluster', cluster: { ...inlined(context, context.cluster), server: url } },
    ]) as [Cluster];
    const options: RequestOptions = {};
    if (exec) await runPlugin(context, cluster, options, signal);

    // The client caches credentials by user name, so clusters never share a KubeConfig.
    const config = new KubeConfig();
    config.loadFromClusterAndUser({ ...cluster, skipTLSVerify: plain || cluster.skipTLSVerify }, user);
    await config.applyToHTTPSOptions(options).catch((cause: unknown) => {
      throw new UnreadableError(`${context.name} gave no credentials. Sign in again, and try it with kubectl.`, {
        cause,
      });
    });
    return options as RequestOptions & { agent: Agent };
  }
  return { url, compress: uncompressed !== true, authorize };
}

/** The client knows neither `tokenFile` nor, for merged kubeconfigs, which folder each path starts from. */
function inlined({ name }: Context, { fields, folder }: Entry): Record<string, unknown> {
  const result = { ...fields };
  for (const [field, inline] of Object.entries(FILE_FIELDS)) {
    delete result[field];
    if (!fields[field]) continue;
    const path = resolve(folder, String(fields[field]));
    try {
      result[inline] = readFileSync(path, inline === 'token' ? 'utf8' : 'base64');
    } catch (cause) {
      // The value is not shown: a key pasted into the wrong field would be.
      throw new InputError(`${name} has a ${field} that cannot be read (${codeOf(cause)}). Check that path.`, {
        cause,
      });
    }
  }
  if (typeof result.token === 'string') result.token = result.token.trim();
  return result;
}

/** The client neither describes the call in KUBERNETES_EXEC_INFO, as plugins expect, nor stops one that hangs. */
async function runPlugin(
  { name, user }: Context,
  cluster: Cluster,
  options: RequestOptions,
  signal: AbortSignal,
): Promise<void> {
  const exec = isFields(user.fields.exec) ? user.fields.exec : {};
  if (typeof exec.command !== 'string') throw new InputError(`${name} has an exec plugin with no command.`);
  const command = basename(exec.command) === exec.command ? exec.command : resolve(user.folder, exec.command);
  const about = { server: cluster.server, 'certificate-authority-data': cluster.caData };
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? about : undefined };
  const info = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec });
  const execFn = (_: string, args: string[] | null, { env = process.env }: SpawnOptions) => {
    const child = spawn(command, args ?? [], {
      env: { ...env, KUBERNETES_EXEC_INFO: info },
      stdio: ['ignore', 'pipe', 'pipe'],
      signal,
      killSignal: 'SIGKILL',
    });
    // The plugin's own children may hold its pipes open, and Node with them.
    return child.on('error', () => [child.stdout, child.stderr].map((pipe) => pipe.destroy()));
  };
  try {
    const plugin = new ExecAuth();
    Object.assign(plugin, { execFn });
    await plugin.applyAuthentication({ name: 'user', exec }, options);
  } catch (cause) {
    // Its output is not quoted, since it may hold the credential.
    const problem =
      codeOf(cause) === 'ENOENT'
        ? 'is not installed'
        : 'gave no credential. Sign in again, or run it yourself to see why';
    throw new UnreadableError(`${name} uses the credential plugin ${basename(command)}, which ${problem}.`, { cause });
  }
}
