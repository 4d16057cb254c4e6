import { dollars } from '../../domain/budget/usage.ts';
import type { PlanView } from '../../domain/schemas/plan-view.ts';
import { Badge, Link } from '../parts/small.tsx';
import { revealed, STAGE_NAMES } from '../parts/words.ts';
import { routeTo } from '../state/route.ts';

const NODE = { width: 200, height: 68 };
const GAP = { x: 44, y: 12 };

type Planned = PlanView['cards'][number];

/** Each card stands one column to the right of its last blocker. */
function layOut(cards: Planned[]): Map<string, { x: number; y: number }> {
  const places = new Map<string, { x: number; y: number }>();
  for (let column = 0, left = cards; left.length > 0; column++) {
    const free = left.filter(({ blockedBy }) => blockedBy.every((id) => !left.some((card) => card.id === id)));
    // A plan that has not passed its checks may hold a cycle.
    const placed = free.length > 0 ? free : left;
    for (const [row, { id }] of placed.entries()) {
      places.set(id, { x: column * (NODE.width + GAP.x), y: row * (NODE.height + GAP.y) });
    }
    left = left.filter((card) => !placed.includes(card));
  }
  return places;
}

export function PlanGraph({ plan: { project, cards } }: { plan: PlanView }) {
  const places = layOut(cards);
  const width = Math.max(0, ...[...places.values()].map(({ x }) => x + NODE.width));
  const height = Math.max(0, ...[...places.values()].map(({ y }) => y + NODE.height));

  function edge(blocker: string, blocked: string): string {
    const [from, to] = [places.get(blocker), places.get(blocked)];
    if (!from || !to) return '';
    const [x, y, endY] = [from.x + NODE.width, from.y + NODE.height / 2, to.y + NODE.height / 2];
    return `M${x} ${y}C${x + GAP.x / 2} ${y} ${to.x - GAP.x / 2} ${endY} ${to.x} ${endY}`;
  }

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard has to reach it.
    <section className="graph" aria-label="The plan's cards" tabIndex={0}>
      <svg width={width} height={height} aria-hidden="true">
        <path d={cards.flatMap(({ id, blockedBy }) => blockedBy.map((blocker) => edge(blocker, id))).join('')} />
      </svg>
      <ul>
        {cards.map(({ id, title, key, stage, asks, blockedBy, costUsd }) => (
          <li key={id} className="panel" style={{ ...NODE, left: places.get(id)?.x, top: places.get(id)?.y }}>
            <p title={title}>
              <span className="key">{id}</span>{' '}
              {key ? <Link to={routeTo({ project, key })}>{revealed(title)}</Link> : revealed(title)}
            </p>
            <p className="faint">
              {stage && (
                <Badge tone={asks ? 'amber' : stage === 'done' ? 'green' : 'plain'}>
                  {asks ? 'Needs you' : STAGE_NAMES[stage]}
                </Badge>
              )}{' '}
              {stage ? dollars(costUsd) : blockedBy.length > 0 ? `After ${blockedBy.join(', ')}` : 'Not filed yet'}
            </p>
          </li>
        ))}
      </ul>
    </section>
  );
}
