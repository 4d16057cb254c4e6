import { useMemo } from 'react';
import { addUsd, dollars } from '../../domain/budget/usage.ts';
import { digestFrom } from '../../domain/reports/digest.ts';
import { hasEnded } from '../../domain/work-item/stage.ts';
import { FirstCard } from '../parts/new-card.tsx';
import { Line, Link } from '../parts/small.tsx';
import { live } from '../state/live.ts';
import { route, useFilteredCards, viewNamed } from '../state/route.ts';
import { Findings } from './findings.tsx';
import { Inbox } from './inbox.tsx';

const DAY = 86_400_000;

export function NeedsPage() {
  const cards = useFilteredCards();
  const none = live.use((state) => state.cards.size === 0 && !state.trouble);
  const { project, q } = route.use();
  const projects = live.use((state) => state.projects).filter(({ name }) => !project || name === project);
  const hosts = live.use((state) => state.hosts);
  const whole = live.use((state) => state.whole);

  const open = cards.filter(({ stage }) => !hasEnded(stage));
  const merged = cards.filter(({ mergedCommit, changedAt }) => mergedCommit && Date.now() - changedAt < DAY);
  const spent = projects.reduce((sum, { purse }) => addUsd(sum, purse.spentUsd), 0);
  // The server's word on which hosts live counts, since this browser's clock may be off.
  const alive = hosts.flatMap((host) => (host.alive ? { ...host, reportedAt: Date.now() } : []));
  const flaky = useMemo(() => cards.filter((card) => card.flaky), [cards]);
  const { warnings } = digestFrom({ cards: flaky, projects, hosts: alive }, Date.now()).now;

  return (
    <div className="page">
      <div className="heading">
        <h1>Needs you</h1>
        {!none && whole && (
          <p className="meta">
            <Link to={viewNamed('pipeline')}>{open.length} in flight</Link>
            <span>{open.filter(({ working }) => working).length} working</span>
            <span>{merged.length} merged in the last day</span>
            <Link to={viewNamed('costs')}>{dollars(spent)} spent today</Link>
          </p>
        )}
      </div>
      {none ? <FirstCard /> : <Inbox cards={cards} filtered={Boolean(project || q)} />}
      {whole && <Findings />}
      {projects.length > 0 && warnings.length > 0 && (
        <section aria-labelledby="warnings">
          <h2 id="warnings">Warnings</h2>
          <ul className="panel rows">
            {[...new Set(warnings)].map((text) => (
              <li key={text}>
                <span className="dot amber" />
                <span className="grow">
                  <Line text={text} />
                </span>
              </li>
            ))}
          </ul>
        </section>
      )}
    </div>
  );
}
