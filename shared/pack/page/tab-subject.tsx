import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { printable } from '../../input/printable.ts';
import type { Subject } from '../../rbac/subject.ts';
import { type Column, fieldColumns } from '../../tables/columns.ts';
import { Gaps } from './coverage-notice.tsx';
import { ApprovalBadge, Download, Paged, Row, SubjectLink, Text } from './parts.tsx';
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
  const draw = ({ at, what, cluster, about, through, detail, approval }: SubjectEvent): VNode => (
    <Row
      cells={[
        <time>{at ? model.time(at) : AT_FIRST}</time>,
        <strong>{what}</strong>,
        <Text>{cluster}</Text>,
        <Text more={detail}>{about}</Text>,
        through && <SubjectLink subject={through} query={query} />,
        approval && <ApprovalBadge approval={approval} />,
      ]}
    />
  );
  return (
    <>
      <h2>Timeline of {printable(subject)}</h2>
      <p>Times are those of the snapshot that first showed each event. It happened after the snapshot before.</p>
      <Gaps model={model} query={{ ...query, clusters: '' }} />
      <Paged
        label="Timeline"
        noun="event"
        headings={['Seen', 'Event', 'Cluster', 'What', 'Through', 'Approval']}
        rows={events}
        draw={draw}
      >
        <Download name="timeline" columns={columns} rows={() => events} />
      </Paged>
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
  const draw = (subject: Subject): VNode => <Row cells={[<SubjectLink subject={subject} query={query} />]} />;
  return (
    <>
      <h2>Whose timeline?</h2>
      <Paged label="Subjects" noun="subject" headings={['Who']} rows={found} draw={draw}>
        <Download name="subjects" columns={[['subject', (subject: Subject) => subject]]} rows={() => found} />
      </Paged>
    </>
  );
}
