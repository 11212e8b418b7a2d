import { timeOf } from '../../input/dates.ts';
import { groupBy, memo, sortedSet } from '../../rbac/collections.ts';
import type { Subject } from '../../rbac/subject.ts';
import type { ChangeRow, CoverageRow, FindingRow, GrantSpell, MemberSpell, PageData } from './data.ts';
import { rowsOf } from './packed.ts';

type Tables = 'grants' | 'members' | 'changes' | 'findings' | 'coverage';

/** The page's data, unpacked once. */
export interface Model extends Omit<PageData, Tables> {
  grants: GrantSpell[];
  members: MemberSpell[];
  changes: ChangeRow[];
  findings: FindingRow[];
  coverage: CoverageRow[];
  byGroup: Map<Subject, MemberSpell[]>;
  subjects: Subject[];
  namespaces: string[];
  titleOf(check: string): string;
  time(instant: string): string;
}

export function modelOf(data: PageData): Model {
  const [grants, members] = [[...rowsOf(data.grants)], [...rowsOf(data.members)]];
  const titles = new Map(data.checks.map(({ id, title }) => [id, title]));
  const times = new Map<string, string>();
  return {
    ...data,
    grants,
    members,
    changes: [...rowsOf(data.changes)],
    findings: [...rowsOf(data.findings)],
    coverage: [...rowsOf(data.coverage)],
    byGroup: groupBy(members, ({ group }) => group),
    subjects: sortedSet([...grants.map(({ subject }) => subject), ...members.map(({ member }) => member)]),
    namespaces: sortedSet(grants.map(({ namespace }) => namespace ?? '')).filter(Boolean),
    titleOf: (check) => titles.get(check) ?? check,
    time: (instant) => memo(times, instant, () => timeOf(instant, data.zone)),
  };
}
