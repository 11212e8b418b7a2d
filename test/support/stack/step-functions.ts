import { setTimeout as sleep } from 'node:timers/promises';
import * as sfn from '@aws-sdk/client-sfn';

const reply = (status, body) => ({
  status,
  headers: { 'content-type': 'application/x-amz-json-1.0' },
  body: JSON.stringify(body),
});

/**
 * Runs the synthesized state machine in moto's interpreter. That can start only one execution in an account, so each
 * execution's name gets a copy of the machine in an account of its own. It is still moto that refuses a name which is started again.
 */
export async function stepFunctions({ machine }, moto) {
  const settings = JSON.stringify({ stepfunctions: { execute_state_machine: true } });
  const headers = { 'content-type': 'application/json' };
  await fetch(`${moto.endpoint}/moto-api/config`, { method: 'POST', body: settings, headers });
  const { DefinitionString: definition, RoleArn: roleArn } = machine.Properties;
  const copies = new Map();
  let queue = Promise.resolve();

  async function copyFor(name) {
    const client = new sfn.SFNClient(moto.clientConfig);
    const account = String(100_000_000_000 + copies.size);
    const inAccount = (next) => (args) => {
      args.request.headers['x-moto-account-id'] = account;
      return next(args);
    };
    client.middlewareStack.add(inAccount, { step: 'build' });
    const { stateMachineArn } = await client.send(new sfn.CreateStateMachineCommand({ name, definition, roleArn }));
    return { client, stateMachineArn };
  }

  async function startNow(name, input) {
    if (!copies.has(name)) copies.set(name, await copyFor(name));
    const { client, stateMachineArn } = copies.get(name);
    await client.send(new sfn.StartExecutionCommand({ stateMachineArn, name, input }));
  }

  function start(name, input) {
    const started = queue.then(() => startNow(name, input));
    queue = started.catch(() => {});
    return started;
  }

  /** Waits for the execution whose name starts so. */
  async function finished(prefix) {
    const name = [...copies.keys()].find((each) => each.startsWith(prefix));
    if (!name) throw new Error(`No execution is called ${prefix}.`);
    const { client, stateMachineArn } = copies.get(name);
    for (; ; await sleep(1000)) {
      const { executions } = await client.send(new sfn.ListExecutionsCommand({ stateMachineArn }));
      const [{ status, executionArn }] = executions;
      if (status === 'SUCCEEDED') return { name, status };
      if (status === 'RUNNING') continue;
      const { events } = await client.send(new sfn.GetExecutionHistoryCommand({ executionArn }));
      return { name, status, ...events.at(-1).executionFailedEventDetails };
    }
  }

  return {
    finished,
    executions: () => [...copies.keys()],

    async run(name, job) {
      await start(name, JSON.stringify(job));
      return finished(name);
    },

    /** Answers a StartExecution request. */
    answer({ body }) {
      const { stateMachineArn, name, input } = JSON.parse(body);
      if (stateMachineArn !== machine.arn) return reply(400, { __type: 'StateMachineDoesNotExist' });
      if (!/^[\w-]{1,80}$/.test(name)) return reply(400, { __type: 'InvalidName' });
      return start(name, input).then(
        () => reply(200, {}),
        (error) => reply(400, { __type: error.name, message: error.message }),
      );
    },
  };
}
