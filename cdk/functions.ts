import type { Code, IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { PACKS, SHEETS, WORK } from '../lambdas/layout.ts';
import { DOCUMENTS, OBJECTS } from '../shared/ledger/format.ts';
import type { Deployment } from './deployment.ts';
import { HandlerFunction, type HandlerProps } from './handler-function.ts';
import type { Permissions, Statement } from './permissions.ts';

type RequiredHandler =
  'start' | 'listen' | 'plan' | 'collect' | 'close' | 'notify' | 'report' | 'remind' | 'pack' | 'retain';

export type Functions = Record<RequiredHandler, IFunction> &
  Partial<Record<'review' | 'sheets' | 'reclaim', IFunction>>;

interface FunctionResources {
  code: Code;
  workBucket: string;
  deadLetters: IQueue;
}

/** Every function, with its permissions. */
export function addFunctions(
  scope: Construct,
  { config, access }: Deployment,
  may: Permissions,
  parts: FunctionResources,
): Functions {
  const { aws } = config;
  const { code, workBucket, deadLetters } = parts;
  const add = (handler: string, needs: Statement[][], more?: Partial<HandlerProps>): IFunction =>
    new HandlerFunction(scope, handler, { aws, code, workBucket, needs: needs.flat(), ...more }).lambda;
  const mailing = [may.readPolicy(), may.sendMail()];

  return {
    start: add('start', [may.startJobs()], { deadLetters }),
    listen: add('listen', [may.startJobs(), may.work(['Put'], WORK.calls)], { deadLetters }),
    plan: add('plan', [
      // A failed EKS listing is recorded as a placeholder cluster, which discovery retires once the listing works.
      config.discover.length > 0 ? may.append() : may.readEvidence(),
      may.readPolicy(),
      may.reach(access.discovery),
      may.listClusters(access.discovery),
      may.work(['Get', 'Put'], WORK.runs),
      may.work(['Get', 'Delete'], WORK.calls),
    ]),
    // It parses untrusted replies from clusters, so it may neither write a ledger entry nor sign one.
    collect: add(
      'collect',
      [
        may.writeEvidence(OBJECTS),
        may.reach(access.collector),
        may.readAccessEntries(access.collector),
        config.clusters.some(({ inbox }) => inbox) ? may.readInbox() : [],
        may.work(['Get'], WORK.runs),
        may.work(['Put'], WORK.outcomes),
      ],
      { reachesClusters: true },
    ),
    close: add('close', [may.append(), may.work(['Get'], WORK.runs, WORK.outcomes), may.startJobs()]),
    notify: add('notify', [may.append(DOCUMENTS), may.sendMail(), may.work(['Get', 'Put'], WORK.told)]),
    report: add('report', [may.append(DOCUMENTS), ...mailing]),
    remind: add('remind', [may.append(), ...mailing]),
    pack: add('pack', [may.writeEvidence(PACKS)], { diskMb: 6144 }),
    retain: add('retain', [may.extendLocks(), may.work(['Get', 'Put'], WORK.retained)]),
    review: config.reviews && add('review', [may.append(), ...mailing]),
    sheets: config.reviews && add('sheets', [may.append(DOCUMENTS), ...mailing, may.readInbox(SHEETS)]),
    reclaim: aws.reclaim && add('reclaim', [may.append(), may.reach(access.reclaimer)], { reachesClusters: true }),
  };
}
