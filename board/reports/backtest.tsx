import type { Outcome } from '../../domain/backtest/results.ts';
import type { Report } from '../../domain/report/report.ts';
import type { Score } from '../../domain/schemas/backtest.ts';
import { OUTCOME_NAMES, shareText } from '../../domain/text/backtest.ts';
import { Pending } from '../parts/small.tsx';
import { momentText } from '../parts/words.ts';
import { route } from '../state/page.ts';
import { cardPath, idOf, useReading } from '../state/server.ts';
import { Markdown } from './markdown.tsx';

const OUTCOMES = Object.entries(OUTCOME_NAMES) as [Outcome, string][];
const percent = (share: number): string => `${share * 100}%`;

/** No card is behind it, so it has a page of its own. */
export function BacktestPage() {
  const { in: project = '', key = '' } = route.use();
  const reading = useReading<Report>(cardPath({ project, key }, 'report'));
  const report = reading.value;
  if (!report) return <Pending reading={reading} />;
  return (
    <div className="page stack report">
      <h1>{report.title}</h1>
      <p className="meta">
        <span className="key">{idOf(report)}</span>
        <span>Written {momentText(report.at)}</span>
      </p>
      <figure className="panel padded scores" aria-label="Outcomes">
        {report.backtest?.scores.map((score) => (
          <Chart key={score.candidate} score={score} />
        ))}
        <figcaption className="faint">
          Each bar is a share of the cards. The line over it is its 95% interval.
        </figcaption>
      </figure>
      <article className="panel padded" aria-label="Report">
        <Markdown text={report.report} />
      </article>
    </div>
  );
}

function Chart({ score }: { score: Score }) {
  return (
    <table>
      <caption>{score.candidate}</caption>
      <tbody>
        {OUTCOMES.map(([outcome, name]) => {
          const { value, low, high } = score[outcome];
          return (
            <tr key={outcome}>
              <th scope="row">{name}</th>
              <td>
                <div className="share">
                  <span className={outcome} style={{ width: percent(value) }} />
                  <span className="interval" style={{ left: percent(low), width: percent((high ?? 1) - low) }} />
                </div>
              </td>
              <td>{shareText(score[outcome], score.cards)}</td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
