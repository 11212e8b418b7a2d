import { InputError } from '../../input/errors.ts';
import { parseYaml } from '../../input/yaml.ts';
import { sortedSet } from '../../rbac/collections.ts';
import type { IamMapping } from '../../rbac/snapshot.ts';
import {
  canonical,
  type JsonObject,
  listAt,
  MalformedError,
  objectAt,
  objectsAt,
  textAt,
  textsAt,
  validate,
} from '../fields.ts';
import { UnreadableError } from '../source.ts';

export const AWS_AUTH = { namespace: 'kube-system', name: 'aws-auth' };
export const AWS_AUTH_PATH = `/api/v1/namespaces/${AWS_AUTH.namespace}/configmaps/${AWS_AUTH.name}`;
export const ACCESS_ENTRIES_GAP =
  'EKS access entries come only from the EKS API. Give this cluster an eks source to collect them.';

/** Follows aws-iam-authenticator, pkg/mapper/configmap: the three keys are case-sensitive and the fields in them are not. */
export function parseAwsAuth(configMap: JsonObject): IamMapping[] {
  try {
    const data = objectAt(configMap.data, 'data');
    const parse = (key: string): unknown => parseYaml({ name: key, text: textAt(data[key], key) })[0];
    const mappings = [
      ...objectsAt(parse('mapRoles'), 'mapRoles').map((item) => parseMapping(item, 'rolearn')),
      ...objectsAt(parse('mapUsers'), 'mapUsers').map((item) => parseMapping(item, 'userarn')),
      ...listAt(parse('mapAccounts'), 'mapAccounts').map(accountMapping),
    ];
    // Of two items for one principal the later is in force.
    return canonical([...new Map(mappings.map((mapping) => [mapping.arn.toLowerCase(), mapping])).values()]);
  } catch (cause) {
    if (!(cause instanceof MalformedError || cause instanceof InputError)) throw cause;
    const problem = cause.message.replace(/\.$/, '');
    throw new UnreadableError(`The aws-auth ConfigMap cannot be parsed: ${problem}.`, { cause });
  }
}

function parseMapping(item: JsonObject, arnKey: string): IamMapping {
  const fields = Object.fromEntries(Object.entries(item).map(([key, value]) => [key.toLowerCase(), value]));
  const arn = textAt(fields[arnKey], arnKey);
  validate(arn !== '', `an item has no ${arnKey}`);
  const groups = sortedSet(textsAt(fields.groups, 'groups'));
  return { arn, username: textAt(fields.username, 'username'), groups, policies: [] };
}

/** Every principal of a listed account signs in under its own ARN, with no groups. */
function accountMapping(account: unknown): IamMapping {
  const id = typeof account === 'number' ? String(account).padStart(12, '0') : textAt(account, 'mapAccounts');
  return { arn: `arn:aws:iam::${id}:*`, username: `arn:*:${id}:*`, groups: [], policies: [] };
}
