import { readFileSync } from 'node:fs';
import { Agent as PlainAgent } from 'node:http';
import { Agent, type RequestOptions } from 'node:https';
import { resolve } from 'node:path';
import { errorCode, InputError } from '../../input/errors.ts';
import { isJsonObject, type JsonObject } from '../fields.ts';
import type { Endpoint } from './connection.ts';
import type { Credential } from './exec-plugin.ts';
import type { KubeContext, KubeconfigEntry } from './kubeconfig.ts';

/** The fields that name a file. Each has another that holds the same thing inline. */
export const FILE_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'] as const;

type FileField = (typeof FILE_FIELDS)[number];

function optionalText(value: unknown): string | undefined {
  return value ? String(value) : undefined;
}

function fileAt({ name }: KubeContext, { fields, folder }: KubeconfigEntry, field: FileField): string | undefined {
  try {
    return fields[field] ? readFileSync(resolve(folder, String(fields[field])), 'utf8') : undefined;
  } catch (cause) {
    // The value is not shown: a key pasted into the wrong field would be.
    const message = `${name} has a ${field} that cannot be read (${errorCode(cause)}). Check that path.`;
    throw new InputError(message, { cause });
  }
}

function pemAt(context: KubeContext, entry: KubeconfigEntry, field: FileField): string | undefined {
  const inline = optionalText(entry.fields[`${field}-data`]);
  return inline ? Buffer.from(inline, 'base64').toString() : fileAt(context, entry, field);
}

/** The OIDC token is used as it is. Refreshing it could invalidate the refresh token that kubectl has stored. */
function providerToken({ 'auth-provider': provider }: JsonObject): string | undefined {
  return isJsonObject(provider) && isJsonObject(provider.config)
    ? optionalText(provider.config['id-token'])
    : undefined;
}

async function credentialOptions(
  context: KubeContext,
  server: string,
  ca: string | undefined,
  signal: AbortSignal,
): Promise<RequestOptions> {
  const { user } = context;
  const { fields } = user;
  const credential: Credential = {
    token: fileAt(context, user, 'tokenFile') ?? optionalText(fields.token) ?? providerToken(fields),
    cert: pemAt(context, user, 'client-certificate'),
    key: pemAt(context, user, 'client-key'),
  };
  const needsPlugin = fields.exec && !credential.token && !credential.cert;
  const { token, ...certificate } = needsPlugin
    ? await (await import('./exec-plugin.ts')).runPlugin(context, { server, ca }, signal)
    : credential;
  const headers = {
    authorization: token && `Bearer ${token.trim()}`,
    'impersonate-user': optionalText(fields.as),
    'impersonate-group': Array.isArray(fields['as-groups']) ? fields['as-groups'].map(String) : undefined,
  };
  return {
    ...certificate,
    auth: fields.username ? `${fields.username}:${fields.password ?? ''}` : undefined,
    headers: Object.fromEntries(Object.entries(headers).filter(([, value]) => value)),
  };
}

async function agentFor(proxy: string | undefined, plain: boolean): Promise<PlainAgent> {
  if (!proxy) return plain ? new PlainAgent() : new Agent();
  if (proxy.startsWith('socks')) return new (await import('socks-proxy-agent')).SocksProxyAgent(proxy);
  return new (await import('https-proxy-agent')).HttpsProxyAgent(proxy);
}

export function toEndpoint(context: KubeContext, signal: AbortSignal): Endpoint {
  const { fields } = context.cluster;
  const { server } = fields;
  const url = typeof server === 'string' && !server.includes('://') ? `https://${server}` : String(server);
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new InputError(
      `${context.name} has no usable server. Give its cluster a "server" such as https://host:6443.`,
    );
  }
  const proxy = optionalText(fields['proxy-url']);
  if (proxy && !(/^(https?|socks5h?):\/\//.test(proxy) && URL.canParse(proxy)))
    throw new InputError(`${context.name} has a proxy-url that is not an http, https or socks5 URL.`);
  const plain = url.startsWith('http:');

  async function authorize(): ReturnType<Endpoint['authorize']> {
    // As with kubectl, credentials never travel over plain HTTP, which is how `kubectl proxy` is reached.
    if (plain) return { agent: await agentFor(proxy, plain) };
    const ca = pemAt(context, context.cluster, 'certificate-authority');
    return {
      ...(await credentialOptions(context, url, ca, signal)),
      ca,
      servername: optionalText(fields['tls-server-name']),
      rejectUnauthorized: fields['insecure-skip-tls-verify'] !== true,
      agent: await agentFor(proxy, plain),
    };
  }
  return { url, compress: fields['disable-compression'] !== true, authorize };
}
