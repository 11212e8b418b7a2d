import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { dump } from 'js-yaml';
import { addStack } from '../../../cdk/stack.ts';

/** The ARNs that CloudFormation would give, from the documented formats. */
function arnOf(id, { Type, Properties = {} }, region, account) {
  const arns = {
    'AWS::S3::Bucket': `s3:::${Properties.BucketName ?? id.toLowerCase()}`,
    'AWS::KMS::Key': `kms:${region}:${account}:key/${id}`,
    'AWS::IAM::Role': `iam::${account}:role/${Properties.RoleName ?? id}`,
    'AWS::Lambda::Function': `lambda:${region}:${account}:function:${Properties.FunctionName}`,
    'AWS::Logs::LogGroup': `logs:${region}:${account}:log-group:${Properties.LogGroupName}:*`,
    'AWS::SQS::Queue': `sqs:${region}:${account}:${Properties.QueueName}`,
    'AWS::SNS::Topic': `sns:${region}:${account}:${Properties.TopicName}`,
    'AWS::StepFunctions::StateMachine': `states:${region}:${account}:stateMachine:${Properties.StateMachineName}`,
  };
  return `arn:aws:${arns[Type] ?? id}`;
}

/** The template's resources with every reference filled in, as they would be once deployed. */
function deployed({ Resources }, region, account) {
  const arn = (id) => arnOf(id, Resources[id], region, account);
  const functions = {
    Ref(id) {
      if (id === 'AWS::Partition') return 'aws';
      const { Type, Properties } = Resources[id] ?? {};
      if (Type === 'AWS::S3::Bucket') return arn(id).split(':').at(-1);
      return /StateMachine|Topic/.test(Type) ? arn(id) : (Properties?.RoleName ?? id);
    },
    'Fn::GetAtt': ([id]) => arn(id),
    'Fn::Join': ([glue, parts]) => parts.join(glue),
    'Fn::Split': ([glue, text]) => text.split(glue),
    'Fn::Select': ([index, list]) => list[index],
  };
  function fill(value) {
    if (Array.isArray(value)) return value.map(fill);
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, each]) => [key, fill(each)]);
    const [[name, argument] = []] = entries;
    return entries.length === 1 && name in functions ? functions[name](argument) : Object.fromEntries(entries);
  }
  return Object.entries(Resources).map(([id, resource]) => ({ id, arn: arn(id), Properties: {}, ...fill(resource) }));
}

/** Synthesizes the stack outside the repository, from a config's path or content. cdk-nag runs, as at any synth. */
export async function synthesize(config, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'rbac-ledger-synth-'));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  const configFile = typeof config === 'string' ? config : join(folder, 'rbac-ledger.yaml');
  if (configFile !== config) writeFileSync(configFile, dump(config, { noRefs: true, skipInvalid: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);

  const app = new App({ outdir: join(folder, 'out') });
  const stack = await addStack(app, configFile).catch((error) => {
    remove();
    throw error;
  });
  const { template, templateFullPath } = app.synth().getStackArtifact(stack.artifactId);
  const resources = deployed(template, stack.region, stack.account);
  const ofType = (type) => resources.filter(({ Type }) => Type === `AWS::${type}`);
  const statementsIn = (policies) => policies.flatMap(({ Properties }) => Properties.PolicyDocument.Statement);
  const [machine] = ofType('StepFunctions::StateMachine');
  return {
    folder,
    configFile,
    templateFile: templateFullPath,
    code: join(app.outdir, readdirSync(app.outdir).find((name) => name.startsWith('asset.')) ?? ''),
    region: stack.region,
    account: stack.account,
    nagFindings: JSON.parse(readFileSync(join(app.outdir, 'validation-report.json'), 'utf8')).pluginReports,
    resources,
    machine,
    ofType,
    remove,
    lambda: (handler) =>
      ofType('Lambda::Function').find(({ Properties }) => Properties.Handler === `${handler}.handler`),
    bucket: (id) => ofType('S3::Bucket').find((bucket) => bucket.id.startsWith(`Storage${id}`)),
    roleStatements: (arn) =>
      statementsIn(
        [...ofType('IAM::Policy'), ...ofType('IAM::ManagedPolicy')].filter(({ Properties }) =>
          Properties.Roles?.includes(arn.split('/').at(-1)),
        ),
      ),
    bucketStatements: () => statementsIn(ofType('S3::BucketPolicy')),
  };
}
