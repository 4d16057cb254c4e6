import type { CardReceipt } from '../../api/records.ts';
import { type Contract, contractName } from '../../domain/card/contract.ts';
import { type Failure, short } from '../../domain/card/work.ts';
import { failureExcerpt } from '../../domain/gate/failure-lines.ts';
import type { CardRecord } from '../../domain/overview/record.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { costText } from '../../domain/text/costs.ts';
import { bullets, fenced, paragraphs, revealed } from '../../domain/text/markdown.ts';
import { contractText } from '../../domain/text/status-update.ts';
import type { Moment } from '../../domain/work-item/history.ts';
import { mergeOf } from '../../domain/work-item/state.ts';
import { Changed, Plain, Prose } from '../parts/prose.tsx';
import { Age, Alert, Badge, Line, Link, Outside, Pending } from '../parts/small.tsx';
import { momentText, spanText } from '../parts/words.ts';
import { route, routeTo } from '../state/page.ts';
import { cardPath, useReading } from '../state/server.ts';
import { Log } from './log.tsx';
import { Transcript } from './transcript.tsx';

const wholeText = (contract: Contract): string =>
  paragraphs(contractText(contract), contract.questions.length > 0 && `Questions:\n${bullets(contract.questions)}`);

export function ContractTab({ card }: { card: CardRecord }) {
  const { source, guidance, contractApproval: approval } = card;
  const wanted = Number(route.use((here) => here.revision));
  const revisions = [...card.earlierContracts, ...(card.contract ? [card.contract] : [])];
  const shown = revisions.find(({ revision }) => revision === wanted) ?? card.contract;
  const before = shown && revisions[revisions.indexOf(shown) - 1];

  return (
    <div className="stack">
      {!shown && <p className="empty">No contract has been drafted yet.</p>}
      {shown && (
        <section className="panel padded">
          <div className="heading">
            <h2>Revision {shown.revision}</h2>
            <p className="meta grow">
              <span className="key">{short(shown.hash)}</span>
              {shown !== card.contract && <Badge>Superseded</Badge>}
              {approval?.of === contractName(shown) && (
                <Badge tone="green">
                  Approved by {approval.by.name}, {momentText(approval.at)}
                </Badge>
              )}
            </p>
            {revisions.length > 1 && (
              <nav className="choices" aria-label="Revisions">
                {revisions.map(({ revision }) => (
                  <Link
                    key={revision}
                    to={{ ...routeTo(card, 'contract'), revision: String(revision) }}
                    aria-label={`Revision ${revision}`}
                    aria-current={revision === shown.revision || undefined}
                  >
                    {revision}
                  </Link>
                ))}
              </nav>
            )}
          </div>
          <Prose text={wholeText(shown)} />
        </section>
      )}
      {shown && before && (
        <section className="panel padded">
          <h2>What changed since revision {before.revision}</h2>
          <Changed before={wholeText(before)} after={wholeText(shown)} />
        </section>
      )}
      <section className="panel padded">
        <h2>The card</h2>
        {!source.trusted && (
          <Alert tone="amber">
            {source.unattributed
              ? 'The tracker does not show who wrote this text.'
              : 'This text is by someone who may not approve.'}
          </Alert>
        )}
        <Plain text={source.body.trim() || source.title} />
      </section>
      {guidance.length > 0 && (
        <section className="panel padded">
          <h2>Answers and feedback</h2>
          {guidance.map(({ id, by, question, text, deliveredAt }) => (
            <div key={id} className="said">
              <p className="faint">
                {question ? `${by} answered: ${question}` : `Feedback from ${by}`}{' '}
                {deliveredAt === null && <Badge tone="amber">Not delivered yet</Badge>}
                {deliveredAt && <Badge tone="green">Delivered {momentText(deliveredAt)}</Badge>}
              </p>
              <Plain text={text} />
            </div>
          ))}
        </section>
      )}
    </div>
  );
}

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
      {gate.failure && <FailurePanel title="What failed" failure={gate.failure} />}
      {!gate.failure && gate.flakyFailure && (
        <FailurePanel title="What failed in the red run" failure={gate.flakyFailure} />
      )}
      {hosted && <FailurePanel title="A hosted check failed" failure={hosted} />}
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
    </div>
  );
}

/** The log below it ends with whatever ran last, which may have passed. */
function FailurePanel({ title, failure }: { title: string; failure: Failure }) {
  return (
    <section className="panel padded">
      <h2>{title}</h2>
      <Prose text={fenced(`$ ${failure.name}\n${failureExcerpt(failure.tail, 3000)}`)} />
    </section>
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
const stepName = (log: string): string => /([^/]+)\.log$/.exec(log)?.[1] ?? log;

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
        <Transcript
          key={chosen.log}
          card={card}
          log={chosen.log}
          label={chosen.text}
          growing={working && chosen === latest}
        />
      )}
    </div>
  );
}
