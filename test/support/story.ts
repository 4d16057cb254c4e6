import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { decodeArrayFromPayloads } from '@temporalio/common/internal/internal-non-workflow';
import { expect, inject, onTestFinished } from 'vitest';
import { JidokaClient } from '../../api/client.ts';
import { checkConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import { hashOf } from '../../domain/hash.ts';
import type { Ask, ParkReason } from '../../domain/work-item/ask.ts';
import type { ControlAction, Intent } from '../../domain/work-item/reply.ts';
import { hasEnded } from '../../domain/work-item/stage.ts';
import { type Factory, type Part, startFactory } from '../../workers/factory.ts';
import { type Wiring, wire } from '../../workers/projects.ts';
import { ids } from '../../workflows/messages.ts';
import { PlayingAgent, type Script } from './playing-agent.ts';
import { type Files, Repository, scratch } from './repository.ts';

export const ANA = { name: 'ana', via: 'test' };

export interface StoryOptions {
  script?: Script;
  files?: Files;
  base?: string;
  /** A shell command. Its runs are counted. */
  gate?: string;
  project?: Partial<Config['projects'][string]>;
  config?: Partial<Config>;
  env?: Record<string, string>;
}

/** Waits on a condition, and gives its value. */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  seconds = 90,
  longest = 400,
): Promise<NonNullable<T>> {
  let pause = 50;
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(pause)) {
    // Looking costs a call to Temporal, so a long wait looks seldom.
    pause = Math.min(pause + 25, longest);
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`No sign of ${what} in ${seconds} s.`);
}

/** A factory in this process, on the run's shared Temporal server, with a repository of its own. */
export class Story {
  readonly dir = scratch();
  readonly taskQueue = `test-${randomUUID()}`;
  readonly repo: Repository;
  readonly agent: PlayingAgent;
  wiring!: Wiring;
  factory!: Factory;
  client!: JidokaClient;

  constructor(public options: StoryOptions = {}) {
    this.repo = new Repository(this.dir, options.files, options.base);
    this.agent = new PlayingAgent(options.script ?? {});
    mkdirSync(join(this.dir, 'cards'));
    onTestFinished(() => this.end());
  }

  /** A schedule that is left behind would keep the shared server busy for the rest of the run. */
  private async end() {
    const { routines = {}, watchdog } = this.options.project ?? {};
    const names = [
      ...Object.keys(routines).map((name) => `routine/shop/${name}`),
      ...(watchdog ? ['watchdog/shop'] : []),
    ];
    const schedules = this.factory?.gateway.client.schedule;
    await Promise.allSettled(names.map((name) => schedules?.getHandle(`${this.taskQueue}/${name}`).delete()));
    await this.factory?.stop();
  }

  config(): Config {
    const { gate = 'true', project, config } = this.options;
    const shop = {
      repo: this.repo.origin,
      agent: this.agent,
      gate: [`echo run >> '${this.dir}/gates.log'; ${gate}`],
      autonomy: 'lights-out',
      sandbox: 'off',
      poll: '500ms',
      retry: { attempts: 3, backoff: '100ms' },
      ...project,
    } as const;
    return {
      stateDir: 'state',
      api: { port: 0 },
      ...config,
      host: { agents: 4, gates: 2, ...config?.host },
      temporal: { address: inject('temporalAddress'), taskQueue: this.taskQueue, ...config?.temporal },
      projects: { shop, ...config?.projects } as Config['projects'],
    };
  }

  /** Starts the factory, or starts it again with the options as they are now. */
  async up(parts?: Part[]) {
    const again = Boolean(this.factory);
    await this.factory?.stop();
    const env = { PATH: process.env.PATH, HOME: this.dir, ...this.options.env };
    this.wiring = await wire(checkConfig(this.config(), join(this.dir, 'temporal.config.ts'), env));
    this.factory = await startFactory(this.wiring, parts);
    this.client = new JidokaClient(this.factory.gateway, this.wiring.projects, this.wiring.artifacts);
    // A card that is added at once would begin under the old options, until the next poll.
    if (again && (parts ?? ['control']).includes('control')) {
      const [{ name, policy }] = this.wiring.projects;
      const running = async () => (await this.factory.gateway.project(name)).settings?.policy;
      await until('the new options', async () => hashOf((await running()) ?? null) === hashOf(policy));
    }
    return this;
  }

  add = async (title: string, body = 'Please do this.') =>
    (await this.client.add({ title, body, project: 'shop' })).key;
  /** Temporal's lists follow its workflows a moment later, so a test waits for what it expects in one. */
  firstKey = () => until('a listed card', async () => (await this.client.cards())[0]?.key);
  card = (key: string) => this.client.card({ key });
  details = (key: string) => this.client.details({ key });
  reply = (key: string, intent: Intent, askId?: string) => this.client.reply({ key }, intent, { by: ANA, askId });

  async accepted(key: string, intent: Intent) {
    const outcome = await this.reply(key, intent);
    expect(outcome.status, outcome.text).not.toBe('refused');
  }

  approve = (key: string) => this.accepted(key, { kind: 'approve' });
  answer = (key: string, text: string) => this.accepted(key, { kind: 'answer', text });
  feedback = (key: string, text: string) => this.accepted(key, { kind: 'feedback', text });
  control = (key: string, action: ControlAction, cardUsd?: number) =>
    this.accepted(key, { kind: 'control', action, cardUsd });

  /** Waits until the card has ended, or has an ask other than `previous`. */
  async settled(key: string, previous?: Ask) {
    const probe = async () => {
      const card = await this.card(key).catch(() => null);
      return card && (hasEnded(card.stage) || (card.ask && card.ask.id !== previous?.id)) ? card : null;
    };
    return until(`${key} settling`, probe).catch(async (error) => {
      const { story } = await this.details(key);
      throw new Error(`${error.message}\n${story.map(({ text }) => text).join('\n')}`);
    });
  }

  async asks(key: string, kind: Ask['kind'], previous?: Ask) {
    const card = await this.settled(key, previous);
    expect(card.ask?.kind, card.ask?.text ?? card.status).toBe(kind);
    return card.ask as Ask;
  }

  async parks(key: string, reason: ParkReason, previous?: Ask) {
    const ask = await this.asks(key, 'park', previous);
    expect(ask.reason, ask.text).toBe(reason);
    return ask;
  }

  async merges(key: string, previous?: Ask) {
    const card = await this.settled(key, previous);
    expect(card.stage, card.ask?.text ?? card.status).toBe('done');
    return card;
  }

  /** Waits until a heartbeat has brought Temporal the running turn's spend, which only then outlives its host. */
  async hasSpent(key: string, usd: number) {
    const { workflow, options } = this.client.gateway.client;
    const run = workflow.getHandle(ids.card(this.taskQueue, { project: 'shop', key }));
    await until(`a heartbeat with $${usd}`, async () => {
      const turn = (await run.describe()).raw.pendingActivities?.find((one) => one.activityType?.name === 'turn');
      const [usage] = await decodeArrayFromPayloads(options.loadedDataConverter, turn?.heartbeatDetails?.payloads);
      return Object(usage).costUsd === usd;
    });
  }

  roles = (key?: string) => this.agent.turns(undefined, key).map(({ role }) => role);
  lines = (file: string) =>
    existsSync(join(this.dir, file)) ? readFileSync(join(this.dir, file), 'utf8').split('\n').filter(Boolean) : [];
  gateRuns = () => this.lines('gates.log').length;
}

export const story = (options?: StoryOptions) => new Story(options).up();
