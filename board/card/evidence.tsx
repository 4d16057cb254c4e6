import type { CardReceipt } from '../../api/records.ts';
import { short } from '../../domain/card/work.ts';
import type { CardRecord } from '../../domain/reports/record.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { costText } from '../../domain/text/costs.ts';
import type { Moment } from '../../domain/work-item/history.ts';
import { mergeOf } from '../../domain/work-item/state.ts';
import { Plain } from '../parts/prose.tsx';
import { Age, Badge, Line, Link, Outside, Pending } from '../parts/small.tsx';
import { momentText, revealed, spanText } from '../parts/words.ts';
import { route, routeTo } from '../state/page.ts';
import { cardPath, useReading } from '../state/server.ts';
import { Log } from './log.tsx';

const TONES = { ok: 'green', warning: 'amber', failed: 'red' } as const;

export function GateTab({ card }: { card: CardRecord }) {
  const gate = mergeOf(card)?.gate ?? card.gate;
  const hosted = card.checks?.failure;
  if (!gate) return <p className="empty">The gate has no result yet. One that is running is under Steps.</p>;
  const failedAt = gate.failure ? gate.commands.indexOf(gate.failure.name) : gate.commands.length;
  return (
    <div className="stack">
      <p className="meta">
        <Badge tone={gate.failure ? 'red' : 'green'}>{gate.failure ? 'Red' : 'Green'}</Badge>
        {gate.flaky && <Badge tone="amber">Flaky</Badge>}
        <span>
          on the tree <span className="key">{short(gate.tree)}</span>
        </span>
        {gate.failure && failedAt < 0 && <span>at {revealed(gate.failure.name)}</span>}
      </p>
      {gate.commands.length > 0 && (
        <ul className="panel rows" aria-label="Commands">
          {gate.commands.map((command, nth) => (
            <li key={String(nth)}>
              <span className="key grow">{revealed(command)}</span>
              {nth < failedAt && <Badge tone="green">passed</Badge>}
              {nth === failedAt && <Badge tone="red">failed</Badge>}
            </li>
          ))}
        </ul>
      )}
      <Log key={gate.log} card={card} log={gate.log} label="Gate output" growing={false} />
      {hosted && (
        <section className="panel padded">
          <h2>The hosted check {hosted.name} failed</h2>
          <Plain text={hosted.tail} />
        </section>
      )}
    </div>
  );
}

export function ReceiptTab({ view }: { view: CardView }) {
  const reading = useReading<CardReceipt>(view.mergedCommit && cardPath(view, 'receipt', { seen: view.changedAt }));
  if (!view.mergedCommit) return <p className="empty">A receipt is written when the card is merged.</p>;
  if (!reading.value) return <Pending reading={reading} />;
  const { facts, attested } = reading.value;
  return (
    <div className="stack">
      <dl className="panel padded facts">
        {facts.map(([label, text], nth) => (
          <div key={String(nth)}>
            <dt>{label}</dt>
            <Line as="dd" text={text} />
          </div>
        ))}
      </dl>
      <ul className="panel rows" aria-label="What the receipt attests">
        {attested.map(({ name, result, text }) => (
          <li key={name + text}>
            <Badge tone={TONES[result]}>{result}</Badge>
            <span className="grow">
              <strong>{name}</strong>: <Line text={text} />
            </span>
          </li>
        ))}
      </ul>
      <p className="meta">
        <span>
          To check it against git, run <code>jidoka receipt {short(view.mergedCommit)} --verify</code> in any clone.
        </span>
        <Outside href={cardPath(view, 'receipt')}>JSON</Outside>
      </p>
    </div>
  );
}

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
              <Line as="span" className="told" text={moment.text} />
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
