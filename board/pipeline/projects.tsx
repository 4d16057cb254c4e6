// Each project's pause and its merge queue.
import type { QueueRow } from '../../domain/merge-queue.ts';
import type { ProjectView } from '../../domain/overview/views.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { Badge, Button, Line, Link, Rows, usePaged } from '../parts/small.tsx';
import { notify, notifyFault, routeTo } from '../state/page.ts';
import { useProjectsWith } from '../state/rights.ts';
import { call, idOf, live, sync, useFilteredProjects } from '../state/server.ts';

export function PauseButtons() {
  const projects = useFilteredProjects();
  const operated = useProjectsWith('operate');
  const several = live.use((state) => state.projects.length > 1);

  async function toggle({ name, paused }: ProjectView): Promise<void> {
    await call('/api/pause', { project: name, pause: paused === 'no' ? 'soon' : 'no' });
    notify(paused === 'no' ? `${name} is paused. Running steps finish, and no more start.` : `${name} is resumed.`);
    await sync();
  }
  return (
    <div className="buttons">
      {projects.map((project) => (
        <span key={project.name} className="meta">
          {project.paused !== 'no' && <Badge tone="amber">{project.name} is paused</Badge>}
          {operated.includes(project.name) && (
            <Button onClick={() => toggle(project).catch(notifyFault)}>
              {project.paused === 'no' ? 'Pause' : 'Resume'} project{several && ` ${project.name}`}
            </Button>
          )}
        </span>
      ))}
    </div>
  );
}

const QUEUE_STATES: Record<QueueRow['state'], string> = {
  landing: 'Gating and merging.',
  gating: 'Gating on top of the cards ahead.',
  green: 'Green. Waiting for the cards ahead.',
  red: 'Red on top of the cards ahead. It is gated again at its turn.',
  held: 'Held.',
  leaving: 'Leaving the queue.',
  waiting: 'Waiting for the cards ahead.',
};

export const isGated = ({ state }: QueueRow): boolean => state === 'landing' || state === 'gating';

/** The queue knows what it has asked of a host. The card knows whether that has a slot yet, and what holds it. */
export const queueStatus = (row: QueueRow, card?: CardView): string =>
  card && (row.state === 'held' || (card.waitsFor && isGated(row))) ? card.status : QUEUE_STATES[row.state];

export function Queues() {
  return (
    <Rows title="Merge queue">
      {useFilteredProjects().map((view) => (
        <Queue key={view.name} {...view} />
      ))}
    </Rows>
  );
}

function Queue({ name, paused, redBase, queueRows }: ProjectView) {
  const cards = live.use((state) => state.cards);
  const [rows, more] = usePaged(queueRows, 8);
  return (
    <li>
      <div className="grow">
        <strong>{name}</strong> {paused !== 'no' && <Badge tone="amber">Paused</Badge>}{' '}
        {redBase && <Badge tone="red">Base is red</Badge>}
        {rows.length === 0 ? (
          <p className="faint">Nothing waits to merge.</p>
        ) : (
          <ol className="queue">
            {rows.map((row) => (
              <li key={row.key}>
                <Link to={routeTo(row)}>{revealed(cards.get(idOf(row))?.title ?? row.key)}</Link>
                <p className="faint">
                  <Line text={queueStatus(row, cards.get(idOf(row)))} /> On {row.host}.
                </p>
              </li>
            ))}
          </ol>
        )}
        {more}
      </div>
    </li>
  );
}
