import { RBAC_KINDS } from '../../rbac/snapshot.ts';
import { type Deadline, startDeadline } from '../deadline.ts';
import { isJsonObject } from '../fields.ts';
import { type ConnectOptions, type Reading, type ReadOptions, type ServerSource, UnreadableError } from '../source.ts';
import { attempt } from './api.ts';
import { collectParts, type EksAccess } from './collect.ts';
import { type Connection, type Endpoint, openConnection } from './connection.ts';
import { toEndpoint } from './endpoint.ts';
import { loadKubeconfig, type ParsedKubeconfigs, resolveContext } from './kubeconfig.ts';

async function locate(
  source: ServerSource,
  deadline: Deadline,
  kubeconfigs?: ParsedKubeconfigs,
): Promise<{ endpoint: Endpoint; eks?: EksAccess }> {
  if (source.kind === 'eks') return (await import('../aws/eks.ts')).locateEks(source, deadline);
  const context =
    source.kind === 'secret'
      ? await (await import('../aws/secret.ts')).secretContext(source, deadline)
      : resolveContext(loadKubeconfig(source.file, kubeconfigs), source.context);
  return { endpoint: toEndpoint(context, deadline.signal) };
}

export async function connectToServer(
  source: ServerSource,
  { timeoutMs, kubeconfigs }: ConnectOptions,
): Promise<{ connection: Connection; eks?: EksAccess }> {
  const deadline = startDeadline(timeoutMs);
  try {
    const { endpoint, eks } = await locate(source, deadline, kubeconfigs);
    return { connection: openConnection(endpoint, deadline), eks };
  } catch (error) {
    deadline[Symbol.dispose]();
    throw error;
  }
}

export async function readServer(source: ServerSource, options: ReadOptions): Promise<Reading> {
  const { connection: opened, eks } = await connectToServer(source, options);
  using connection = opened;
  const { server } = connection;
  const takenAt = options.now().toISOString();
  const [{ resourceVersion, oneInstant, ...collected }, user] = await Promise.all([
    collectParts({ api: connection, host: new URL(server).hostname, eks }, options.ownerKey),
    whoAmI(connection),
  ]);
  const origin = { kind: 'api', server, user, resourceVersion, oneInstant } as const;
  return { ...collected, takenAt, origin, kindsListed: [...RBAC_KINDS] };
}

/** The server stores nothing for this POST. Servers before 1.28 do not answer it. */
async function whoAmI(connection: Connection): Promise<string | null> {
  const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const reply = await attempt(() =>
    connection.request('POST', `/apis/${review.apiVersion}/selfsubjectreviews`, review),
  );
  if (reply instanceof UnreadableError || !isJsonObject(reply.body) || !isJsonObject(reply.body.status)) return null;
  const { userInfo } = reply.body.status;
  return isJsonObject(userInfo) && typeof userInfo.username === 'string' ? userInfo.username : null;
}
