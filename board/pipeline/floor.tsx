// What the cards move through: each project's merge queue, and the hosts.
import { messageOf } from '../../domain/faults.ts';
import type { ProjectView } from '../../domain/reports/project-view.ts';
import { plural } from '../../domain/text/markdown.ts';
import { Badge, Button, Link, Meter, usePaged } from '../parts/small.tsx';
import { momentText } from '../parts/words.ts';
import { idOf, live, sync } from '../state/live.ts';
import { notify } from '../state/notices.ts';
import { route, routeTo } from '../state/route.ts';
import { call } from '../state/server.ts';

export function Projects() {
  const { project } = route.use();
  const projects = live.use((state) => state.projects).filter(({ name }) => !project || name === project);
  return (
    <section aria-labelledby="queues">
      <h2 id="queues">Merge queue</h2>
      <ul className="panel rows">
        {projects.map((view) => (
          <Project key={view.name} {...view} />
        ))}
      </ul>
    </section>
  );
}

function Project({ name, paused, redBase, queue }: ProjectView) {
  const cards = live.use((state) => state.cards);
  const [keys, more] = usePaged(queue, 8);
  const running = paused === 'no';
  async function toggle(): Promise<void> {
    try {
      await call('/api/pause', { project: name, pause: running ? 'soon' : 'no' });
      notify(running ? `${name} is paused. Running steps finish, and no more start.` : `${name} is resumed.`);
      await sync();
    } catch (error) {
      notify(messageOf(error), true);
    }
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
      <Button onClick={toggle}>{running ? 'Pause project' : 'Resume project'}</Button>
    </li>
  );
}

export function Hosts() {
  const { project } = route.use();
  const hosts = live.use((state) => state.hosts).filter(({ projects }) => !project || projects.includes(project));
  return (
    <section aria-labelledby="hosts">
      <h2 id="hosts">Hosts</h2>
      <ul className="panel rows">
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
      </ul>
    </section>
  );
}
