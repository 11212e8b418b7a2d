import type { Person } from '../identity/identities.ts';
import { addToDay, endOfDay, parseDay, startOfDay } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import { readSheet, type SheetRow, splitList } from '../input/sheet.ts';
import type { TextFile } from '../input/text.ts';
import { sortedSet } from '../rbac/collections.ts';

const COLUMNS = {
  user: ['username', 'user name', 'login', 'subject', 'userPrincipalName'],
  email: ['e-mail', 'mail', 'email address', 'primary email'],
  aliases: ['alias'],
  groups: ['group', 'memberOf'],
  team: ['department'],
  left: [
    'has left',
    'departed',
    'leaver',
    'terminated',
    'disabled',
    'suspended',
    'left on',
    'leaving date',
    'end date',
    'termination date',
  ],
  status: ['employment status', 'account status', 'user status'],
  active: ['enabled', 'accountEnabled'],
  moved: ['moved on'],
};
type Row = SheetRow<keyof typeof COLUMNS>;

const YES = /^(yes|y|true|1|x|ja|oui|wahr|vrai|是)$/i;
const NO = /^(no|n|false|0|-|n\/a|nein|non|falsch|faux|否)$/i;
const LEFT_STATUS =
  /^(left|gone|departed|terminated|inactive|disabled|deactivated|deprovisioned|suspended|former|deleted)$/i;
const ACTIVE_STATUS = /^(active|current|enabled|employed|provisioned|staged|on leave)$/i;
const ABOUT_LEAVING =
  /status|left|leav|gone|activ|abled|termin|depart(?!ment)|exit|suspend|offboard|end.?date|last.?day|离职/i;

function readLeaving({ left, status, active }: Row['cells'], zone: string, now: Date): Pick<Person, 'left' | 'leftAt'> {
  const either = (column: string, cell: string, gone: RegExp, here: RegExp, fix: string): boolean => {
    if (!gone.test(cell) && !here.test(cell))
      throw new InputError(`${column} "${cell}" is not understood. Write ${fix}.`);
    return gone.test(cell);
  };
  const lastDay = left && /\d{4}|\d[-/. ]/.test(left) ? parseDay(left) : undefined;
  const answers = [
    left && !lastDay && (LEFT_STATUS.test(left) || either('left', left, YES, NO, 'yes, no or a date')),
    status && either('status', status, LEFT_STATUS, ACTIVE_STATUS, 'active or left'),
    active && either('active', active, NO, YES, 'yes or no'),
  ];
  if (answers.includes(true)) return { left: true };
  const leftAt = lastDay && startOfDay(addToDay(lastDay, { days: 1 }), zone).toISOString();
  return { left: leftAt && leftAt <= now.toISOString() ? true : undefined, leftAt };
}

function parsePerson({ cells, problem }: Row, zone: string, now: Date): Person {
  if (problem) throw new InputError(`${problem}.`);
  const [user, ...others] = [cells.user, cells.email].flatMap((name) => name ?? []);
  if (!user) throw new InputError('the row names no user.');
  const bare = (name: string): string => name.replace(/^(user|iam|group):/i, '');
  return {
    user: bare(user),
    aliases: [...others, ...splitList(cells.aliases)].map(bare),
    groups: splitList(cells.groups).map(bare),
    team: cells.team,
    ...readLeaving(cells, zone, now),
    moved: cells.moved && endOfDay(parseDay(cells.moved), zone).toISOString(),
  };
}

/** Any fault refuses the whole roster, since a misread row could hide someone who has left. */
export function parseRoster(file: TextFile, zone: string, now: Date): Person[] {
  const { fields, others, rows } = readSheet(file, COLUMNS, [['user', 'email']]);
  const saysWhoLeft = fields.some((field) => ['left', 'status', 'active'].includes(field));
  const lookAlike = others.find((heading) => ABOUT_LEAVING.test(heading));
  if (lookAlike && !saysWhoLeft) {
    throw new InputError(
      `${file.name} has a column "${lookAlike}", which may say who has left. Rename it to left or status, or remove it.`,
    );
  }
  if (rows.length === 0) throw new InputError(`${file.name} lists nobody.`);
  const people = rows.map((row) => {
    try {
      return parsePerson(row, zone, now);
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      throw new InputError(`${file.name}, line ${row.line}: ${cause.message}`, { cause });
    }
  });
  const names = people.flatMap(({ user, aliases, left }) => [user, ...aliases].map((name) => ({ name, left })));
  for (const [first, ...rest] of Map.groupBy(names, ({ name }) => name.toLowerCase()).values()) {
    if (rest.some(({ left }) => left !== first.left)) {
      throw new InputError(`${file.name} lists ${first.name} both as having left and as present. Remove one row.`);
    }
  }
  // Directories often export one row for each membership.
  return [...Map.groupBy(people, (person) => person.user.toLowerCase()).values()].map((same) => {
    const [first] = same;
    const all = (field: 'aliases' | 'groups'): string[] => sortedSet(same.flatMap((person) => person[field]));
    return { ...first, aliases: all('aliases'), groups: all('groups') };
  });
}
