import { Duration, RemovalPolicy, Size, Validations } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, type CfnFunction, type Code, Function as Lambda, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { NAMESPACE } from '../lambdas/metrics.ts';
import type { AwsConfig } from '../shared/config/aws.ts';
import { allow, type Statement } from './permissions.ts';

export interface HandlerProps {
  aws: AwsConfig;
  code: Code;
  workBucket: string;
  needs: Statement[];
  /** It talks to clusters, so it runs in the VPC if there is one. */
  reachesClusters?: boolean;
  /** It is called by an event and only starts the workflow. An event that it fails on goes here. */
  deadLetters?: IQueue;
  diskMb?: number;
}

const JOIN_VPC: Statement = {
  actions: [
    'ec2:CreateNetworkInterface',
    'ec2:DescribeNetworkInterfaces',
    'ec2:DescribeSubnets',
    'ec2:DeleteNetworkInterface',
    'ec2:AssignPrivateIpAddresses',
    'ec2:UnassignPrivateIpAddresses',
  ],
  resources: ['*'],
  why: 'Lambda demands these on every resource before it joins a VPC.',
};

export function logGroup(scope: Construct, logGroupName?: string): LogGroup {
  return new LogGroup(scope, 'Logs', {
    logGroupName,
    retention: RetentionDays.THIRTEEN_MONTHS,
    removalPolicy: RemovalPolicy.DESTROY,
  });
}

/** The function for one file of lambdas/handlers. Its role has a fixed name, since clusters and accounts trust it. */
export class HandlerFunction extends Construct {
  readonly lambda: Lambda;

  constructor(scope: Construct, handler: string, props: HandlerProps) {
    super(scope, handler);
    const { aws, deadLetters, diskMb } = props;
    const name = `${aws.name}-${handler}`;
    const vpc = props.reachesClusters ? aws.vpc : undefined;
    const logs = logGroup(this, `/${aws.name}/${handler}`);
    const role = new Role(this, 'Role', { roleName: name, assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    const writeLogs = { actions: ['logs:CreateLogStream', 'logs:PutLogEvents'], resources: [logs.logGroupArn] };
    allow(role, [writeLogs, ...props.needs, ...(vpc ? [JOIN_VPC] : [])]);

    this.lambda = new Lambda(this, 'Function', {
      functionName: name,
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code: props.code,
      handler: `${handler}.handler`,
      role,
      logGroup: logs,
      memorySize: deadLetters ? 512 : aws.memory,
      timeout: Duration.minutes(deadLetters ? 1 : 15),
      ephemeralStorageSize: diskMb ? Size.mebibytes(diskMb) : undefined,
      deadLetterQueue: deadLetters,
      environment: {
        // The Kubernetes client loads punycode, and Lambda would log Node's warning as an error.
        NODE_OPTIONS: '--disable-warning=DEP0040',
        WORK_BUCKET: props.workBucket,
        POWERTOOLS_SERVICE_NAME: aws.name,
        POWERTOOLS_METRICS_NAMESPACE: NAMESPACE,
      },
    });
    Validations.of(this.lambda).acknowledge({
      id: 'AwsSolutions-L1',
      reason: 'The handlers are tested on Node 24, a long-term release that Lambda supports until April 2028.',
    });
    // CDK's `vpc` property needs the whole VPC, and looking that up needs credentials at synth.
    if (vpc)
      (this.lambda.node.defaultChild as CfnFunction).vpcConfig = {
        subnetIds: vpc.subnets,
        securityGroupIds: vpc.securityGroups,
      };
  }
}
