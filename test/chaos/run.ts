import { join } from 'node:path';
import type { Card } from '../../domain/card/state.ts';
import { messageOf } from '../../domain/faults.ts';
import { shellWord } from '../../domain/text/commands.ts';
import { FakeGithub } from '../github/fake.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { Repository } from '../support/repository.ts';
import { until } from '../support/story.ts';
import { Actors } from './actors.ts';
import { type Act, Barrier, playUpTo } from './barrier.ts';
import { lostReplies, violations, type Witnesses } from './checks.ts';
import { Person } from './person.ts';
import { planFor, type Round, type Step, type Victim, type Wish } from './plan.ts';
import { VendorProxy } from './proxy.ts';

/** In seconds. It is generous, since only a run that has failed waits it out. */
const PATIENCE = 420;

export interface Tally {
  points: string[];
  kills: number;
  drops: string[];
  cards: number;
  merged: number;
  violations: string[];
}

/** Plays the plan against real processes in `dir`. */
export async function chaos(dir: string, wish: Wish, say: (line: string) => void = () => {}): Promise<Tally> {
  const github = await FakeGithub.start(new Repository(dir).origin);
  const run = new Run(dir, github, say);
  try {
    return await run.play(planFor(wish));
  } finally {
    await run.close();
  }
}

class Run {
  private readonly barrier = new Barrier();
  private readonly person: Person;
  private readonly actors: Actors;
  private readonly proxy: VendorProxy;
  private factory!: ProcessFactory;
  /** The tracker's key of each of the plan's cards. */
  private readonly keys = new Map<string, string>();
  private readonly points = new Set<string>();
  private readonly found = new Set<string>();
  private kills = 0;
  private host = 'host-0';

  constructor(
    private readonly dir: string,
    private readonly github: FakeGithub,
    private readonly say: (line: string) => void,
  ) {
    const { barrier } = this;
    this.person = new Person(github.issues, barrier);
    this.actors = new Actors({
      barrier,
      hostPid: () => this.factory.pid(this.host),
      isQueued: (key) => this.person.queued.has(key),
    });
    this.proxy = new VendorProxy(github.server.url, barrier, (number) => github.pulls.get(number).branch);
  }

  async play(rounds: Round[]): Promise<Tally> {
    await this.start();
    try {
      for (const [place, round] of rounds.entries()) {
        await this.lineUp(round);
        this.delayMerges(rounds[place + 1]);
        await this.strike(round);
        this.note(violations(this.witnesses()));
        this.say(`Kill ${this.kills} of ${rounds.length}: the ${round.victim}. ${this.points.size} points so far.`);
      }
      await this.lineUp({ points: [], drops: [] });
      this.note(await lostReplies(this.witnesses()));
      this.note([...this.proxy.armed].map((drop) => `No request came to ${drop}, so its reply was not dropped.`));
    } catch (error) {
      this.note([messageOf(error)]);
    }
    this.note(violations(this.witnesses()));
    return {
      points: [...this.points],
      kills: this.kills,
      drops: [...this.proxy.dropped],
      cards: this.keys.size,
      merged: this.github.pulls.all().filter(({ merged }) => merged).length,
      violations: [...this.found],
    };
  }

  async close() {
    this.person.leave();
    await this.factory?.close();
    this.actors.close();
    this.proxy.close();
    await this.github.close();
  }

  private async start() {
    await Promise.all([this.actors.listen(), this.proxy.listen()]);
    const shop = {
      repo: `${this.proxy.url}/acme/shop.git`,
      tracker: { kind: 'github' },
      codeHost: { kind: 'github' },
      agent: { kind: 'command', command: this.actors.command('agent') },
      gate: [this.actors.command('gate').map(shellWord).join(' ')],
      checks: 'none',
      sandbox: 'off',
      poll: '1s',
      budget: { turnUsd: 1 },
      retry: { attempts: 100, backoff: '200ms' },
      timeouts: { host: '6s' },
    } as const;
    const config = { host: { agents: 20, gates: 20 }, projects: { shop } };
    const env = { ...this.github.env, JIDOKA_API_TOKEN: this.person.token };
    this.factory = new ProcessFactory(join(this.dir, 'factory'), config, env);
    await this.revive('server');
    await Promise.all((['control', 'host', 'api'] as const).map((part) => this.revive(part)));
    this.person.attend();
  }

  /** A card may reach its merge ask while the victim is still being revived, before the next line-up. */
  private delayMerges(next?: Round) {
    for (const { card, step } of next?.points ?? []) {
      const key = this.keys.get(card);
      if (key && (step === 'merge' || step === 'candidate')) this.person.delayed.add(key);
    }
  }

  /** Brings each of the round's cards to its step, and all other cards to their end. */
  private async lineUp({ points, drops }: Omit<Round, 'victim'>) {
    const { barrier, person, keys } = this;
    for (const { card } of points) if (!keys.has(card)) keys.set(card, `${this.github.issues.file({ title: card })}`);
    const wanted = new Map(points.map(({ card, step }) => [keys.get(card) as string, step]));
    const at = (name: Step) => [...wanted].flatMap(([key, step]) => (step === name ? key : []));
    // A held merge lets no card through the queue, and a held ending no write to the tracker. So those come last.
    const [last, ending] = [[...at('merge'), ...at('candidate')], at('ending')];
    for (const key of ending) wanted.set(key, 'cleanup');
    for (const key of last) person.delayed.add(key);
    for (const drop of drops) this.proxy.armed.add(drop);
    barrier.open(wanted);

    const inPlace = (key: string) => {
      const card = person.cards.get(key);
      if (person.delayed.has(key)) return card?.ask?.kind === 'merge';
      return wanted.has(key) ? barrier.holding(key) : card?.stage === 'done';
    };
    for (const key of last) {
      await this.allCards(inPlace);
      person.delayed.delete(key);
    }
    await this.allCards(inPlace);
    for (const key of ending) barrier.moveOn(key, 'ending');
    await this.allCards(inPlace);
  }

  private async strike({ victim, points }: Round) {
    const { barrier, factory } = this;
    barrier.shut();
    const held = points.map((point) => ({ ...point, act: barrier.holding(this.keys.get(point.card) ?? '') as Act }));
    const acknowledged = held.find(({ step, moment }) => step === 'answer' && moment === 'after');
    await acknowledged?.act.end();

    // While the server stands still, a step that ends is done in the world and unknown to Temporal.
    const server = factory.pid('server');
    process.kill(server, 'SIGSTOP');
    await Promise.all(held.map(({ act, moment }) => playUpTo(act, moment)));
    if (victim === 'machine') await factory.lose(this.host);
    else await factory.kill(victim === 'host' ? this.host : victim);
    if (victim !== 'server') process.kill(server, 'SIGCONT');
    this.kills++;
    for (const { step, moment } of held) this.points.add(`${victim} ${moment} ${step}`);

    barrier.releaseHeld();
    await this.revive(victim);
  }

  private async revive(part: Victim) {
    if (part === 'machine') this.host = `host-${this.kills}`;
    if (part === 'server') await this.factory.startServer();
    else if (part === 'control') await this.factory.start('control');
    else if (part === 'api') this.person.apiUrl = (await this.factory.start('api')).split(/\s+/)[1];
    else await this.factory.start('host', this.host);
  }

  private async allCards(holds: (key: string) => unknown) {
    const behind = () => [...this.keys.values()].filter((key) => !holds(key));
    const needsHelp = (key: string) => {
      const card = this.person.cards.get(key);
      return card?.stage === 'dropped' || (card?.ask?.reason ?? 'no_host') !== 'no_host';
    };
    const over = () => behind().length === 0 || behind().some(needsHelp) || this.factory.crashed().length > 0;
    if (await until('the cards', over, PATIENCE).catch(() => false)) if (behind().length === 0) return;

    const crashes = this.factory.crashed().map((name) => `${name} exited: ${this.factory.log(name).slice(-2000)}`);
    throw new Error([...crashes, ...(await Promise.all(behind().map((key) => this.whyStuck(key))))].join('\n'));
  }

  private async whyStuck(key: string) {
    const card = await this.person.get<Card>(`cards/${key}/details`).catch(() => null);
    const lost = this.person.acknowledged.has(`${key} ${card?.ask?.id}`);
    const story = card?.story.slice(-6).map(({ text }) => `  ${text}`) ?? [];
    return [`Card ${key} ${lost ? 'has lost a reply' : 'is stuck'}. ${card?.status}`, ...story].join('\n');
  }

  private witnesses(): Witnesses {
    return { github: this.github, actors: this.actors, person: this.person, keys: [...this.keys.values()] };
  }

  private note(found: string[]) {
    for (const violation of found) {
      if (!this.found.has(violation)) this.say(`VIOLATION: ${violation}`);
      this.found.add(violation);
    }
  }
}
