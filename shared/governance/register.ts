import { parseDay } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import { fieldsBy, readSheet, splitList } from '../input/sheet.ts';
import type { TextFile } from '../input/text.ts';
import { parseYaml } from '../input/yaml.ts';
import { memo, remembered } from '../rbac/collections.ts';
import { parseSubject } from '../rbac/subject.ts';

/** An entry of the register, as read. What was left out or unreadable is empty, and named in `problems`. */
export interface Exception {
  id: string;
  line: number;
  clusters: string[];
  subject: string;
  /** None means the cluster-wide finding. */
  namespaces: string[];
  checks: string[];
  owner: string;
  approvers: string[];
  approved: string;
  expires: string;
  reason: string;
  ticket: string;
  problems: string[];
  /** When a run first saw this approval. */
  recordedAt?: string;
}

const COLUMNS = {
  id: ['exception id', 'exception'],
  cluster: ['clusters'],
  subject: [],
  namespace: ['namespaces', 'ns'],
  checks: ['check'],
  owner: [],
  approver: ['approvers', 'approved by', 'approver 1'],
  secondApprover: ['approver 2'],
  approved: ['approved on', 'approval date', 'date approved'],
  reason: ['justification'],
  ticket: [],
  status: ['state', 'decision'],
  expires: ['expiry', 'expiry date', 'expires on', 'expiration', 'expiration date'],
};
type Field = keyof typeof COLUMNS;
const findField = fieldsBy(COLUMNS);
const REQUIRED: Field[] = ['cluster', 'subject', 'checks', 'owner', 'approver', 'approved', 'reason', 'expires'];

interface Row {
  line: number;
  cells: Partial<Record<Field, string>>;
  problems: string[];
}

/** An unknown field may be a misspelt "namespace", and ignoring it would make the entry a cluster-wide one. */
function unknownFieldProblems(others: string[], hasNamespace: boolean): string[] {
  const unknown = others.find((heading) => !/^(notes?|comments?|description|links?)$/i.test(heading));
  return unknown && !hasNamespace ? [`"${unknown}" is not a field; correct it, or add an empty namespace field`] : [];
}

function sheetRows(file: TextFile): Row[] {
  const { fields, others, rows } = readSheet(file, COLUMNS, ['subject', 'checks']);
  const unknown = unknownFieldProblems(others, fields.includes('namespace'));
  return rows.map(({ line, cells, problem }) => ({ line, cells, problems: problem ? [problem, ...unknown] : unknown }));
}

function yamlRows(file: TextFile): Row[] {
  const lines = new Map<unknown, number>();
  const lists = parseYaml(file, { scalars: 'text', onValue: (value, line) => memo(lines, value, () => line) });
  if (!lists.every(Array.isArray))
    throw new InputError(`${file.name} must be a list of entries, each starting with "- id:".`);
  return lists.flat().map((item: unknown) => yamlRow(item, lines.get(item) ?? 1));
}

function yamlRow(item: unknown, line: number): Row {
  const { cells, problems }: Omit<Row, 'line'> = { cells: {}, problems: [] };
  const pairs = typeof item === 'object' && item !== null ? Object.entries(item) : [];
  for (const [key, value] of pairs) {
    const field = findField(key);
    if (!field) continue;
    if (field in cells) problems.push(`${field} is given twice`);
    const values: unknown[] = [value ?? []].flat();
    if (values.every((each) => typeof each === 'string')) cells[field] = values.join('\n').trim();
    else problems.push(`${field} must be text; put it in quotes`);
  }
  const others = pairs.flatMap(([key]) => (findField(key) ? [] : key));
  return { line, cells, problems: [...problems, ...unknownFieldProblems(others, 'namespace' in cells)] };
}

/** Outlook pastes an address as `Name <address>`. */
function parsePeople(cell = ''): string[] {
  return cell.includes('<')
    ? [...cell.matchAll(/[^\s<>,;"]+@[^\s<>,;"]+/g)].map(([address]) => address)
    : splitList(cell);
}

function parseException({ line, cells, problems: known }: Row, readDay: typeof parseDay): Exception {
  const problems = [...known, ...REQUIRED.filter((field) => !cells[field]).map((field) => `${field} is missing`)];
  const parsed = (field: Field, parse: (text: string) => string): string => {
    try {
      return cells[field] ? parse(cells[field]) : '';
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(`${field}: ${error.message.replace(/\.$/, '')}`);
      return '';
    }
  };
  if (cells.status && !/^(approved|accepted|active|expiring|renewed|valid)$/i.test(cells.status)) {
    problems.push(`its status is "${cells.status}", not approved`);
  }
  const owners = parsePeople(cells.owner);
  if (owners.length > 1) problems.push('it has several owners; name one address or team');
  if (cells.subject?.includes('\n')) problems.push('it has several subjects; use a pattern, or an entry for each');
  return {
    id: cells.id || `line ${line}`,
    line,
    clusters: splitList(cells.cluster),
    subject: parsed('subject', (text) => (text === '*' ? text : parseSubject(text))),
    namespaces: splitList(cells.namespace),
    checks: splitList(cells.checks?.toLowerCase().replace(/[[\]]|\s+/g, ',')),
    owner: owners[0] ?? cells.owner ?? '',
    approvers: [...parsePeople(cells.approver), ...parsePeople(cells.secondApprover)],
    approved: parsed('approved', readDay),
    expires: parsed('expires', readDay),
    reason: cells.reason ?? '',
    ticket: cells.ticket ?? '',
    problems,
  };
}

export function isSheet(name: string): boolean {
  return /\.(csv|tsv|txt)$/i.test(name);
}

/** A fault in one entry stays with that entry. Only a file that cannot be read at all is an error. */
export function parseRegister(file: TextFile): Exception[] {
  if (file.text.trim() === '') return [];
  // Thousands of entries share a few dates, and a date is slow to parse.
  const readDay = remembered(parseDay);
  return (isSheet(file.name) ? sheetRows(file) : yamlRows(file)).map((row) => parseException(row, readDay));
}
