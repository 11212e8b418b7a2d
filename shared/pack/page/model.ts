import { formatTime } from '../../input/dates.ts';
import { memo, sortedSet } from '../../rbac/collections.ts';
import type { Subject } from '../../rbac/subject.ts';
import type { DayCoverage } from '../../timeline/coverage-history.ts';
import type { MemberInterval, NameInterval, PeopleHistory } from '../../timeline/people.ts';
import type { FindingRow, GrantInterval, PackChange, PageData } from './data.ts';
import { unpackRows } from './packed.ts';

type Tables = 'grants' | 'members' | 'names' | 'changes' | 'findings' | 'coverage';

/** The page's data, unpacked once. */
export interface Model extends Omit<PageData, Tables> {
  grants: GrantInterval[];
  members: MemberInterval[];
  names: NameInterval[];
  peopleCalled: PeopleHistory['peopleCalled'];
  changes: PackChange[];
  findings: FindingRow[];
  coverage: DayCoverage[];
  byGroup: Map<Subject, MemberInterval[]>;
  subjects: Subject[];
  namespaces: string[];
  titleOf(check: string): string;
  time(instant: string): string;
}

export function unpackModel(data: PageData): Model {
  const [grants, members] = [[...unpackRows(data.grants)], [...unpackRows(data.members)]];
  const names = [...unpackRows(data.names)];
  const bySubject = Map.groupBy(names, ({ subject }) => subject);
  const titles = new Map(data.checks.map(({ id, title }) => [id, title]));
  const times = new Map<string, string>();
  return {
    ...data,
    grants,
    members,
    names,
    peopleCalled: (subject) => bySubject.get(subject) ?? [{ subject, person: subject, from: '', until: null }],
    changes: [...unpackRows(data.changes)],
    findings: [...unpackRows(data.findings)],
    coverage: [...unpackRows(data.coverage)],
    byGroup: Map.groupBy(members, ({ group }) => group),
    subjects: sortedSet([
      ...grants.map(({ subject }) => subject),
      ...members.map(({ member }) => member),
      ...names.map(({ subject }) => subject),
    ]),
    namespaces: sortedSet(grants.map(({ namespace }) => namespace ?? '')).filter(Boolean),
    titleOf: (check) => titles.get(check) ?? check,
    time: (instant) => memo(times, instant, () => formatTime(instant, data.zone)),
  };
}
