// The digest: what needs a person, and what the factory is doing. Its recap tells what happened instead.
import { short } from '../card/work.ts';
import { type Host, isAlive } from '../fleet.ts';
import { clip } from '../limits.ts';
import type { CardView } from '../schemas/views.ts';
import { terminalCommands } from '../text/commands.ts';
import { firstLine } from '../text/markdown.ts';
import type { Ask, ParkReason } from '../work-item/ask.ts';
import { hasEnded } from '../work-item/stage.ts';
import { type Spend, type Spender, spendOf } from './costs.ts';
import type { CardRecord } from './record.ts';
import { type ProjectView, queuePosition } from './views.ts';

export type Named = Pick<CardView, 'project' | 'key' | 'title' | 'url'>;

export interface Need extends Named {
  ask: Ask;
  askedAt: number;
  /** The likeliest command that settles it. */
  command: string;
}

export interface InFlight extends Named, Pick<CardView, 'stage' | 'status' | 'working' | 'costUsd' | 'changedAt'> {
  /** Its place in the merge queue, from 1. */
  place: number | null;
}

export interface Digest {
  at: number;
  /** The oldest first. */
  needsYou: Need[];
  now: {
    /** The cards in flight that ask nothing, those with a running step first. */
    cards: InFlight[];
    budgets: { project: string; spentUsd: number; dayUsd: number }[];
    hosts: { up: number; busy: number; slots: number };
    warnings: string[];
  };
}

export interface Standing {
  /** Those of other projects are left out. They only show which keys are ambiguous. */
  cards: CardView[];
  projects: ProjectView[];
  hosts: Host[];
}

export function digestFrom({ cards, projects, hosts }: Standing, now: number): Digest {
  const named = ({ project, key, title, url }: CardView): Named => ({ project, key, title, url });
  const open = cards.filter(({ stage, project }) => !hasEnded(stage) && projects.some(({ name }) => name === project));
  const flaky = open.filter((card) => card.flaky);
  const serving = hosts.filter(
    (host) => isAlive(host, now) && projects.some(({ name }) => host.projects.includes(name)),
  );
  const projectsByKey = new Map<string, string[]>();
  for (const { key, project } of cards) projectsByKey.set(key, [...(projectsByKey.get(key) ?? []), project]);

  function needOf(card: CardView): Need[] {
    const { ask, askedAt, changedAt, project, key } = card;
    if (!ask) return [];
    const shared = projectsByKey.get(key)?.some((other) => other !== project);
    const command = `${terminalCommands(key, ask)[0]}${shared ? ` --project ${project}` : ''}`;
    return [{ ...named(card), ask, askedAt: askedAt ?? changedAt, command }];
  }

  function inFlight(card: CardView): InFlight {
    const { stage, status, working, costUsd, changedAt } = card;
    return { ...named(card), stage, status, working, costUsd, changedAt, place: queuePosition(card, projects) };
  }

  return {
    at: now,
    needsYou: open.flatMap(needOf).sort((a, b) => a.askedAt - b.askedAt),
    now: {
      cards: open
        .filter(({ ask }) => !ask)
        .map(inFlight)
        .sort((a, b) => Number(b.working) - Number(a.working)),
      budgets: projects.map(({ name, purse, budget }) => ({
        project: name,
        spentUsd: purse.spentUsd,
        dayUsd: budget.dayUsd,
      })),
      hosts: {
        up: serving.length,
        busy: serving.reduce((sum, { agents }) => sum + agents.busy, 0),
        slots: serving.reduce((sum, { agents }) => sum + agents.slots, 0),
      },
      warnings: [
        ...(serving.length === 0 ? ['No host is up. Start one with `jidoka up` or `jidoka worker --role host`.'] : []),
        ...projects.flatMap((project) => warningsOf(project, now)),
        ...serving.flatMap(({ id, warnings }) => warnings.map((warning) => `${id}: ${warning}`)),
        ...open.flatMap(({ key, stuck }) => (stuck ? `${key} is stuck: ${stuck}` : [])),
        ...flaky.map(({ key }) => `The gate of ${key} is flaky: one tree was both red and green.`),
      ],
    },
  };
}

/** What stands in the way of more than one step, though no card asks about it. */
function warningsOf({ name, paused, redBase, purse, alarms }: ProjectView, now: number): string[] {
  const stops = purse.stops.filter(({ until }) => until > now);
  return [
    ...alarms.map((alarm) => `${name}: ${alarm}`),
    ...(paused === 'no' ? [] : [`${name} is paused. To continue, run \`jidoka resume --project ${name}\`.`]),
    ...(redBase ? [`The base of ${name} is red at ${short(redBase.commit)}.`] : []),
    ...stops.map(({ text }) => `A model account of ${name} is stopped: ${firstLine(text)}`),
  ];
}

export interface Recap {
  since: number;
  at: number;
  merged: (Named & { at: number; commit: string; costUsd: number })[];
  reported: (Named & { at: number; costUsd: number })[];
  dropped: (Named & { at: number; why: string })[];
  /** `settled` is null where no person ended the park. */
  parked: (Named & { at: number; reason: ParkReason; standing: boolean; settled: string | null })[];
  /** What people decided, such as "Merge approved by ana (cli)." */
  decided: (Named & { at: number; text: string })[];
  started: (Named & { at: number })[];
  spend: Spend;
}

export function recapFrom(records: CardRecord[], since: number, now: number, trials: Spender[] = []): Recap {
  function collect<T extends { at: number }>(find: (card: CardRecord) => T[]): (Named & T)[] {
    const found = records.flatMap((card) => {
      const { project, key, source } = card;
      return find(card).map((event) => ({ project, key, title: clip(source.title, 300), url: source.url, ...event }));
    });
    return found.filter(({ at }) => at >= since).sort((a, b) => a.at - b.at);
  }
  return {
    since,
    at: now,
    merged: collect(({ outcome, costUsd }) =>
      outcome?.kind === 'merged' ? [{ at: outcome.at, commit: outcome.commit, costUsd }] : [],
    ),
    reported: collect(({ outcome, costUsd }) => (outcome?.kind === 'reported' ? [{ at: outcome.at, costUsd }] : [])),
    dropped: collect(({ outcome, endedAt }) =>
      outcome?.kind === 'dropped' ? [{ at: endedAt ?? now, why: outcome.why }] : [],
    ),
    parked: collect(({ asked }) =>
      asked.flatMap(({ at, reason, endedAt, settled }) => (reason ? { at, reason, standing: !endedAt, settled } : [])),
    ),
    decided: collect(({ asked }) =>
      asked.flatMap(({ endedAt, settled }) => (endedAt && settled ? { at: endedAt, text: settled } : [])),
    ),
    started: collect(({ startedAt }) => [{ at: startedAt }]),
    spend: spendOf([...records, ...trials], since),
  };
}
