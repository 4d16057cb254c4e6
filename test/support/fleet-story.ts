import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { checkConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import { startFactory } from '../../workers/factory.ts';
import { wire } from '../../workers/projects.ts';
import { Story, type StoryOptions, until } from './story.ts';

type Holds = (host: Awaited<ReturnType<Story['client']['hosts']>>[0]) => boolean;

/** A control worker, and hosts that come and go. Each host has a folder of its own. */
export class FleetStory extends Story {
  constructor({ project, ...options }: StoryOptions = {}) {
    super({ ...options, project: { timeouts: { host: '3s' }, ...project } });
  }

  async host(id: string, host: Config['host'] = {}) {
    const config = { ...this.config(), stateDir: id, host: { id, ...host } };
    const env = { PATH: process.env.PATH, ...this.options.env };
    const loaded = checkConfig(config, join(this.dir, 'temporal.config.ts'), env);
    const wiring = await wire(loaded);
    const running = await startFactory(wiring, ['host']);
    onTestFinished(running.stop);
    await this.listed(id, ({ alive }) => alive);
    return { ...running, wiring };
  }

  listed = (id: string, holds: Holds) =>
    until(`the host ${id}`, async () => (await this.client.hosts()).find((host) => host.id === id && holds(host)));

  /** Waits for a report made after this call. The next one may be on its way already, so it does not count. */
  async reports(id: string, holds: Holds) {
    const last = await this.listed(id, () => true);
    const next = await this.listed(id, ({ reportedAt }) => reportedAt > last.reportedAt);
    return this.listed(id, (host) => host.reportedAt > next.reportedAt && holds(host));
  }

  /** On a busy machine a host can miss its reports, and a card may park `no_host` for a moment. */
  reaches = (key: string, what: 'contract' | 'merge' | 'done') =>
    until(`${key} at ${what}`, async () => {
      const card = await this.card(key);
      return (card.ask?.kind ?? card.stage) === what ? card : null;
    });

  folders = (id: string, kind: 'worktrees' | 'desks') => readdirSync(join(this.dir, id, 'host', kind));
  hostsOf = (key: string) =>
    this.agent.turns(undefined, key).map(({ cwd }) => cwd.slice(this.dir.length).split('/')[1]);
}

export const fleet = async (options?: StoryOptions) => (await new FleetStory(options).up(['control'])) as FleetStory;
