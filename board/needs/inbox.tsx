import { useState } from 'react';
import type { CardView } from '../../domain/schemas/views.ts';
import { plural, revealed } from '../../domain/text/markdown.ts';
import { Dialog, useShortcut } from '../parts/forms.tsx';
import { InProject, Prose } from '../parts/prose.tsx';
import { Age, AskBadge, Badge, Button, Link, usePaged } from '../parts/small.tsx';
import { coolDown } from '../state/cool-down.ts';
import { go, notify, route, viewNamed } from '../state/page.ts';
import { useMayChoose } from '../state/rights.ts';
import { idOf, live, sendReply } from '../state/server.ts';
import { type Asking, askingIn, showing } from './order.ts';
import { Pane } from './pane.tsx';

/** A tick is of one ask, so it does not pass to the card's next. */
const tickOf = (card: Asking): string => `${idOf(card)} ${card.ask.id}`;

/** The asks on one side, the longest wait first, and the chosen one on the other. */
export function Inbox({ cards, filtered }: { cards: CardView[]; filtered: boolean }) {
  const here = route.use();
  const all = live.use((state) => state.cards);
  const [ticks, setTicks] = useState<string[]>([]);
  const [settled, setSettled] = useState<string[]>([]);
  const [confirming, setConfirming] = useState<Asking[] | null>(null);
  const [pinned, setPinned] = useState<string | null>(null);

  const mayChoose = useMayChoose();
  const approvable = (card: Asking): boolean =>
    ['contract', 'merge'].includes(card.ask.kind) && mayChoose(card, 'approve');

  const asking = askingIn(cards).filter((card) => !settled.includes(tickOf(card)));
  const [rows, more] = usePaged(asking, 20);
  const ticked = asking.filter((card) => ticks.includes(tickOf(card)));

  // The pane stays with its card, so that no other card's button slides under the pointer.
  const named = all.get(`${here.in}/${here.key}`);
  const chosen = named ?? cards.find((card) => idOf(card) === pinned);
  if (!chosen && asking[0]) setPinned(idOf(asking[0]));

  const isChosen = (card: CardView): boolean => chosen !== undefined && idOf(card) === idOf(chosen);

  function move(by: number): void {
    const next = asking[asking.findIndex(isChosen) + by];
    if (next) go(showing(next), 'replace');
  }
  useShortcut('j', () => move(1));
  useShortcut('k', () => move(-1));

  function leave(done: Asking[]): void {
    setSettled((before) => [...before, ...done.map(tickOf)]);
    const at = Math.max(0, asking.findIndex(isChosen));
    const next = [...asking.slice(at), ...asking].find((card) => !done.some((one) => idOf(one) === idOf(card)));
    setPinned(next ? idOf(next) : null);
    // On a phone, the ask that the address names is all that is shown.
    if (!route.get().view) go(named && next ? showing(next) : viewNamed(), 'replace');
  }

  async function approve(several: Asking[]): Promise<void> {
    const outcomes = await Promise.all(several.map((card) => sendReply(card, { kind: 'approve' }, card.ask.id)));
    const taken = several.filter((_, at) => outcomes[at]?.status !== 'refused');
    const refusals = outcomes.flatMap(({ status, text }, at) =>
      status === 'refused' ? `${several[at]?.key}: ${text}` : [],
    );
    const queued = outcomes.find(({ status }) => status === 'queued');
    coolDown();
    leave(taken);
    if (taken.length > 0) notify(queued?.text ?? `Approved ${plural(taken.length, 'ask')}.`);
    if (refusals.length > 0) notify(refusals.join('\n'), true);
  }

  const tick = (card: Asking, on: boolean): void =>
    setTicks(on ? [...ticks, tickOf(card)] : ticks.filter((other) => other !== tickOf(card)));
  const tickable = rows.filter(approvable);
  useShortcut('x', () => {
    const card = tickable.find(isChosen);
    if (card) tick(card, !ticked.includes(card));
  });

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
              {tickable.length > 0 && (
                <input
                  type="checkbox"
                  aria-label="Select every approval shown"
                  checked={ticked.length > 0 && ticked.length >= tickable.length}
                  onChange={({ target }) => setTicks(target.checked ? tickable.map(tickOf) : [])}
                />
              )}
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
                  <Link to={showing(card)} aria-current={isChosen(card) || undefined}>
                    <span className="title">{revealed(card.title)}</span>
                    <span className="meta">
                      <AskBadge ask={card.ask} />
                      {card.paused && <Badge tone="amber">Paused</Badge>}
                      <span className="key grow">{card.key}</span>
                      <Age since={card.askedAt ?? card.changedAt} />
                    </span>
                  </Link>
                </li>
              ))}
            </ul>
            {more}
          </div>
          {chosen && (
            <Pane key={idOf(chosen)} card={chosen} asking={asking} onSettled={(ask) => leave([{ ...chosen, ask }])} />
          )}
        </div>
      )}
      {confirming && (
        <Dialog
          title={`Approve ${plural(confirming.length, 'ask')}?`}
          submit="Approve them"
          onSubmit={() => approve(confirming)}
          onClose={() => setConfirming(null)}
        >
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the dialog opens at the first text, and not at the button below the last. */}
          <ul className="rows" tabIndex={0}>
            {confirming.map((card) => (
              <li key={tickOf(card)}>
                <div className="grow stack">
                  <p>
                    <AskBadge ask={card.ask} /> <strong>{revealed(card.title)}</strong>
                  </p>
                  <InProject value={card.project}>
                    <Prose text={card.ask.text} />
                  </InProject>
                </div>
              </li>
            ))}
          </ul>
        </Dialog>
      )}
    </>
  );
}
