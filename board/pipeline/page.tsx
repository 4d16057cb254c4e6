import { memo, useState } from 'react';
import type { CardView } from '../../domain/schemas/views.ts';
import { costText } from '../../domain/text/costs.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { ENDED_SHOWN, hasEnded, STAGES, type Stage } from '../../domain/work-item/stage.ts';
import { badgesOf } from '../parts/badges.ts';
import { FirstCard } from '../parts/new-card.tsx';
import { Age, AskBadge, Badge, Button, Line, Link, Pending, usePaged } from '../parts/small.tsx';
import { STAGE_NAMES } from '../parts/words.ts';
import { routeTo } from '../state/page.ts';
import { idOf, live, useFilteredCards, useReading } from '../state/server.ts';
import { Hosts } from './hosts.tsx';
import { PauseButtons, Queues } from './projects.tsx';

export function PipelinePage() {
  const [wantsAll, setWantsAll] = useState(false);
  const all = useReading<CardView[]>(wantsAll ? '/api/cards' : null);
  const cards = useFilteredCards(all.value);
  const isCut = live.use(
    (state) => [...state.cards.values()].filter(({ stage }) => hasEnded(stage)).length >= ENDED_SHOWN.board,
  );
  const none = live.use((state) => state.cards.size === 0);
  const inStage = (stage: Stage): CardView[] =>
    cards
      .filter((card) => card.stage === stage)
      .sort((a, b) => (hasEnded(stage) ? b.changedAt - a.changedAt : a.startedAt - b.startedAt));
  return (
    <div className="page wide">
      <div className="heading">
        <h1 className="grow">Pipeline</h1>
        {!none && cards.length === 0 && <p className="faint">No card passes the filters.</p>}
        {isCut && !wantsAll && <Button onClick={() => setWantsAll(true)}>Show older cards</Button>}
        <PauseButtons />
      </div>
      {wantsAll && !all.value && <Pending reading={all} />}
      {none ? (
        <FirstCard />
      ) : (
        <div className="stages">
          {STAGES.map((stage) => (
            <Column key={stage} stage={stage} cards={inStage(stage)} />
          ))}
        </div>
      )}
      <div className="pair">
        <Queues />
        <Hosts />
      </div>
    </div>
  );
}

function Column({ stage, cards }: { stage: Stage; cards: CardView[] }) {
  const [shown, more] = usePaged(cards, hasEnded(stage) ? 5 : 10);
  const whole = live.use((state) => state.whole);
  return (
    <section className={cards.length > 0 ? 'stage' : 'stage vacant'} aria-label={STAGE_NAMES[stage]}>
      <h2>
        {STAGE_NAMES[stage]} <span className="faint">{whole ? cards.length : '…'}</span>
      </h2>
      <ul>
        {shown.map((card) => (
          <Tile key={idOf(card)} card={card} />
        ))}
      </ul>
      {more}
    </section>
  );
}

const Tile = memo(function Tile({ card }: { card: CardView }) {
  const several = live.use((state) => state.projects.length > 1);
  return (
    <li>
      <Link className={card.kind === 'plan' ? 'tile of-plan' : 'tile'} to={routeTo(card)}>
        <span className="key">{several ? idOf(card) : card.key}</span>
        <span className="title">{revealed(card.title)}</span>
        <span className="step">
          {card.working && <span className="dot blue working" />}
          {card.ask ? <AskBadge ask={card.ask} /> : <Line text={card.status} />}
        </span>
        <span className="meta">
          <span className="grow">
            <Age since={card.askedAt ?? card.changedAt} />
            {hasEnded(card.stage) && ' ago'}
          </span>
          {badgesOf(card).map(([tone, word]) => (
            <Badge key={word} tone={tone}>
              {word}
            </Badge>
          ))}
          <span>{costText(card)}</span>
        </span>
      </Link>
    </li>
  );
});
