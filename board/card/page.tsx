import { useEffect, useState } from 'react';
import { hashOf } from '../../domain/hash.ts';
import { progressRefs } from '../../domain/overview/progress.ts';
import type { CardRecord } from '../../domain/overview/record.ts';
import type { CardView, Taken } from '../../domain/schemas/views.ts';
import { costText } from '../../domain/text/costs.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { takenText } from '../../domain/text/take-over.ts';
import type { ControlAction, Intent } from '../../domain/work-item/reply.ts';
import { hasEnded } from '../../domain/work-item/stage.ts';
import { NextAsk } from '../needs/pane.tsx';
import { AskPanel, isOfTheContract } from '../parts/ask-panel.tsx';
import { InProject, Prose } from '../parts/prose.tsx';
import { type Considered, ReplyDialog, replyTo } from '../parts/replies.tsx';
import { Badge, Boundary, Button, Line, Link, Outside, Pending } from '../parts/small.tsx';
import { momentText, STAGE_NAMES } from '../parts/words.ts';
import { ReportTab } from '../reports/report.tsx';
import { coolingDown } from '../state/cool-down.ts';
import { notifyFault, route, routeTo, viewNamed, withQuery } from '../state/page.ts';
import { useMayChoose } from '../state/rights.ts';
import { cardPath, idOf, live, useReading } from '../state/server.ts';
import { RoutineLink } from '../upkeep/routine.tsx';
import { DiffTab } from './diff.tsx';
import { EditContractButton } from './edit-contract.tsx';
import { EvidenceTab } from './evidence.tsx';
import { PlanTab } from './plan.tsx';
import { RevertButton } from './revert.tsx';
import { ContractTab, GateTab, ReceiptTab, StepsTab } from './tabs.tsx';

const CARD_TABS = {
  contract: 'Contract',
  diff: 'Diff',
  evidence: 'Evidence',
  gate: 'Gate',
  steps: 'Steps',
  receipt: 'Receipt',
};
const TABS = { card: CARD_TABS, plan: { plan: 'Plan', steps: 'Steps' }, report: { report: 'Report', steps: 'Steps' } };

/** Approving it vouches for the diff. */
const isOfTheChange = (ask: CardView['ask']): boolean =>
  ask?.kind === 'merge' || ask?.reason === 'review_failed' || ask?.reason === 'setup_changed';

/** The tab that best explains how the card stands. */
function likeliestTab({ kind, ask, stage }: CardView): string {
  if (kind !== 'card') return kind;
  if (isOfTheChange(ask) || ask?.reason === 'out_of_scope') return 'diff';
  if (ask?.reason === 'gate_red' || ask?.reason === 'checks_red') return 'gate';
  return stage === 'needs_details' ? 'contract' : 'steps';
}

export function CardPage() {
  const here = route.use();
  const cards = live.use((state) => state.cards);
  const whole = live.use((state) => state.whole);
  const project = here.in ?? here.project;
  const listed = [...cards.values()].find((card) => card.key === here.key && (!project || card.project === project));
  // The list has only the cards that Temporal retains.
  const past = useReading<CardView>(
    whole && !listed && here.key ? withQuery(`/api/cards/${encodeURIComponent(here.key)}`, { project }) : null,
  );
  const view = listed ?? (past.fresh ? past.value : undefined);
  if (view)
    return (
      <InProject value={view.project}>
        <OneCard key={`${idOf(view)} ${view.life} ${view.kind}`} view={view} />
      </InProject>
    );
  if (!whole || (here.key && !past.error)) return <p className="empty">Loading…</p>;
  return (
    <section className="panel welcome">
      <h1>There is no card {here.key}</h1>
      <Link to={viewNamed('pipeline')}>See the pipeline</Link>
    </section>
  );
}

const REFRESH_EVERY = 2000;

/** A number that changes every few seconds while `on`, and at the same moments in every tab. */
function useTicks(on: boolean): number {
  const [tick, setTick] = useState(0);
  useEffect(() => {
    const next = () => document.hidden || setTick(Math.floor(Date.now() / REFRESH_EVERY));
    const timer = on ? setInterval(next, REFRESH_EVERY) : undefined;
    return () => clearInterval(timer);
  }, [on]);
  return tick;
}

function OneCard({ view }: { view: CardView }) {
  const [first] = useState(() => likeliestTab(view));
  const named = route.use((here) => here.tab) ?? '';
  const tabs = TABS[view.kind];
  const tab = Object.hasOwn(tabs, named) ? named : first;
  const hasTemporalUi = live.use((state) => state.viewer?.hasTemporalUi);
  const details = useReading<CardRecord>(cardPath(view, 'details', { seen: hashOf(view, 16) }));
  const card = details.value;
  const inProgress = Boolean(card && progressRefs(card).length > 0);
  const tick = useTicks(tab === 'diff' && inProgress && view.working);
  const seen = hashOf(inProgress ? [view.changedAt, tick] : (card?.overview?.diff ?? null), 16);
  const needsPatch = tab === 'diff' || isOfTheChange(view.ask);
  const patchPath = needsPatch && (card?.overview || inProgress) ? cardPath(view, 'diff', { seen }) : null;
  const patch = useReading<string>(patchPath);
  // What is on the page has to be what the ask is about.
  const awaited = !details.fresh ? details : patchPath && !patch.fresh ? patch : null;
  const whyNot =
    awaited?.error &&
    `The ${awaited === patch ? 'diff' : 'card'} cannot be loaded, so it cannot be approved here. The board keeps trying.`;

  return (
    <div className="page wide">
      <div className="heading card-heading">
        <div className="grow">
          <h1>{revealed(view.title)}</h1>
          <p className="meta">
            <Badge tone={view.stage === 'done' ? 'green' : 'plain'}>{STAGE_NAMES[view.stage]}</Badge>
            {view.paused && !hasEnded(view.stage) && <Badge tone="amber">Paused</Badge>}
            {view.kind === 'plan' && <Badge tone="blue">Plan</Badge>}
            {view.kind === 'report' && <Badge tone="blue">Report</Badge>}
            {view.stuck && <Badge tone="red">Stuck</Badge>}
            <span className="key">{idOf(view)}</span>
            <span>{costText(view)}</span>
            <span>Started {momentText(view.startedAt)}</span>
            {view.plan && (
              <Link to={routeTo({ project: view.planProject ?? view.project, key: view.plan })}>Its plan</Link>
            )}
            {card && <RoutineLink card={card} />}
            {view.host && <span>on {view.host}</span>}
            <Outside href={view.url}>Tracker</Outside>
            <Outside href={view.pullRequest}>Pull request</Outside>
            <Outside href={hasTemporalUi ? cardPath(view, 'history') : null}>Temporal</Outside>
            <NextAsk card={view} />
          </p>
          {!view.ask && (
            <p className="status" role="status">
              {view.working && <span className="dot blue working" />} <Line text={view.status} />
            </p>
          )}
        </div>
        <Controls view={view} />
      </div>
      <div className="card">
        {view.taken?.branch && (
          <section className="ask" aria-label="Taken over">
            <Prose text={takenText(view.key, withResumeButton(view.taken))} />
          </section>
        )}
        <AskPanel card={view} notYet={awaited !== null} whyNot={whyNot} />
        <div className="tabbed">
          <nav className="tabs" aria-label="Parts of the card">
            {Object.entries(tabs).map(([name, label]) => (
              <Link key={name} to={routeTo(view, name)} aria-current={name === tab ? 'page' : undefined}>
                {label}
              </Link>
            ))}
          </nav>
          <Boundary key={tab}>
            {!card && <Pending reading={details} />}
            {card && tab === 'plan' && <PlanTab card={card} />}
            {card && tab === 'report' && <ReportTab view={view} card={card} />}
            {card && tab === 'contract' && <ContractTab card={card} />}
            {card && tab === 'diff' && <DiffTab view={view} card={card} patch={patch} inProgress={inProgress} />}
            {card && tab === 'evidence' && <EvidenceTab card={card} />}
            {card && tab === 'gate' && <GateTab card={card} />}
            {card && tab === 'steps' && <StepsTab card={card} working={view.working} />}
            {card && tab === 'receipt' && <ReceiptTab view={view} />}
          </Boundary>
        </div>
      </div>
    </div>
  );
}

/** The last command hands the card back, which the Resume button does here. */
const withResumeButton = ({ commands, ...taken }: Taken): Taken => ({
  ...taken,
  commands: commands && { ...commands, handBack: [...commands.handBack.slice(0, -1), '# Then press Resume.'] },
});

/** What can be done at any time. An ask brings its own controls. */
function Controls({ view }: { view: CardView }) {
  const [dialog, setDialog] = useState<Considered | null>(null);
  const projectPaused = live.use(({ projects }) => projects.some((p) => p.name === view.project && p.paused !== 'no'));
  const moving = !hasEnded(view.stage) && view.stage !== 'in_staging' && !view.mergedCommit;
  const send = (intent: Intent) => replyTo(view, intent);
  const control = (action: ControlAction) => () => send({ kind: 'control', action }).catch(notifyFault);
  const hasWork = moving && view.kind === 'card' && !view.taken;
  const mayChoose = useMayChoose();
  const cooling = coolingDown.use();
  if (!mayChoose(view, 'cancel')) return null;
  return (
    <div className="buttons" inert={cooling && !dialog}>
      {view.stage !== 'dropped' && !view.ask && mayChoose(view, 'feedback') && (
        <Button onClick={() => setDialog('feedback')}>Give feedback</Button>
      )}
      {moving && !projectPaused && !view.taken && (
        <Button onClick={control(view.paused ? 'resume' : 'pause')}>{view.paused ? 'Resume' : 'Pause'}</Button>
      )}
      {hasWork && view.stage !== 'backlog' && <Button onClick={control('take')}>Take over</Button>}
      {view.taken && (
        <Button className="primary" onClick={control('resume')}>
          Resume
        </Button>
      )}
      {hasWork && view.stage !== 'backlog' && !(view.ask && isOfTheContract(view.ask)) && (
        <EditContractButton card={view} />
      )}
      <RevertButton card={view} />
      {hasWork && <Button onClick={() => setDialog('restart')}>Restart</Button>}
      {moving && !view.ask && <Button onClick={() => setDialog('cancel')}>Cancel {view.kind}</Button>}
      {dialog && <ReplyDialog card={view} kind={dialog} send={send} onClose={() => setDialog(null)} />}
    </div>
  );
}
