import { useEffect, useRef } from 'react';
import type { CardView } from '../../domain/schemas/views.ts';
import { costText } from '../../domain/text/costs.ts';
import { revealed } from '../../domain/text/markdown.ts';
import type { Ask } from '../../domain/work-item/ask.ts';
import { AskPanel } from '../parts/ask-panel.tsx';
import { useShortcut } from '../parts/forms.tsx';
import { InProject } from '../parts/prose.tsx';
import { Link, Outside } from '../parts/small.tsx';
import { go, routeTo, viewNamed } from '../state/page.ts';
import { idOf, useFilteredCards } from '../state/server.ts';
import { type Asking, askingIn, showing } from './order.ts';

interface Props {
  card: CardView;
  asking: Asking[];
  onSettled(ask: Ask): void;
}

export function Pane({ card, asking, onSettled }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  useShortcut('o', () => go(routeTo(card)));
  // The keyboard starts at the ask, and never on its button. Someone who is typing a filter is left there.
  useEffect(() => {
    if (document.activeElement?.matches('input[type=search], select, dialog *')) return;
    heading.current?.focus({ preventScroll: true });
    if ((heading.current?.getBoundingClientRect().top ?? 0) < 0) heading.current?.parentElement?.scrollIntoView();
  }, []);

  const at = asking.findIndex((other) => idOf(other) === idOf(card));
  const [previous, next] = [asking[at - 1], asking[at + 1]];
  const hasChange = card.stage === 'in_review' || card.ask?.reason === 'out_of_scope';
  return (
    <article className="pane">
      <nav className="meta back" aria-label="Between asks">
        <Link className="grow" to={viewNamed()}>
          ← All asks
        </Link>
        {previous && <Link to={showing(previous)}>Previous</Link>}
        {at >= 0 && (
          <span>
            {at + 1} of {asking.length}
          </span>
        )}
        {next && <Link to={showing(next)}>Next ask</Link>}
      </nav>
      <h2 ref={heading} tabIndex={-1}>
        {revealed(card.title)}
      </h2>
      <p className="meta">
        <span className="key">{idOf(card)}</span>
        <span>{costText(card)}</span>
        <Link to={routeTo(card)}>Open the card</Link>
        {hasChange && <Link to={routeTo(card, 'diff')}>Read the diff</Link>}
        <Outside href={card.pullRequest}>Pull request</Outside>
      </p>
      <InProject value={card.project}>
        <AskPanel card={card} onSettled={onSettled} />
      </InProject>
    </article>
  );
}

/** On a card's own page: the way to the card that asks next. */
export function NextAsk({ card }: { card: CardView }) {
  const asking = askingIn(useFilteredCards());
  const at = asking.findIndex((other) => idOf(other) === idOf(card));
  const [previous, next] = [asking[at - 1], asking[at + 1] ?? (at > 0 ? asking[0] : undefined)];
  useShortcut('j', () => next && go(routeTo(next)));
  useShortcut('k', () => previous && go(routeTo(previous)));
  return next && <Link to={routeTo(next)}>Next ask</Link>;
}
