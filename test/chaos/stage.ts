// One scene's factory of real processes, with the code host, the programs and the person around it.
import { join } from 'node:path';
import type { CardRecord } from '../../domain/overview/record.ts';
import { FakeGithub } from '../github/fake.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { Repository } from '../support/repository.ts';
import { until } from '../support/story.ts';
import { ACTOR, Actors } from './actors.ts';
import { Barrier } from './barrier.ts';
import { Person, ROUTINES } from './person.ts';
import { VendorProxy } from './proxy.ts';
import type { Scene } from './scenes.ts';
import { partOf, Subjects } from './subjects.ts';

/** In seconds. It is generous, since only a run that has failed waits it out. */
const PATIENCE = 420;

export class Stage {
  readonly barrier = new Barrier();
  readonly subjects: Subjects;
  readonly person: Person;
  readonly actors: Actors;
  readonly proxy: VendorProxy;
  /** The base's commits that are known to have passed the gate. */
  readonly gated = new Set<string>();
  factory!: ProcessFactory;

  private constructor(
    readonly scene: Scene,
    readonly github: FakeGithub,
  ) {
    const { barrier } = this;
    const subjects = new Subjects(github);
    this.subjects = subjects;
    this.person = new Person(github, subjects, barrier);
    this.actors = new Actors({ barrier, subjects, person: this.person, pidOf: (host) => this.factory.pid(host) });
    this.proxy = new VendorProxy(github.server.url, barrier, subjects, (number) => github.pulls.get(number).branch);
  }

  /** None of the factory's parts runs yet. */
  static async open(dir: string, scene: Scene): Promise<Stage> {
    const stage = new Stage(scene, await FakeGithub.start(new Repository(dir).origin));
    await Promise.all([stage.actors.listen(), stage.proxy.listen()]);
    stage.actors.live = stage.github.git.tip('main') ?? '';
    const config = { host: { agents: 20, gates: 20 }, projects: { shop: stage.project() } };
    const env = { ...stage.github.env, JIDOKA_API_TOKEN: stage.person.token };
    stage.factory = new ProcessFactory(join(dir, 'factory'), config, env);
    return stage;
  }

  private project() {
    const { actors, scene } = this;
    const { command } = actors;
    const routine = {
      inputs: { name: {} },
      title: '{{inputs.name}}',
      overlap: 'allow',
      when: command('look'),
    } as const;
    return {
      repo: `${this.proxy.url}/acme/shop.git`,
      tracker: { kind: 'github' },
      codeHost: { kind: 'github' },
      agent: { kind: 'command', command: actors.words('agent') },
      gate: [command('gate')],
      checks: 'none',
      allow: { ports: [actors.port], read: [ACTOR] },
      poll: '1s',
      budget: { turnUsd: 1, upkeepUsd: 300 },
      retry: { attempts: 100, backoff: '200ms' },
      // A release whose host is gone waits this long, and so may a health check that is held.
      timeouts: { host: '6s', health: scene.lanes.some(({ steps }) => steps.includes('health check')) ? '10m' : '30s' },
      ...(scene.releases && {
        release: [command('migration'), command('deployment')],
        health: [command('health check')],
        releaseAllow: { read: [ACTOR] },
      }),
      ...(scene.services && {
        services: { redis: null, mock: { command: command('service'), startSeconds: 2 * PATIENCE } },
        setup: [command('set-up')],
        teardown: [command('teardown')],
      }),
      ...(scene.lanes.some(({ kind }) => kind === 'routine') && {
        routines: Object.fromEntries(ROUTINES.map((name) => [name, routine])),
      }),
    } as const;
  }

  async startApi(bin?: string) {
    this.person.apiUrl = (await this.factory.start('api', 'api', bin)).split(/\s+/)[1];
  }

  /** Waits until it holds for every subject. Rejects with their stories once one needs help, or after too long. */
  async allSubjects(holds: (name: string) => unknown) {
    const { person, factory, actors } = this;
    const behind = () => [...this.subjects.all.keys()].filter((name) => !holds(name));
    const needsHelp = (title: string) => {
      const card = person.cards.get(title);
      return card?.stage === 'dropped' || (card?.ask?.reason ?? 'no_host') !== 'no_host';
    };
    const hasFailed = () => factory.crashed().length + person.refusals.length + actors.faults.size > 0;
    const titles = () => behind().flatMap((name) => [name, ...(person.cards.has(partOf(name)) ? [partOf(name)] : [])]);
    await until('the subjects', () => behind().length === 0 || titles().some(needsHelp) || hasFailed(), PATIENCE).catch(
      () => {},
    );
    if (behind().length === 0) return;

    const crashes = factory.crashed().map((name) => `${name} exited: ${factory.log(name).slice(-2000)}`);
    throw new Error([...crashes, ...(await Promise.all(titles().map((title) => this.whyStuck(title))))].join('\n'));
  }

  private async whyStuck(title: string) {
    const [key] = this.subjects.keysOf(title);
    const card = await this.person.get<CardRecord>(`cards/${key}/details`).catch(() => null);
    const lost = this.person.acknowledged.has(`${key} ${card?.ask?.id}`);
    const story = card?.story.slice(-6).map(({ text }) => `  ${text}`) ?? [];
    return [`${title} (card ${key}) ${lost ? 'has lost a reply' : 'is stuck'}. ${card?.status}`, ...story].join('\n');
  }

  async close() {
    this.person.leave();
    await this.factory.close();
    this.actors.close();
    this.proxy.close();
    await this.github.close();
  }
}
