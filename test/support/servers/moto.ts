import { type AwsServer, awsServer } from './aws.ts';
import { answers, findProgram, freePort, sandbox } from './process.ts';

/** `env` holds further settings for moto itself. */
export async function startMoto(env: Record<string, string> = {}): Promise<AwsServer> {
  const program = findProgram('moto_server');
  const box = sandbox('moto');
  const port = String(await freePort());
  const server = awsServer(`http://127.0.0.1:${port}`, box.stop);
  await box.start(program, ['--host', '127.0.0.1', '--port', port], answers(`${server.endpoint}/moto-api/`), {
    ...server.env,
    MOTO_PORT: port,
    ...env,
  });
  return server;
}
