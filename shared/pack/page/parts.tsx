import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { printable } from '../../input/printable.ts';
import { formatCount } from '../../rbac/describe.ts';
import { type Subject, subjectKind, subjectName } from '../../rbac/subject.ts';
import type { Column } from '../../tables/columns.ts';
import { toCsv } from '../../tables/csv.ts';
import type { Approval } from './data.ts';
import { linkTo, type Query } from './query.ts';
import { isUnapproved } from './select.ts';
import { APPROVAL_LABELS, explainApproval } from './sheets.ts';

const KINDS = { user: 'User', group: 'Group', serviceaccount: 'Program', iam: 'AWS identity' };

export function SubjectLink({ subject, query, bare }: { subject: Subject; query: Query; bare?: boolean }): VNode {
  return (
    <>
      {!bare && <span class="kind">{KINDS[subjectKind(subject)]} </span>}
      <a href={linkTo(query, { tab: 'subject', subject })}>{printable(subjectName(subject))}</a>
    </>
  );
}

/** Text from a cluster or a user, with a second line in small print. */
type TextProps = { children?: string; more?: string | null | false };

export function Text({ children = '', more }: TextProps): VNode {
  return (
    <>
      {printable(children)}
      {more && <small>{printable(more)}</small>}
    </>
  );
}

export function Time(props: TextProps): VNode {
  return <time>{Text(props)}</time>;
}

export function Badge({ tone, children, more }: TextProps & { tone: 'bad' | 'good' | 'plain' }): VNode {
  return (
    <>
      <span class={`badge ${tone}`}>{children}</span>
      <Text more={more} />
    </>
  );
}

export function ApprovalBadge({ approval, brief }: { approval: Approval | undefined; brief?: boolean }): VNode {
  if (!approval) return <small>No risk that needs approval</small>;
  const tone = isUnapproved(approval) ? 'bad' : approval.kind === 'excepted' ? 'good' : 'plain';
  return (
    <Badge tone={tone} more={!brief && explainApproval(approval)}>
      {APPROVAL_LABELS[approval.kind]}
    </Badge>
  );
}

interface DownloadProps<Row> {
  name: string;
  columns: Column<Row>[];
  rows(): Row[];
}

export function Download<Row>({ name, columns, rows }: DownloadProps<Row>): VNode {
  function save(): void {
    const csv = toCsv(columns, rows());
    const link = document.createElement('a');
    link.href = URL.createObjectURL(new Blob([csv], { type: 'text/csv' }));
    link.download = `${name}.csv`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }
  return (
    <button type="button" onClick={save}>
      Download CSV
    </button>
  );
}

const PAGE_SIZE = 50;

interface PagedProps<Row> {
  label: string;
  noun: string;
  headings: ComponentChildren[];
  /** A new array goes back to the first page. */
  rows: Row[];
  /** One or more table rows. */
  draw(row: Row): VNode | VNode[];
  /** Goes beside the count. */
  children?: ComponentChildren;
}

/** Only one page is ever in the document, which is what keeps a large fleet quick. */
export function Paged<Row>({ label, noun, headings, rows, draw, children }: PagedProps<Row>): VNode {
  const [chosen, choose] = useState({ rows, page: 0 });
  const last = Math.max(0, Math.ceil(rows.length / PAGE_SIZE) - 1);
  const page = chosen.rows === rows ? chosen.page : 0;
  const shown = rows.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  // A disabled button would drop the keyboard's focus.
  const turn = (text: string, to: number): VNode => (
    <button
      type="button"
      aria-disabled={to < 0 || to > last}
      onClick={() => choose({ rows, page: Math.min(Math.max(to, 0), last) })}
    >
      {text}
    </button>
  );
  return (
    <section aria-label={label}>
      <div class="bar">
        <span role="status">
          {formatCount(rows.length, noun)}
          {last > 0 && `, page ${page + 1} of ${last + 1}`}
        </span>
        {last > 0 && turn('Previous', page - 1)}
        {last > 0 && turn('Next', page + 1)}
        {children}
      </div>
      {rows.length > 0 && (
        <div class="scroll">
          <table aria-label={label}>
            <thead>
              <tr>
                {headings.map((heading) => (
                  <th scope="col">{heading}</th>
                ))}
              </tr>
            </thead>
            {shown.map((row) => (
              <tbody>{draw(row)}</tbody>
            ))}
          </table>
        </div>
      )}
    </section>
  );
}

interface ListProps<Row> {
  label: string;
  noun: string;
  rows: Row[];
  shown: Column<Row, ComponentChildren>[];
  downloaded: Column<Row>[];
}

/** A table with one line for each row, and its CSV. */
export function List<Row>({ label, noun, rows, shown, downloaded }: ListProps<Row>): VNode {
  const draw = (row: Row): VNode => (
    <tr>
      {shown.map(([, cell]) => (
        <td>{cell(row)}</td>
      ))}
    </tr>
  );
  return (
    <Paged label={label} noun={noun} headings={shown.map(([heading]) => heading)} rows={rows} draw={draw}>
      <Download name={label.toLowerCase()} columns={downloaded} rows={() => rows} />
    </Paged>
  );
}

type SomeProps<Item> = { items: Item[]; most: number; draw(item: Item): ComponentChildren };

/** The first few of a list, and a button for the rest. */
export function Some<Item>({ items, most, draw }: SomeProps<Item>): VNode {
  const [all, showAll] = useState(false);
  return (
    <ul class="some">
      {(all ? items : items.slice(0, most)).map((item) => (
        <li>{draw(item)}</li>
      ))}
      {items.length > most && (
        <li>
          <button type="button" class="link" aria-expanded={all} onClick={() => showAll(!all)}>
            {all ? 'Show fewer' : `and ${items.length - most} more`}
          </button>
        </li>
      )}
    </ul>
  );
}
