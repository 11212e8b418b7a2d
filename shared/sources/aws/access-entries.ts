import {
  DescribeAccessEntryCommand,
  type EKSClient,
  paginateListAccessEntries,
  paginateListAssociatedAccessPolicies,
  ResourceNotFoundException,
} from '@aws-sdk/client-eks';
import pMap from 'p-map';
import { sortedSet } from '../../rbac/collections.ts';
import type { IamMapping } from '../../rbac/snapshot.ts';
import { canonical } from '../fields.ts';

type Options = { abortSignal: AbortSignal };

export async function listAccessEntries(
  client: EKSClient,
  clusterName: string,
  options: Options,
): Promise<IamMapping[]> {
  async function principals(): Promise<string[]> {
    const arns: string[] = [];
    for await (const { accessEntries } of paginateListAccessEntries({ client }, { clusterName }, options)) {
      if (!accessEntries) throw new Error('the reply holds no list of access entries');
      arns.push(...accessEntries);
    }
    return arns;
  }

  const read = (arn: string): Promise<IamMapping[]> =>
    readEntry(client, { clusterName, principalArn: arn }, options).then(
      (entry) => [entry],
      async (error: unknown) => {
        // An entry may be deleted between the list and this call. Only a second list shows that it was.
        if (error instanceof ResourceNotFoundException && !(await principals()).includes(arn)) return [];
        throw error;
      },
    );
  return canonical((await pMap(await principals(), read, { concurrency: 4 })).flat());
}

async function readEntry(
  client: EKSClient,
  key: { clusterName: string; principalArn: string },
  options: Options,
): Promise<IamMapping> {
  const { accessEntry } = await client.send(new DescribeAccessEntryCommand(key), options);
  if (!accessEntry) throw new Error(`the reply does not describe ${key.principalArn}`);
  const policies: IamMapping['policies'] = [];
  for await (const page of paginateListAssociatedAccessPolicies({ client }, { ...key }, options)) {
    if (!page.associatedAccessPolicies) throw new Error(`the reply holds no list of policies for ${key.principalArn}`);
    for (const { policyArn = '', accessScope } of page.associatedAccessPolicies) {
      const namespaces = accessScope?.type === 'namespace' ? sortedSet(accessScope.namespaces ?? []) : null;
      policies.push({ arn: policyArn, namespaces });
    }
  }
  const groups = sortedSet(accessEntry.kubernetesGroups ?? []);
  return { arn: key.principalArn, username: accessEntry.username ?? '', groups, policies: canonical(policies) };
}
