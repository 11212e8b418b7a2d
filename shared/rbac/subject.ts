import { InputError } from '../input/errors.ts';

export type SubjectKind = 'user' | 'group' | 'serviceaccount' | 'iam';

/** `user:NAME`, `group:NAME`, `serviceaccount:NAMESPACE/NAME` or `iam:ARN`. */
export type Subject = `${SubjectKind}:${string}`;

export const MASTERS: Subject = 'group:system:masters';
export const AUTHENTICATED: Subject = 'group:system:authenticated';
export const UNAUTHENTICATED: Subject = 'group:system:unauthenticated';
export const ANONYMOUS: Subject = 'user:system:anonymous';
export const ALL_SERVICE_ACCOUNTS: Subject = 'group:system:serviceaccounts';

const ACCOUNT_USERNAME = /^system:serviceaccount:([^:/]+):([^:/]+)$/;

/** The API server knows a service account only as a user name, so both spellings are one subject. */
export function userSubject(username: string): Subject {
  const account = ACCOUNT_USERNAME.exec(username);
  return account ? `serviceaccount:${account[1]}/${account[2]}` : `user:${username}`;
}

export function accountSubject(namespace: string, name: string): Subject {
  return userSubject(`system:serviceaccount:${namespace}:${name}`);
}

export function subjectKind(subject: Subject): SubjectKind {
  return subject.slice(0, subject.indexOf(':')) as SubjectKind;
}

export function subjectName(subject: Subject): string {
  return subject.slice(subject.indexOf(':') + 1);
}

export function parseAccount(subject: Subject): { namespace: string; name: string } | undefined {
  if (!subject.startsWith('serviceaccount:')) return undefined;
  const [namespace = '', name = ''] = subjectName(subject).split('/');
  return { namespace, name };
}

/** The name under which a user or a service account calls the API. */
export function toUsername(subject: Subject): string {
  const account = parseAccount(subject);
  return account ? `system:serviceaccount:${account.namespace}:${account.name}` : subjectName(subject);
}

/** The groups that the API server adds to whoever calls as this subject, or as a member of it. */
export function implicitGroups(subject: Subject): Subject[] {
  if (subject === UNAUTHENTICATED || subject === AUTHENTICATED) return [];
  if (subject === ANONYMOUS) return [UNAUTHENTICATED];
  const account = parseAccount(subject);
  if (!account) return [AUTHENTICATED];
  return [`${ALL_SERVICE_ACCOUNTS}:${account.namespace}`, ALL_SERVICE_ACCOUNTS, AUTHENTICATED];
}

/** Reads a subject, or a pattern of subjects, as a person typed it. Without a kind it is a user name. */
export function parseSubject(text: string): Subject {
  const [, kind = 'user', name = text] = /^(user|group|serviceaccount|iam):(.*)$/is.exec(text) ?? [];
  const subject = `${kind.toLowerCase()}:${name}` as Subject;
  if (name === '') throw new InputError(`The subject "${text}" has no name.`);
  if (subjectKind(subject) === 'serviceaccount' && !/^[^/:]+\/[^/:]+$|^[^/:]*\*$/.test(name)) {
    throw new InputError(`Write the service account "${text}" as serviceaccount:NAMESPACE/NAME.`);
  }
  return subjectKind(subject) === 'user' ? userSubject(name) : subject;
}
