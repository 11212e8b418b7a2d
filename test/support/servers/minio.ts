import { type AwsServer, awsServer, CREDENTIALS } from './aws.ts';
import { answers, findProgram, freePort, sandbox } from './process.ts';

export async function startMinio(): Promise<AwsServer> {
  const program = findProgram('minio');
  const box = sandbox('minio');
  const address = `127.0.0.1:${await freePort()}`;
  await box.start(
    program,
    ['server', 'data', '--address', address, '--certs-dir', 'certs', '--quiet'],
    answers(`http://${address}/minio/health/cluster`),
    {
      MINIO_ROOT_USER: CREDENTIALS.accessKeyId,
      MINIO_ROOT_PASSWORD: CREDENTIALS.secretAccessKey,
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
    },
  );
  return awsServer(`http://${address}`, box.stop);
}
