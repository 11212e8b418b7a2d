import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { formatCount } from '../../rbac/describe.ts';
import { type FilterField, Filters } from './filters.tsx';
import type { OnDay } from './holder-rows.tsx';
import { type Model, unpackModel } from './model.ts';
import { linkTo, parseQuery, type Query, type TabProps } from './query.ts';
import { AccessTab } from './tab-access.tsx';
import { ChangesTab, ExceptionsTab, FindingsTab } from './tab-lists.tsx';
import { MatrixTab } from './tab-matrix.tsx';
import { ProofTab } from './tab-proof.tsx';
import { SubjectTab } from './tab-subject.tsx';

interface Tab {
  id: string;
  title: string;
  filters: FilterField[];
  View(props: TabProps & OnDay): VNode;
}

const WHERE: FilterField[] = ['clusters', 'namespace', 'search'];
const TABS: [Tab, ...Tab[]] = [
  { id: 'access', title: 'Who could', filters: ['day', 'risk', ...WHERE], View: AccessTab },
  { id: 'matrix', title: 'Privileged', filters: ['day', ...WHERE], View: MatrixTab },
  { id: 'subject', title: 'Timeline', filters: ['subject'], View: SubjectTab },
  { id: 'changes', title: 'Changes', filters: WHERE, View: ChangesTab },
  { id: 'findings', title: 'Findings', filters: ['check', ...WHERE], View: FindingsTab },
  { id: 'exceptions', title: 'Exceptions', filters: ['clusters', 'search'], View: ExceptionsTab },
  { id: 'proof', title: 'Proof', filters: [], View: ProofTab },
];

function Page({ model }: { model: Model }): VNode {
  const [query, setQuery] = useState(() => parseQuery(location.hash, model));
  useEffect(() => {
    addEventListener('hashchange', () => {
      // A link in a table goes with its table, so the keyboard carries on from the top of the new view.
      if (!document.activeElement?.closest('nav')) document.querySelector('main')?.focus();
      setQuery(parseQuery(location.hash, model));
    });
  }, []);
  function change(part: Partial<Query>): void {
    setQuery({ ...query, ...part });
    history.replaceState(null, '', linkTo(query, part));
  }
  const tab = TABS.find(({ id }) => id === query.tab) ?? TABS[0];
  const day = model.days.find((each) => each.day === query.day);
  const props = { model, query, change };
  return (
    <>
      <header>
        <h1>Kubernetes access: {model.title}</h1>
        <p>
          Evidence pack of {formatCount(model.clusters.length, 'cluster')}, made {model.time(model.madeAt)}
        </p>
        <nav aria-label="Views">
          {TABS.map(({ id, title }) => (
            <a href={linkTo(query, { tab: id })} aria-current={id === tab.id ? 'page' : undefined}>
              {title}
            </a>
          ))}
        </nav>
      </header>
      <main tabIndex={-1}>
        <Filters {...props} shown={day ? tab.filters : ['day']} />
        {day ? (
          <tab.View {...props} day={day} />
        ) : (
          <p class="notice warn">That day is not in this pack. Choose another.</p>
        )}
      </main>
    </>
  );
}

const root = document.getElementById('page') as HTMLElement;
const model = unpackModel(JSON.parse(document.getElementById('data')?.textContent ?? ''));
document.title = `Kubernetes access: ${model.title}`;
root.replaceChildren();
render(<Page model={model} />, root);
