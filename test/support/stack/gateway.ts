import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request as httpRequest } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { ASSUMED_KEY } from '../servers/eks.ts';
import { callsOf } from './calls.ts';
import { allows } from './iam.ts';

/** The key with which moto's interpreter signs what it does for a state machine. */
const INTERPRETER = 'ak';

/** An assumed role is held to the actions that the template for other accounts names. */
const MEMBER_ACTIONS = readFileSync('examples/aws/member-account.yaml', 'utf8').match(/eks:\w+/g);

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
    const permits = (call) =>
      request.accessKey === ASSUMED_KEY ? MEMBER_ACTIONS.includes(call.action) : allows(stack, role, call);
    const refused = calls.filter((call) => !permits(call));
    const refuse = () => {
      denied.push(...refused);
      return { status: 403, headers: { 'x-amzn-errortype': 'AccessDeniedException' } };
    };
    if (refused.some(({ ifMissing }) => !ifMissing)) return refuse();
    const routed = await route(request);
    const reply = typeof routed === 'string' ? await forward(routed, request) : routed;
    if (refused.length > 0 && reply.status === 404) return refuse();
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
