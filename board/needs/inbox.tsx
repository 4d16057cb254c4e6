import { useState } from 'react';
import type { CardView } from '../../domain/schemas/views.ts';
import { costText } from '../../domain/text/costs.ts';
import { plural } from '../../domain/text/markdown.ts';
import type { Ask } from '../../domain/work-item/ask.ts';
import { AskPanel } from '../parts/ask-panel.tsx';
import { Dialog, useShortcut } from '../parts/forms.tsx';
import { Age, AskBadge, Button, Link, Outside, usePaged } from '../parts/small.tsx';
import { revealed } from '../parts/words.ts';
import { go, notify, type Route, route, routeTo, viewNamed } from '../state/page.ts';
import { idOf, live, sendReply } from '../state/server.ts';

type Asking = CardView & { ask: Ask };

/** A tick is of one ask, so it does not pass to the card's next. */
const tickOf = (card: Asking): string => `${idOf(card)} ${card.ask.id}`;
const approvable = ({ ask }: Asking): boolean => ask.kind === 'contract' || ask.kind === 'merge';
const showing = ({ project, key }: CardView): Route => ({ ...viewNamed(), in: project, key });

/** The asks on one side, the longest wait first, and the chosen one on the other. */
export function Inbox({ cards, filtered }: { cards: CardView[]; filtered: boolean }) {
  const here = route.use();
  const all = live.use((state) => state.cards);
  const [ticks, setTicks] = useState<string[]>([]);
  const [settled, setSettled] = useState<string[]>([]);
  const [confirming, setConfirming] = useState<Asking[] | null>(null);
  const [pinned, setPinned] = useState<string | null>(null);

  const asking = cards
    .filter((card): card is Asking => card.ask !== null)
    .filter((card) => !settled.includes(tickOf(card)))
    .sort((a, b) => (a.askedAt ?? 0) - (b.askedAt ?? 0));
  const [rows, more] = usePaged(asking, 20);
  const ticked = asking.filter((card) => ticks.includes(tickOf(card)));

  // The pane stays with its card, so that no other card's button slides under the pointer.
  const named = all.get(`${here.in}/${here.key}`);
  const chosen = named ?? cards.find((card) => idOf(card) === pinned);
  if (!chosen && asking[0]) setPinned(idOf(asking[0]));

  function move(by: number): void {
    const next = asking[asking.findIndex((card) => chosen && idOf(card) === idOf(chosen)) + by];
    if (!next) return;
    go(showing(next), 'replace');
    requestAnimationFrame(() => document.querySelector<HTMLElement>('.asks [aria-current]')?.focus());
  }
  useShortcut('j', () => move(1));
  useShortcut('k', () => move(-1));

  function leave(done: Asking[]): void {
    setSettled((before) => [...before, ...done.map(tickOf)]);
    const at = asking.findIndex((card) => chosen && idOf(card) === idOf(chosen));
    const next = asking.slice(Math.max(0, at)).find((card) => !done.some((one) => idOf(one) === idOf(card)));
    setPinned(next ? idOf(next) : null);
    if (!route.get().view) go(viewNamed(), 'replace');
  }

  async function approve(several: Asking[]): Promise<void> {
    const outcomes = await Promise.all(several.map((card) => sendReply(card, { kind: 'approve' }, card.ask.id)));
    const taken = several.filter((_, at) => outcomes[at]?.status !== 'refused');
    const refusals = outcomes.flatMap(({ status, text }, at) =>
      status === 'refused' ? `${several[at]?.key}: ${text}` : [],
    );
    const queued = outcomes.find(({ status }) => status === 'queued');
    leave(taken);
    if (taken.length > 0) notify(queued?.text ?? `Approved ${plural(taken.length, 'ask')}.`);
    if (refusals.length > 0) notify(refusals.join('\n'), true);
  }

  const tick = (card: Asking, on: boolean): void =>
    setTicks(on ? [...ticks, tickOf(card)] : ticks.filter((other) => other !== tickOf(card)));
  const tickable = rows.filter(approvable);

  return (
    <>
      {asking.length === 0 && !chosen ? (
        <section className="panel welcome">
          <h2>
            <span className="dot green" /> Nothing needs you
          </h2>
          <p className="faint">
            {filtered ? 'No card that passes the filters asks anything.' : 'Asks appear here as they come.'}
          </p>
        </section>
      ) : (
        <div className={named ? 'panel inbox reading' : 'panel inbox'}>
          <div className="asks">
            <div className="bar">
              <input
                type="checkbox"
                aria-label="Select every approval shown"
                disabled={tickable.length === 0}
                checked={ticked.length > 0 && ticked.length >= tickable.length}
                onChange={({ target }) => setTicks(target.checked ? tickable.map(tickOf) : [])}
              />
              <span className="grow faint">{plural(asking.length, 'ask')}, oldest first</span>
              {ticked.length > 0 && (
                <Button className="primary" onClick={() => setConfirming(ticked)}>
                  Approve {ticked.length}
                </Button>
              )}
            </div>
            <ul aria-label="Asks">
              {rows.map((card) => (
                <li key={tickOf(card)}>
                  {approvable(card) && (
                    <input
                      type="checkbox"
                      aria-label={`Select ${card.key}`}
                      checked={ticked.includes(card)}
                      onChange={({ target }) => tick(card, target.checked)}
                    />
                  )}
                  <Link to={showing(card)} aria-current={chosen && idOf(chosen) === idOf(card) ? true : undefined}>
                    <span className="title">{revealed(card.title)}</span>
                    <span className="meta">
                      <AskBadge ask={card.ask} />
                      <span className="key grow">{card.key}</span>
                      <Age since={card.askedAt ?? card.changedAt} />
                    </span>
                  </Link>
                </li>
              ))}
            </ul>
            {more}
          </div>
          {chosen && <Pane key={idOf(chosen)} card={chosen} onSettled={(ask) => leave([{ ...chosen, ask }])} />}
        </div>
      )}
      {confirming && (
        <Dialog
          title={`Approve ${plural(confirming.length, 'ask')}?`}
          submit="Approve them"
          onSubmit={() => approve(confirming)}
          onClose={() => setConfirming(null)}
        >
          <ul className="rows">
            {confirming.map((card) => (
              <li key={tickOf(card)}>
                <AskBadge ask={card.ask} /> <span className="grow">{revealed(card.title)}</span>
              </li>
            ))}
          </ul>
        </Dialog>
      )}
    </>
  );
}

function Pane({ card, onSettled }: { card: CardView; onSettled(ask: Ask): void }) {
  const hasChange = card.stage === 'in_review';
  return (
    <article className="pane">
      <Link className="back" to={viewNamed()}>
        ← All asks
      </Link>
      <h2>{revealed(card.title)}</h2>
      <p className="meta">
        <span className="key">{idOf(card)}</span>
        <span>{costText(card)}</span>
        <Link to={routeTo(card)}>Open the card</Link>
        {hasChange && <Link to={routeTo(card, 'diff')}>Read the diff</Link>}
        <Outside href={card.pullRequest}>Pull request</Outside>
      </p>
      <AskPanel card={card} onSettled={onSettled} />
    </article>
  );
}
