// Plays a scene's kills: it brings each subject to its step, kills, and starts again what it has killed.
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { messageOf } from '../../domain/faults.ts';
import { ids } from '../../workflows/messages.ts';
import { until } from '../support/story.ts';
import { type Act, playUpTo } from './barrier.ts';
import { lostReplies, violations } from './checks.ts';
import { planFor, type Round, type Wish } from './plan.ts';
import { releasedProgram } from './released.ts';
import { type Moment, PAST_THE_ASK, SCENES, type SceneName, type Victim, WAITS_AT } from './scenes.ts';
import { Stage } from './stage.ts';

export class Tally {
  readonly points = new Set<string>();
  /** The planned points that the kill did not fall in. */
  readonly missed: string[] = [];
  readonly drops = new Set<string>();
  readonly violations = new Set<string>();
  kills = 0;
  cuts = 0;
  cards = 0;
  merged = 0;

  constructor(readonly say: (line: string) => void = () => {}) {}

  note(found: string[]) {
    for (const violation of found) {
      if (!this.violations.has(violation)) this.say(`VIOLATION: ${violation}`);
      this.violations.add(violation);
    }
  }

  /** Runs a job on the stage, checks the promises, and closes it. */
  async on(stage: Stage, job: () => Promise<void>) {
    try {
      await job().catch((error) => this.note([messageOf(error)]));
      this.note(violations(stage));
      this.cards += stage.subjects.all.size;
      this.merged += stage.github.pulls.all().filter(({ merged }) => merged).length;
      for (const drop of stage.proxy.dropped) this.drops.add(drop);
    } finally {
      await stage.close();
    }
  }
}

/** Plays one scene against real processes in `dir`. */
export async function chaos(dir: string, scene: SceneName, wish: Wish, tally = new Tally()): Promise<Tally> {
  const rounds = planFor(scene, wish);
  // No factory goes back to 0.1.0, so each upgrade has its own.
  const plays = scene === 'upgrade' ? rounds.map((round) => [round]) : rounds.length > 0 ? [rounds] : [];
  for (const [nth, play] of plays.entries()) {
    const bin = scene === 'upgrade' ? await releasedProgram() : undefined;
    const stage = await Stage.open(join(dir, `${scene}-${nth}`), SCENES[scene]);
    await tally.on(stage, () => new Run(scene, stage, tally).play(play, bin));
  }
  return tally;
}

const WORKERS = ['control', 'host'] as const;
const KILLED: Partial<Record<Victim, readonly ('control' | 'host' | 'api' | 'server')[]>> = {
  machine: ['host'],
  workers: WORKERS,
  everything: [...WORKERS, 'api', 'server'],
  upgrade: [...WORKERS, 'api'],
  'broken upgrade': [...WORKERS, 'api'],
};

/** Whether the act has got just this far. */
const isAt = (act: Act, moment: Moment) => (moment === 'after' ? act.done() : act.alive() && !act.done());

class Run {
  private host = 'host-0';

  constructor(
    private readonly scene: SceneName,
    private readonly stage: Stage,
    private readonly tally: Tally,
  ) {}

  async play(rounds: Round[], bin?: string) {
    const { stage, tally } = this;
    await this.start(['server', ...WORKERS, 'api'], bin);
    stage.person.attend();
    for (const [place, round] of rounds.entries()) {
      await this.lineUp(round);
      // A card may reach its merge ask while the victim is still being revived.
      this.delayMerges(rounds[place + 1]?.points ?? []);
      await this.strike(round);
      tally.note(violations(stage));
      tally.say(
        `${this.scene}: kill ${place + 1} of ${rounds.length}, ${round.victim}. ${tally.points.size} points so far.`,
      );
    }
    await this.lineUp({ points: [], drops: [] });
    tally.note(await lostReplies(stage));
    tally.note([...stage.proxy.armed].map((drop) => `No request came to ${drop}, so its reply was not dropped.`));
    await until('the end of every program', () => stage.actors.running.size === 0);
  }

  private delayMerges(points: Round['points']): string[] {
    const names = PAST_THE_ASK.flatMap((last) => points.flatMap(({ name, step }) => (step === last ? name : [])));
    for (const name of names) this.stage.person.delayed.add(name);
    return names;
  }

  /** Brings each of the round's subjects to its step, and all others to their end. */
  private async lineUp({ points, drops }: Omit<Round, 'victim'>) {
    const { barrier, person, subjects, proxy } = this.stage;
    const wanted = new Map(points.map(({ name, step }) => [name, WAITS_AT[step] ?? step]));
    const last = this.delayMerges(points);
    for (const drop of drops) proxy.armed.add(drop);
    barrier.open(wanted);
    for (const { name, kind } of points) if (!subjects.all.has(name)) person.file({ name, kind });

    const inPlace = (name: string) => {
      const card = person.cards.get(name);
      if (person.delayed.has(name)) return card?.ask?.kind === 'merge';
      return wanted.has(name) ? barrier.holding(name) : card?.stage === 'done';
    };
    for (const name of last) {
      await this.stage.allSubjects(inPlace);
      person.delayed.delete(name);
    }
    await this.stage.allSubjects(inPlace);
    for (const { name, step } of points.filter(({ step }) => WAITS_AT[step])) {
      barrier.moveOn(name, step);
      await this.stage.allSubjects(inPlace);
    }
  }

  private async strike({ victim, points }: Round) {
    const { barrier, factory, actors } = this.stage;
    const parts = KILLED[victim] ?? [victim as 'control'];
    barrier.shut();
    const held = points.map((point) => ({ ...point, act: barrier.holding(point.name) as Act }));
    await Promise.all(held.map(({ act, moment }) => act.needsServer && moment === 'after' && act.end()));

    // While the server stands still, a step that ends is done in the world and unknown to Temporal.
    const server = factory.pid('server');
    process.kill(server, 'SIGSTOP');
    await Promise.all(held.map(({ act, moment }) => playUpTo(act, moment)));
    let struck = held.filter(({ act, moment }) => isAt(act, moment));
    await Promise.all(parts.map((part) => factory.kill(part === 'host' ? this.host : part)));
    if (victim === 'machine' || victim === 'everything') {
      await (victim === 'machine' ? factory.lose(this.host) : factory.endPrograms(this.host));
      actors.losses++;
    }
    if (!parts.includes('server')) process.kill(server, 'SIGCONT');
    this.tally.kills++;
    if (victim === 'machine') this.host = `host-${this.tally.kills}`;
    barrier.releaseHeld();
    if (victim === 'broken upgrade' && !(await this.breakTakeover())) struck = [];

    for (const point of held) {
      const name = `${this.scene}: ${victim} ${point.moment} ${point.step}`;
      if (struck.includes(point)) this.tally.points.add(name);
      else this.tally.missed.push(name);
    }
    await this.start(parts);
  }

  /** Starts today's control worker, and kills it once it has taken the fleet over. Says whether it had cards left to take. */
  private async breakTakeover(): Promise<boolean> {
    const { factory, person } = this.stage;
    const connection = await Connection.connect({ address: factory.server?.address });
    const { workflow } = new Client({ connection });
    const isTaken = async (id: string) => Boolean((await workflow.getHandle(id).describe()).memo?.build);
    const starting = factory.start('control').catch(() => {});
    await until('the takeover', () => isTaken(ids.fleet('jidoka')), 180, 10);
    await factory.kill('control');
    await starting;
    this.tally.kills++;
    const cards = [...person.cards.values()].map((card) => isTaken(ids.card('jidoka', card)));
    return (await Promise.all(cards).finally(() => connection.close())).includes(false);
  }

  private async start(parts: readonly string[], bin?: string) {
    const { stage } = this;
    if (parts.includes('server')) await stage.factory.startServer();
    await Promise.all([
      parts.includes('control') && stage.factory.start('control', 'control', bin),
      parts.includes('host') && stage.factory.start('host', this.host, bin),
      parts.includes('api') && stage.startApi(bin),
    ]);
  }
}
