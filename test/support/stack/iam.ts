// As much of IAM's evaluation as the stack's policies use. An operator that it lacks is an error, never a pass.

const list = (value) => [value ?? []].flat();

function like(pattern, text) {
  const source = pattern
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`).test(text);
}

const OPERATORS = {
  StringEquals: (wanted, given) => wanted === given,
  StringLike: (wanted, given) => given !== undefined && like(wanted, given),
  ArnLike: (wanted, given) => given !== undefined && like(wanted, given),
  Bool: (wanted, given) => wanted === given,
  Null: (wanted, given) => wanted === String(given === undefined),
  NumericLessThan: (wanted, given) => given < wanted,
};

function applies({ Action, Resource, Condition = {} }, { action, resource, context }) {
  const known = { 'aws:SecureTransport': 'true', 's3:TlsVersion': 1.3, ...context };
  return (
    list(Action).some((pattern) => like(pattern, action)) &&
    list(Resource).some((pattern) => like(pattern, resource)) &&
    Object.entries(Condition).every(([operator, tests]) =>
      Object.entries(tests).every(([key, wanted]) =>
        list(wanted).some((each) => OPERATORS[operator](each, known[key])),
      ),
    )
  );
}

/** Whether a role of the stack may make a call: its own policies allow it, and no bucket's policy denies it. */
export function allows(stack, roleArn, call) {
  const fromBuckets = stack
    .bucketStatements()
    .filter(({ Principal }) => list(Principal.AWS).some((principal) => principal === '*' || principal === roleArn));
  const effects = [...stack.roleStatements(roleArn), ...fromBuckets]
    .filter((statement) => applies(statement, call))
    .map(({ Effect }) => Effect);
  return effects.includes('Allow') && !effects.includes('Deny');
}
