import { request as httpRequest } from 'node:http';
import { request as httpsRequest, type RequestOptions } from 'node:https';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { MAX_FILE_BYTES } from '../../input/text.ts';

export interface Reply {
  status: number;
  /** Parsed, or undefined if it is not JSON. */
  body: unknown;
  retryAfterMs: number;
}

/** One request and its whole reply. Rejects with the system's error if the connection fails, stalls or is cut. */
export function exchange(url: string, options: RequestOptions, payload?: string): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const send = url.startsWith('https:') ? httpsRequest : httpRequest;
    const request = send(url, options, (response) => {
      const zipped = response.headers['content-encoding'] === 'gzip';
      const stream = zipped ? pipeline(response, createGunzip({ chunkSize: 2 ** 18 }), () => {}) : response;
      const chunks: Buffer[] = [];
      let size = 0;
      stream.on('error', reject);
      stream.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > MAX_FILE_BYTES) fail('EMSGSIZE');
        else chunks.push(chunk);
      });
      stream.on('end', () =>
        resolve({
          status: response.statusCode ?? 0,
          body: jsonOrNothing(Buffer.concat(chunks.splice(0)).toString()),
          retryAfterMs: 1000 * (Number(response.headers['retry-after']) || 0),
        }),
      );
    });
    function fail(code: string): void {
      reject(Object.assign(new Error(code), { code }));
      request.destroy();
    }
    request
      .on('error', reject)
      .on('timeout', () => fail('ETIMEDOUT'))
      .end(payload);
  });
}

function jsonOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
