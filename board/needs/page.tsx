import { useMemo, useState } from 'react';
import { addUsd, dollars } from '../../domain/budget/usage.ts';
import { digestFrom } from '../../domain/overview/digest.ts';
import { type MergedFinding, RULINGS, type RulingKind } from '../../domain/overview/findings.ts';
import { DAY } from '../../domain/time.ts';
import { locationOf } from '../../domain/turn/roles.ts';
import { hasEnded } from '../../domain/work-item/stage.ts';
import { Dialog, Field, useDraft } from '../parts/forms.tsx';
import { FirstCard } from '../parts/new-card.tsx';
import { Alert, Button, Line, Link, Rows, Severity, usePaged } from '../parts/small.tsx';
import { matches, notify, route, routeTo, viewNamed, withQuery } from '../state/page.ts';
import { useProjectsWith } from '../state/rights.ts';
import { call, live, useBeat, useFilteredCards, useFilteredProjects, useReading } from '../state/server.ts';
import { Inbox } from './inbox.tsx';

export function NeedsPage() {
  const cards = useFilteredCards();
  const none = live.use((state) => state.cards.size === 0 && !state.trouble);
  const { project, q } = route.use();
  const projects = useFilteredProjects();
  const hosts = live.use((state) => state.hosts);
  const whole = live.use((state) => state.whole);

  const open = cards.filter(({ stage }) => !hasEnded(stage));
  const merged = cards.filter(({ mergedCommit, changedAt }) => mergedCommit && Date.now() - changedAt < DAY);
  const spent = projects.reduce((sum, { purse }) => addUsd(sum, purse.spentUsd), 0);
  // The server's word on which hosts live counts, since this browser's clock may be off.
  const alive = hosts.flatMap((host) => (host.alive ? { ...host, reportedAt: Date.now() } : []));
  const troubled = useMemo(() => cards.filter((card) => card.flaky || card.stuck), [cards]);
  const { warnings } = digestFrom({ cards: troubled, projects, hosts: alive }, Date.now()).now;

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
        <Rows title="Warnings">
          {[...new Set(warnings)].map((text) => (
            <li key={text}>
              <span className="dot amber" />
              <Line as="span" className="grow" text={text} />
            </li>
          ))}
        </Rows>
      )}
    </div>
  );
}

const LABELS: Record<RulingKind, string> = { done: 'Done', 'wont-fix': "Won't fix", filed: 'Make a card' };

/** What reviewers found in changes that were merged all the same. */
function Findings() {
  const { project, q = '' } = route.use();
  const cards = live.use((state) => state.cards);
  const done = [...cards.values()].filter(({ stage }) => stage === 'done').length;
  const { value = [], error } = useReading<MergedFinding[]>(
    withQuery('/api/findings', { seen: `${done}-${useBeat(60)}` }),
  );
  const ruledIn = useProjectsWith('approve');
  const [closed, setClosed] = useState<string[]>([]);
  const [ruling, setRuling] = useState<{ finding: MergedFinding; kind: RulingKind } | null>(null);

  const open = value.filter(
    ({ id, key, title, file, text, ...finding }) =>
      !closed.includes(id) && (!project || finding.project === project) && matches(q, key, title, file, text),
  );
  const [rows, more] = usePaged(open, 8);
  const connected = live.use((state) => state.connection === 'live');
  if (error && connected) return <Alert>The open findings cannot be read. {error}</Alert>;
  if (open.length === 0) return null;
  return (
    <section aria-labelledby="findings">
      <h2 id="findings">
        Open findings <span className="faint">{open.length}</span>
      </h2>
      <ul className="panel rows">
        {rows.map((finding) => (
          <li key={finding.id}>
            <Severity finding={finding} />
            <div className="grow">
              <Line text={finding.text} />
              <p className="meta">
                <span className="key">{locationOf(finding)}</span>
                <Link to={routeTo(finding, 'diff')}>{finding.title}</Link>
              </p>
            </div>
            <div className="buttons">
              {RULINGS.filter(() => ruledIn.includes(finding.project)).map((kind) => (
                <Button key={kind} className="quiet" onClick={() => setRuling({ finding, kind })}>
                  {LABELS[kind]}
                </Button>
              ))}
            </div>
          </li>
        ))}
      </ul>
      {more}
      {ruling && (
        <RulingDialog {...ruling} onRuled={(id) => setClosed([...closed, id])} onClose={() => setRuling(null)} />
      )}
    </section>
  );
}

interface RulingProps {
  finding: MergedFinding;
  kind: RulingKind;
  onRuled(id: string): void;
  onClose(): void;
}

function RulingDialog({ finding, kind, onRuled, onClose }: RulingProps) {
  const [reason, setReason] = useDraft(`ruling ${finding.id}`);
  async function rule(): Promise<void> {
    const { ruling } = await call<MergedFinding>(`/api/findings/${finding.id}/ruling`, { kind, reason });
    setReason('');
    notify(ruling?.filedAs ? `Filed ${ruling.filedAs}.` : 'The finding is closed.');
    onClose();
    onRuled(finding.id);
  }
  return (
    <Dialog title="Close the finding" submit={LABELS[kind]} onSubmit={rule} onClose={onClose}>
      <Line as="p" text={finding.text} />
      <Field label="Your reason, for the record" value={reason} onChange={setReason} />
    </Dialog>
  );
}
