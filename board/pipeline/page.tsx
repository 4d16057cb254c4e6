import { memo } from 'react';
import type { ProjectView } from '../../domain/reports/views.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { costText } from '../../domain/text/costs.ts';
import { plural } from '../../domain/text/markdown.ts';
import { hasEnded, STAGES, type Stage } from '../../domain/work-item/stage.ts';
import { FirstCard } from '../parts/new-card.tsx';
import { Age, AskBadge, Badge, Button, Line, Link, Meter, Rows, usePaged } from '../parts/small.tsx';
import { momentText, revealed, STAGE_NAMES } from '../parts/words.ts';
import { notify, notifyFault, route, routeTo } from '../state/page.ts';
import { call, idOf, live, sync, useFilteredCards, useFilteredProjects } from '../state/server.ts';

export function PipelinePage() {
  const cards = useFilteredCards();
  const none = live.use((state) => state.cards.size === 0);
  const inStage = (stage: Stage): CardView[] =>
    cards
      .filter((card) => card.stage === stage)
      .sort((a, b) => (hasEnded(stage) ? b.changedAt - a.changedAt : a.startedAt - b.startedAt));
  return (
    <div className="page wide">
      <div className="heading">
        <h1>Pipeline</h1>
        {!none && cards.length === 0 && <p className="faint">No card passes the filters.</p>}
      </div>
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
        <Projects />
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
      <Link className="tile" to={routeTo(card)}>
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
          {card.place && <Badge tone="violet">#{card.place} in queue</Badge>}
          {card.paused && !hasEnded(card.stage) && <Badge>Paused</Badge>}
          {card.stuck && <Badge tone="red">Stuck</Badge>}
          {card.flaky && <Badge tone="amber">Flaky</Badge>}
          <span>{costText(card)}</span>
        </span>
      </Link>
    </li>
  );
});

// What the cards move through: each project's merge queue, and the hosts.

export function Projects() {
  const projects = useFilteredProjects();
  return (
    <Rows title="Merge queue">
      {projects.map((view) => (
        <Project key={view.name} {...view} />
      ))}
    </Rows>
  );
}

function Project({ name, paused, redBase, queue }: ProjectView) {
  const cards = live.use((state) => state.cards);
  const [keys, more] = usePaged(queue, 8);
  const running = paused === 'no';
  async function toggle(): Promise<void> {
    await call('/api/pause', { project: name, pause: running ? 'soon' : 'no' });
    notify(running ? `${name} is paused. Running steps finish, and no more start.` : `${name} is resumed.`);
    await sync();
  }
  return (
    <li>
      <div className="grow">
        <strong>{name}</strong> {!running && <Badge tone="amber">Paused</Badge>}{' '}
        {redBase && <Badge tone="red">Base is red</Badge>}
        {queue.length === 0 ? (
          <p className="faint">Nothing waits to merge.</p>
        ) : (
          <ol className="queue">
            {keys.map((key) => (
              <li key={key}>
                <Link to={routeTo({ project: name, key })}>
                  {cards.get(idOf({ project: name, key }))?.title ?? key}
                </Link>
              </li>
            ))}
          </ol>
        )}
        {more}
      </div>
      <Button onClick={() => toggle().catch(notifyFault)}>{running ? 'Pause project' : 'Resume project'}</Button>
    </li>
  );
}

export function Hosts() {
  const { project } = route.use();
  const hosts = live.use((state) => state.hosts).filter(({ projects }) => !project || projects.includes(project));
  return (
    <Rows title="Hosts">
      {hosts.length === 0 && (
        <li>
          <span>
            No host has joined. Start one with <code>jidoka worker --role host</code>.
          </span>
        </li>
      )}
      {hosts.map(({ id, alive, draining, labels, worktrees, reportedAt, agents, gates }) => (
        <li key={id}>
          <span className={`dot ${alive ? 'green' : 'red'}`} />
          <div className="grow">
            <strong>{id}</strong> {draining && <Badge tone="amber">Draining</Badge>}
            <p className="faint">
              {alive
                ? [plural(worktrees, 'worktree'), ...labels].join(' · ')
                : `Silent since ${momentText(reportedAt)}`}
            </p>
          </div>
          {alive &&
            Object.entries({ Agents: agents, Gates: gates }).map(([label, { busy, slots }]) => (
              <div key={label} className="slots">
                {label} {busy} of {slots}
                <Meter label={`${label} of ${id}`} value={busy} max={slots} />
              </div>
            ))}
        </li>
      ))}
    </Rows>
  );
}
