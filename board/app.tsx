import { useEffect, useRef } from 'react';
import { AccountPage, SignedOut } from './account.tsx';
import { ContractEditor } from './card/edit-contract.tsx';
import { CardPage } from './card/page.tsx';
import { CostsPage } from './costs/page.tsx';
import { NeedsPage } from './needs/page.tsx';
import { useShortcut } from './parts/forms.tsx';
import { filing, NewCard } from './parts/new-card.tsx';
import { ShortcutsButton } from './parts/shortcuts.tsx';
import { Age, Alert, Boundary, Button, Line, Link } from './parts/small.tsx';
import { PipelinePage } from './pipeline/page.tsx';
import { BacktestPage } from './reports/backtest.tsx';
import { ReportsPage } from './reports/library.tsx';
import { dismiss, go, notices, notifyFault, route, viewNamed } from './state/page.ts';
import { useMay } from './state/rights.ts';
import { live, signOut } from './state/server.ts';
import { UpkeepPage } from './upkeep/page.tsx';

const PAGES = new Map([
  ['pipeline', PipelinePage],
  ['reports', ReportsPage],
  ['backtest', BacktestPage],
  ['costs', CostsPage],
  ['upkeep', UpkeepPage],
  ['account', AccountPage],
  ['card', CardPage],
]);

export function App() {
  const connection = live.use((state) => state.connection);
  const known = live.use((state) => state.viewer !== null);
  const { view = '', key } = route.use();
  const Page = PAGES.get(view) ?? NeedsPage;
  const open = filing.use();
  return (
    <>
      {known && <Header />}
      <main id="main" tabIndex={-1}>
        <Trouble />
        {connection === 'signedOut' && <SignedOut />}
        {known && (
          <Boundary key={view === 'card' ? key : view}>
            <Page />
          </Boundary>
        )}
      </main>
      {known && open && <NewCard />}
      {known && <ContractEditor />}
      <Notices />
    </>
  );
}

function Header() {
  const { view, project = '', q = '' } = route.use();
  const cards = live.use((state) => state.cards);
  const whole = live.use((state) => state.whole);
  const projects = live.use((state) => state.projects);
  const name = live.use((state) => state.viewer?.name);
  const healthy = live.use((state) => state.connection === 'live' && !state.trouble);
  const search = useRef<HTMLInputElement>(null);
  useShortcut('/', () => search.current?.focus());
  const mayFile = useMay('reply');
  useShortcut('n', () => filing.set(mayFile));

  const asks = [...cards.values()].filter((card) => card.ask && (!project || card.project === project)).length;
  useEffect(() => {
    document.title = asks > 0 ? `(${asks}) Jidoka` : 'Jidoka';
  }, [asks]);

  const current = (name?: string) => (view === name ? 'page' : undefined);
  const listed = view === undefined || view === 'pipeline' || view === 'reports';
  const searching = view === 'reports' ? 'Search reports' : 'Filter cards';
  return (
    <header className="top">
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <span className="brand">
        <img src="/icon.svg" alt="" width="22" height="22" /> Jidoka
      </span>
      <nav aria-label="Views">
        <Link to={viewNamed()} aria-current={current()}>
          Needs you {asks > 0 && <span className="count">{whole ? asks : `${asks}+`}</span>}
        </Link>
        {Object.entries({ pipeline: 'Pipeline', reports: 'Reports', costs: 'Costs', upkeep: 'Upkeep' }).map(
          ([name, label]) => (
            <Link key={name} to={viewNamed(name)} aria-current={current(name)}>
              {label}
            </Link>
          ),
        )}
      </nav>
      <search>
        {(projects.length > 1 || project) && (
          <select
            aria-label="Project"
            value={project}
            onChange={({ target }) =>
              go({
                ...viewNamed(view === 'card' ? 'pipeline' : view === 'backtest' ? 'reports' : view),
                project: target.value,
              })
            }
          >
            <option value="">All projects</option>
            {[...new Set([...projects.map(({ name }) => name), project])].filter(Boolean).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
        <input
          ref={search}
          type="search"
          aria-label={searching}
          placeholder={`${searching}  /`}
          value={q}
          onKeyDown={({ key, currentTarget }) => (key === 'Escape' || key === 'Enter') && currentTarget.blur()}
          onChange={({ target }) => {
            go({ ...viewNamed(listed ? view : 'pipeline'), q: target.value }, listed ? 'replace' : 'push');
            target.focus();
          }}
        />
      </search>
      {mayFile && (
        <Button className="file" onClick={() => filing.set(true)}>
          File a card
        </Button>
      )}
      <span className="who">
        <ShortcutsButton />
        <span className={`dot ${healthy ? 'green' : 'red'}`} role="img" aria-label={healthy ? 'Live' : 'Not live'} />
        <Link to={viewNamed('account')} aria-current={current('account')}>
          {name}
        </Link>
        <Button className="quiet" onClick={() => signOut().catch(notifyFault)}>
          Sign out
        </Button>
      </span>
    </header>
  );
}

function Trouble() {
  const { connection, trouble, heardAt } = live.use();
  if (connection !== 'lost') return trouble && <Alert>{trouble} What you see may be out of date.</Alert>;
  return (
    <Alert>
      <strong>The server is lost.</strong> The board keeps trying.{' '}
      {heardAt > 0 && (
        <span aria-hidden>
          What you see is <Age since={heardAt} /> old.
        </span>
      )}
    </Alert>
  );
}

function Notices() {
  return (
    <div className="notices" role="status">
      {notices.use().map(({ id, text, bad }) => (
        <div key={id} className={bad ? 'notice red' : 'notice'}>
          <Line as="span" text={text} />
          <Button className="quiet" aria-label="Dismiss" onClick={() => dismiss(id)}>
            ✕
          </Button>
        </div>
      ))}
    </div>
  );
}
