// The IAM actions and resources that a request needs, from the Service Authorization Reference.

function s3Calls({ method, url, headers }, stack) {
  const [, bucket, ...path] = decodeURIComponent(url.pathname).split('/');
  const key = path.join('/');
  if (!key) {
    const action = url.searchParams.has('versions') ? 's3:ListBucketVersions' : 's3:ListBucket';
    return method === 'GET' ? [{ action, resource: `arn:aws:s3:::${bucket}` }] : undefined;
  }
  const verb = { GET: 'Get', HEAD: 'Get', PUT: 'Put', DELETE: 'Delete' }[method];
  const part = url.searchParams.has('retention') ? 'Retention' : url.searchParams.has('versionId') ? 'Version' : '';
  const context = { 's3:if-none-match': headers['if-none-match'] };
  const calls = [{ action: `s3:${verb}Object${part}`, resource: `arn:aws:s3:::${bucket}/${key}`, context }];
  // A missing key is told from a forbidden one only to those who may list.
  if (verb === 'Get' && !part)
    calls.push({ action: 's3:ListBucket', resource: `arn:aws:s3:::${bucket}`, ifMissing: true });
  const { Properties } = stack.ofType('S3::Bucket').find(({ arn }) => arn === `arn:aws:s3:::${bucket}`) ?? {};
  const kmsKey =
    Properties?.BucketEncryption.ServerSideEncryptionConfiguration[0].ServerSideEncryptionByDefault.KMSMasterKeyID;
  if (!kmsKey || part === 'Retention') return calls;
  const viaS3 = { 'kms:ViaService': `s3.${stack.region}.amazonaws.com` };
  return [
    ...calls,
    { action: verb === 'Get' ? 'kms:Decrypt' : 'kms:GenerateDataKey', resource: kmsKey, context: viaS3 },
  ];
}

function eksCalls({ url, region }, { account }) {
  const [, , cluster, entries, principal, policies] = url.pathname.split('/');
  const eks = `arn:aws:eks:${region}:${account}`;
  if (!cluster) return [{ action: 'eks:ListClusters', resource: '*' }];
  if (!principal)
    return [
      { action: entries ? 'eks:ListAccessEntries' : 'eks:DescribeCluster', resource: `${eks}:cluster/${cluster}` },
    ];
  const action = policies ? 'eks:ListAssociatedAccessPolicies' : 'eks:DescribeAccessEntry';
  return [{ action, resource: `${eks}:access-entry/${cluster}/role/${account}/name/id` }];
}

function sesCalls({ body, region }, { account }) {
  const { FromEmailAddress, ConfigurationSetName, Destination } = JSON.parse(body);
  const identities = [FromEmailAddress.split('@')[1], ...Destination.ToAddresses].map((each) => `identity/${each}`);
  return [...identities, ...(ConfigurationSetName ? [`configuration-set/${ConfigurationSetName}`] : [])].map(
    (name) => ({
      action: 'ses:SendRawEmail',
      resource: `arn:aws:ses:${region}:${account}:${name}`,
      context: { 'ses:FromAddress': FromEmailAddress },
    }),
  );
}

/** Services that name the operation in a header, and the resource in a JSON body. */
function jsonCalls({ service, headers, body, region }, stack) {
  const { KeyId, SecretId, stateMachineArn } = JSON.parse(body);
  const alias = stack.ofType('KMS::Alias').find(({ Properties }) => Properties.AliasName === KeyId);
  const secret = SecretId && `arn:aws:secretsmanager:${region}:${stack.account}:secret:${SecretId}-a1B2c3`;
  const resource = stateMachineArn ?? secret ?? alias?.Properties.TargetKeyId ?? KeyId;
  return [{ action: `${service}:${headers['x-amz-target'].split('.').at(-1)}`, resource }];
}

const SERVICES = {
  s3: s3Calls,
  eks: eksCalls,
  ses: sesCalls,
  kms: jsonCalls,
  states: jsonCalls,
  secretsmanager: jsonCalls,
  sts({ body }) {
    const form = new URLSearchParams(String(body));
    return [{ action: `sts:${form.get('Action')}`, resource: form.get('RoleArn') }];
  },
  lambda: ({ url }) => [{ action: 'lambda:InvokeFunction', resource: decodeURIComponent(url.pathname.split('/')[3]) }],
};

/** A request that is not known here gets an action that no policy allows. */
export function callsOf(request, stack) {
  return (
    SERVICES[request.service]?.(request, stack) ?? [
      { action: `unknown:${request.service}`, resource: request.url.href },
    ]
  );
}
