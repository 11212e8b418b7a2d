import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { printable } from '../../input/printable.ts';
import type { Subject } from '../../rbac/subject.ts';
import { type Column, fieldColumns } from '../../tables/columns.ts';
import { Gaps } from './coverage-notice.tsx';
import { ApprovalBadge, List, SubjectLink, Text, Time } from './parts.tsx';
import type { TabProps } from './query.ts';
import { peopleBehind, wholeTime } from './select.ts';
import { APPROVAL_LABELS, explainApproval } from './sheets.ts';
import { type SubjectEvent, subjectEvents } from './subject-events.ts';

const AT_FIRST = 'Before this pack';

function Timeline({ model, query, subject }: TabProps & { subject: Subject }): VNode {
  const events = useMemo(() => subjectEvents(model, subject), [model, subject]);
  const columns: Column<SubjectEvent>[] = [
    ['subject', () => subject],
    ['seen', ({ at }) => at ?? AT_FIRST],
    ['event', ({ what }) => what],
    ...fieldColumns('cluster', 'about', 'through', 'detail'),
    ['approval', ({ approval }) => approval && `${APPROVAL_LABELS[approval.kind]}. ${explainApproval(approval)}`],
  ];
  const shown: Column<SubjectEvent, ComponentChildren>[] = [
    ['Seen', ({ at }) => <Time>{at ? model.time(at) : AT_FIRST}</Time>],
    ['Event', ({ what }) => <strong>{what}</strong>],
    ['Cluster', ({ cluster }) => <Text>{cluster}</Text>],
    ['What', ({ about, detail }) => <Text more={detail}>{about}</Text>],
    ['Through', ({ through }) => through && <SubjectLink subject={through} query={query} />],
    ['Approval', ({ approval }) => approval && <ApprovalBadge approval={approval} />],
  ];
  return (
    <>
      <h2>Timeline of {printable(subject)}</h2>
      <p>Times are those of the snapshot that first showed each event. It happened after the snapshot before.</p>
      <Gaps model={model} query={{ ...query, clusters: '' }} />
      <List label="Timeline" noun="event" rows={events} shown={shown} downloaded={columns} />
    </>
  );
}

export function SubjectTab(props: TabProps): VNode {
  const { model, query } = props;
  const found = useMemo(() => {
    const typed = query.subject.trim().toLowerCase();
    const exact = model.subjects.filter((subject) => subject === query.subject);
    return exact.length > 0 ? exact : model.subjects.filter((subject) => subject.toLowerCase().includes(typed));
  }, [model, query.subject]);
  const people = new Set(found.flatMap((subject) => peopleBehind(model, subject, wholeTime(model))));
  if (found[0] && (found.length === 1 || people.size === 1)) return <Timeline {...props} subject={found[0]} />;
  const shown: Column<Subject, VNode>[] = [['Who', (subject) => <SubjectLink subject={subject} query={query} />]];
  return (
    <>
      <h2>Whose timeline?</h2>
      <List label="Subjects" noun="subject" rows={found} shown={shown} downloaded={[['subject', String]]} />
    </>
  );
}
