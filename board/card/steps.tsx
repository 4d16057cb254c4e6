import type { CardRecord } from '../../domain/reports/record.ts';
import { costText } from '../../domain/text/costs.ts';
import type { Moment } from '../../domain/work-item/history.ts';
import { Age, Line, Link } from '../parts/small.tsx';
import { momentText, spanText } from '../parts/words.ts';
import { route, routeTo } from '../state/route.ts';
import { Log } from './log.tsx';

/** Such as `3-implement`. */
export const stepName = (log: string): string => /([^/]+)\.log$/.exec(log)?.[1] ?? log;

const timeText = (at: number): string =>
  new Date(at).toLocaleTimeString(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });

/** The card's story, beside the log of one of its steps: the latest, unless another is chosen. */
export function StepsTab({ card, working }: { card: CardRecord; working: boolean }) {
  const wanted = route.use((here) => here.step);
  const logged = card.story.filter((moment): moment is Required<Moment> => Boolean(moment.log));
  const latest = logged.at(-1);
  const chosen = logged.find(({ log }) => stepName(log) === wanted) ?? latest;

  function figures(moment: Moment, nth: number) {
    const turn = card.turns.find(
      ({ startedAt, role }) => startedAt === moment.at && moment.log?.endsWith(`${role}.log`),
    );
    const next = card.story[nth + 1];
    if (turn) return [turn.model, spanText(turn.endedAt - turn.startedAt), costText(turn)].filter(Boolean).join(' · ');
    if (moment === latest && working) return <Age since={moment.at} />;
    return next && spanText(next.at - moment.at);
  }

  return (
    <div className="steps">
      <ol className="panel timeline" aria-label="Timeline">
        {card.story.map((moment, nth) => (
          <li key={String(nth)}>
            <time dateTime={new Date(moment.at).toISOString()} title={momentText(moment.at)}>
              {timeText(moment.at)}
            </time>
            {moment.log ? (
              <Link
                to={{ ...routeTo(card, 'steps'), step: moment === latest ? undefined : stepName(moment.log) }}
                aria-current={moment === chosen || undefined}
              >
                <span className="grow">{moment.text}</span>
                <span className="faint">{figures(moment, nth)}</span>
              </Link>
            ) : (
              <span className="told">
                <Line text={moment.text} />
              </span>
            )}
          </li>
        ))}
      </ol>
      {chosen && (
        <Log key={chosen.log} card={card} log={chosen.log} label={chosen.text} growing={working && chosen === latest} />
      )}
    </div>
  );
}
