import type { ListedReport } from '../../domain/schemas/report.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { hasEnded } from '../../domain/work-item/stage.ts';
import { openFiling } from '../parts/new-card.tsx';
import { AskBadge, Badge, Button, Line, Link, Pending, Rows, usePaged } from '../parts/small.tsx';
import { momentText } from '../parts/words.ts';
import { route, routeTo, withQuery } from '../state/page.ts';
import { useMay } from '../state/rights.ts';
import { idOf, live, useFilteredCards, useReading } from '../state/server.ts';
import { Facts } from './facts.tsx';

/** Changes when the library has. */
export const useReportsDone = (): number =>
  live.use(
    ({ cards }) => [...cards.values()].filter(({ kind, stage }) => kind === 'report' && stage === 'done').length,
  );

export function ReportsPage() {
  const { project, q: search } = route.use();
  const library = useReading<ListedReport[]>(withQuery('/api/reports', { project, search, seen: useReportsDone() }));
  const [shown, more] = usePaged(library.value ?? [], 25);
  const open = useFilteredCards().filter(({ kind, stage }) => kind === 'report' && !hasEnded(stage));
  const empty = search
    ? 'No report has all of those words.'
    : 'No reports yet. Ask a question, and an agent investigates it without changing any code.';
  return (
    <div className="page">
      <div className="heading">
        <h1 className="grow">Reports</h1>
        {useMay('reply') && <Button onClick={() => openFiling('report')}>Ask a question</Button>}
      </div>
      {open.length > 0 && (
        <Rows title="Being written">
          {open.map((card) => (
            <li key={idOf(card)}>
              <Link className="grow" to={routeTo(card)}>
                {revealed(card.title)}
              </Link>
              {card.ask ? <AskBadge ask={card.ask} /> : <Line as="span" className="faint" text={card.status} />}
            </li>
          ))}
        </Rows>
      )}
      {library.value && !library.error ? (
        <Rows title="Library" empty={empty}>
          {shown.map((report) => (
            <Row key={report.id} report={report} />
          ))}
        </Rows>
      ) : (
        <Pending reading={library} />
      )}
      {more}
      <Facts />
    </div>
  );
}

function Row({ report }: { report: ListedReport }) {
  const { title, excerpt, revision, cited, confirmed, at } = report;
  return (
    <li>
      <div className="grow">
        <Link to={{ ...routeTo(report), ...(report.isBacktest && { view: 'backtest' }) }}>
          <strong>{revealed(title)}</strong>
        </Link>
        <p>{revealed(excerpt)}</p>
        <p className="meta">
          <span className="key">{idOf(report)}</span>
          <span>{momentText(at)}</span>
          {revision > 1 && <span>Revision {revision}</span>}
          {confirmed < cited && <Badge tone="amber">{cited - confirmed} not confirmed</Badge>}
        </p>
      </div>
    </li>
  );
}
