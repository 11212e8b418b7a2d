import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { callsOf } from './calls.ts';
import { allows } from './iam.ts';

/** The key with which moto's interpreter signs what it does for a state machine. */
const INTERPRETER = 'ak';

function roleOf(stack, { headers, accessKey }) {
  if (accessKey === INTERPRETER) return stack.machine.Properties.RoleArn;
  const [, app] = /\bapp\/(\w+)/.exec(headers['user-agent']) ?? [];
  if (app === 'auditor') return stack.ofType('IAM::Role').find(({ arn }) => arn.endsWith('-auditor')).arn;
  return app && stack.lambda(app).Properties.Role;
}

function forward(endpoint, { method, url, headers, body }) {
  return new Promise((resolve, reject) => {
    const onReply = async (reply) =>
      resolve({ status: reply.statusCode, headers: reply.headers, body: await buffer(reply) });
    httpRequest(endpoint + url.pathname + url.search, { method, headers, agent: false }, onReply)
      .on('error', reject)
      .end(body);
  });
}

/**
 * One endpoint in front of all the stand-ins for AWS. It holds each function and the state machine to the policies in
 * the template, and keeps what passed. `route` gives a request's endpoint, or answers it.
 */
export async function startGateway(stack, route) {
  const passed = [];
  const denied = [];

  async function answer(request) {
    const role = roleOf(stack, request);
    const calls = role ? callsOf(request, stack).map((call) => ({ role: role.split('/').at(-1), ...call })) : [];
    const refused = calls.filter((call) => !allows(stack, role, call));
    denied.push(...refused);
    if (refused.length > 0) return { status: 403, headers: { 'x-amzn-errortype': 'AccessDeniedException' } };
    const routed = await route(request);
    const reply = typeof routed === 'string' ? await forward(routed, request) : routed;
    passed.push({
      calls,
      service: request.service,
      status: reply.status,
      body: request.service === 'ses' && request.body,
    });
    return reply;
  }

  const server = createServer(async (incoming, response) => {
    const { method, headers } = incoming;
    const [accessKey, , region, service] = /Credential=([^,]+)/.exec(headers.authorization)[1].split('/');
    const url = new URL(incoming.url, 'http://gateway');
    const reply = await buffer(incoming)
      .then((body) => answer({ method, headers, url, accessKey, region, service, body }))
      .catch((error) => ({ status: 500, body: error.stack }));
    response.writeHead(reply.status, reply.headers).end(reply.body);
  }).listen(0, '127.0.0.1');
  server.requestTimeout = 0;
  await once(server, 'listening');
  return { port: server.address().port, passed, denied, stop: () => server.close().closeAllConnections() };
}
