// What runs on each host, and what waits for a slot there.

import type { HostView } from '../../api/http/schemas.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { plural, revealed } from '../../domain/text/markdown.ts';
import { GATE_STATUS, TURN_STATUS } from '../../domain/text/status.ts';
import type { Slot } from '../../domain/work-item/state.ts';
import { Badge, Line, Link, Meter, Rows, usePaged } from '../parts/small.tsx';
import { momentText } from '../parts/words.ts';
import { route, routeTo } from '../state/page.ts';
import { idOf, live } from '../state/server.ts';
import { isGated, queueStatus } from './projects.tsx';

interface Step {
  card: CardView;
  host: string | null;
  status: string;
  /** The slot that it has or waits for. */
  slot?: Slot;
}

function slotOf({ waitsFor, status }: CardView): Slot | undefined {
  if (waitsFor === 'agent' || waitsFor === 'gate') return waitsFor;
  if (status.startsWith(GATE_STATUS)) return 'gate';
  return Object.values(TURN_STATUS).some((turn) => status.startsWith(turn)) ? 'agent' : undefined;
}

/** A host reports only now and then, so its steps are read from the cards and the queues, which are never behind. */
function useSteps(): Step[] {
  const cards = live.use((state) => state.cards);
  const projects = live.use((state) => state.projects);
  const gated = new Map(projects.flatMap(({ queueRows }) => queueRows.filter(isGated)).map((row) => [idOf(row), row]));
  const steps = [...cards.values()].flatMap((card): Step | Step[] => {
    const row = gated.get(idOf(card));
    if (row) return { card, host: row.host, status: queueStatus(row, card), slot: 'gate' };
    return card.working || card.waitsFor ? { card, host: card.host, status: card.status, slot: slotOf(card) } : [];
  });
  return steps.sort((a, b) => Number(Boolean(a.card.waitsFor)) - Number(Boolean(b.card.waitsFor)));
}

export function Hosts() {
  const { project } = route.use();
  const hosts = live.use((state) => state.hosts).filter(({ projects }) => !project || projects.includes(project));
  const steps = useSteps();
  return (
    <Rows title="Hosts" empty="No host has joined. Start one with `jidoka worker --role host`.">
      {hosts.map((host) => (
        <Host key={host.id} host={host} steps={steps.filter((step) => step.host === host.id)} />
      ))}
    </Rows>
  );
}

function Host({ host, steps }: { host: HostView; steps: Step[] }) {
  const { id, alive, draining, releasing, labels, worktrees, reportedAt, interval, warnings } = host;
  const [shown, more] = usePaged(steps, 10);
  const stopped = !alive && interval === 0;
  const isBehind = live.use(({ cards }) =>
    [...cards.values()].some((card) => card.host === id && card.changedAt > reportedAt),
  );
  const slots = [
    ['Agents', 'agent', host.agents],
    ['Gates', 'gate', host.gates],
  ] as const;
  return (
    <li>
      <span className={`dot ${alive ? 'green' : stopped ? 'plain' : 'red'}`} />
      <div className="grow">
        <strong>{id}</strong> {draining && <Badge tone="amber">Draining</Badge>}{' '}
        {alive && releasing && <Badge tone="blue">Releasing</Badge>}
        <p className="faint">
          {alive
            ? [...(isBehind ? [] : [plural(worktrees, 'worktree')]), ...labels].join(' · ')
            : `${stopped ? 'Stopped' : 'Silent since'} ${momentText(reportedAt)}`}
        </p>
      </div>
      {alive &&
        slots.map(([label, slot, { busy, slots: count }]) => {
          const waiting = steps.filter(({ card }) => card.waitsFor === slot).length;
          // Only the host's report counts the steps that belong to no card, such as a gate on the base. Once a
          // card has moved on, it also counts steps that have ended.
          const wanted = Math.max(isBehind ? 0 : busy, steps.filter((step) => step.slot === slot).length);
          const used = waiting > 0 ? count : Math.min(wanted, count);
          return (
            <div key={label} className="slots">
              {label} {used} of {count}
              {waiting > 0 && `, ${waiting} waiting`}
              <Meter label={`${label} of ${id}`} value={used} max={count} />
            </div>
          );
        })}
      {alive && steps.length + warnings.length > 0 && (
        <div className="host-steps">
          {warnings.map((warning) => (
            <Line key={warning} as="p" text={warning} />
          ))}
          <ul>
            {shown.map(({ card, status }) => (
              <li key={idOf(card)}>
                <Link to={routeTo(card)}>{revealed(card.title)}</Link>{' '}
                <Line as="span" className="faint" text={status} />
              </li>
            ))}
          </ul>
          {more}
        </div>
      )}
    </li>
  );
}
