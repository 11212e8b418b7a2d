import { InputError } from '../input/errors.ts';
import type { Connection } from './api/connection.ts';
import type { ConnectOptions, EksCluster, Reading, ReadOptions, ServerSource, Source } from './source.ts';

// Each client takes longer to load than a small cluster takes to read, so it is loaded only by a source that needs it.

/** Throws UnreadableError for anything about a server, and InputError for bad files or a bad kubeconfig. */
export async function readCluster(source: Source, options: ReadOptions): Promise<Reading> {
  if (source.kind === 'files') return (await import('./files/read-files.ts')).readFiles(source, options);
  if (source.kind === 'inbox') return (await import('./aws/inbox.ts')).readInbox(source, options);
  return (await import('./api/read-server.ts')).readServer(source, options);
}

/** The time limit covers the connection's whole life. The caller closes it. */
export async function connect(source: ServerSource, options: ConnectOptions): Promise<Connection> {
  return (await (await import('./api/read-server.ts')).connectToServer(source, options)).connection;
}

export async function listContexts(file?: string): Promise<{ contexts: string[]; current: string | null }> {
  const { name, contexts, current } = (await import('./api/kubeconfig.ts')).loadKubeconfig(file);
  if (contexts.size === 0) throw new InputError(`There is no context in ${name}. Name another file with --kubeconfig.`);
  return { contexts: [...contexts.keys()].sort(), current };
}

/** Every EKS cluster in one account and region. Throws UnreadableError rather than give part of the list. */
export async function discoverEks(where: { region: string; roleArn?: string }): Promise<EksCluster[]> {
  return (await import('./aws/eks.ts')).listEksClusters(where);
}
