import { type Host, isAlive } from '../domain/fleet.ts';
import type { ProjectView } from '../domain/reports/project-view.ts';
import type { CardView } from '../domain/schemas/card-view.ts';
import { ASK_KINDS } from '../domain/work-item/ask.ts';
import { hasEnded, STAGES } from '../domain/work-item/stage.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import type { Project } from './projects.ts';

export interface Figure {
  name: string;
  help: string;
  samples: Sample[];
}

interface Sample {
  labels: Record<string, string>;
  value: number;
}

type Standing = ProjectView & { cards: CardView[] };

const sample = (value: number | boolean, labels: Sample['labels'] = {}): Sample => ({ labels, value: Number(value) });
const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** How the factory stands. It is read from memos, so a scrape wakes no workflow. No label holds a card's text. */
export async function factoryFigures(projects: Project[], gateway: TemporalGateway): Promise<Figure[]> {
  const [hosts, standings] = await Promise.all([
    gateway.hosts(),
    Promise.all(projects.map((project) => standingOf(project, gateway))),
  ]);
  const now = Date.now();
  const alive = hosts.filter((host) => isAlive(host, now));
  const labelled = (labels: Sample['labels'], samples: Sample | Sample[]): Sample[] =>
    [samples].flat().map((one) => ({ ...one, labels: { ...labels, ...one.labels } }));
  const perProject = (name: string, help: string, read: (standing: Standing) => Sample | Sample[]): Figure => ({
    name: `jidoka_${name}`,
    help,
    samples: standings.flatMap((standing) => labelled({ project: standing.name }, read(standing))),
  });
  const perHost = (name: string, help: string, among: Host[], read: (host: Host) => Sample | Sample[]): Figure => ({
    name: `jidoka_host_${name}`,
    help,
    samples: among.flatMap((host) => labelled({ host: host.id }, read(host))),
  });
  const slots = (field: 'slots' | 'busy') => (host: Host) =>
    (['agents', 'gates'] as const).map((kind) => sample(host[kind][field], { kind }));

  return [
    perProject('cards', 'Cards in flight.', ({ cards }) =>
      STAGES.filter((stage) => !hasEnded(stage)).map((stage) =>
        sample(cards.filter((card) => card.stage === stage).length, { stage }),
      ),
    ),
    perProject('asks', 'Cards that wait for a person.', ({ cards }) =>
      ASK_KINDS.map((kind) => sample(cards.filter(({ ask }) => ask?.kind === kind).length, { kind })),
    ),
    perProject('parks', 'Parked cards.', ({ cards }) => {
      const reasons = cards.flatMap(({ ask }) => ask?.reason ?? []);
      return [...new Set(reasons)].map((reason) => sample(reasons.filter((one) => one === reason).length, { reason }));
    }),
    perProject('oldest_ask_seconds', 'How long the oldest ask has been open.', ({ cards }) =>
      sample(
        cards.reduce((oldest, { ask, askedAt }) => Math.max(oldest, ask && askedAt ? now - askedAt : 0), 0) / 1000,
      ),
    ),
    perProject('day_spent_usd', 'Spent today, in UTC.', ({ purse }) => sample(purse.spentUsd)),
    perProject('day_reserved_usd', 'Reserved by running turns.', ({ purse }) =>
      sample(sum(purse.reservations.map(({ usd }) => usd))),
    ),
    perProject('day_budget_usd', "The day's cap.", ({ budget }) => sample(budget.dayUsd)),
    perProject('merge_queue_cards', 'Cards in the merge queue.', ({ queue }) => sample(queue.length)),
    perProject('paused', 'Whether the project is paused.', ({ paused }) => sample(paused !== 'no')),
    perProject('base_red', 'Whether the base is known to be red.', ({ redBase }) => sample(Boolean(redBase))),
    perHost('up', 'Whether the host reports.', hosts, (host) => sample(alive.includes(host))),
    perHost('draining', 'Whether the host is draining.', alive, ({ draining }) => sample(draining)),
    perHost('slots', 'Slots for turns and gates.', alive, slots('slots')),
    perHost('slots_wanted', 'Steps that hold a slot or wait for one.', alive, slots('busy')),
    perHost('worktrees', 'Cards with a checkout on the host.', alive, ({ worktrees }) => sample(worktrees)),
  ];
}

async function standingOf(project: Project, gateway: TemporalGateway): Promise<Standing> {
  const [running, view] = await Promise.all([gateway.running(project.name), gateway.projectView(project)]);
  return { ...view, cards: running.map((card) => card.view) };
}
