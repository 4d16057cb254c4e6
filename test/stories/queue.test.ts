import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { checkConfig } from '../../config/load.ts';
import type { Policy } from '../../domain/policy.ts';
import { wire } from '../../workers/projects.ts';
import { startGithub } from '../github/connection.ts';
import type { Script } from '../support/playing-agent.ts';
import { Story, until } from '../support/story.ts';

/** Each card adds the file `src/cards/<title>`, so a gate's line names the cards in its tree. */
class QueueStory extends Story {
  readonly keys: Record<string, string> = {};

  constructor(verdict = 'true', script: Script = {}, window = 20) {
    super({
      script: { implement: (play) => play.write({ [`src/cards/${play.title}`]: '' }), ...script },
      project: { autonomy: 'approve-merge', window },
      config: { host: { gates: 4 } },
    });
    const wait = `while [ -e '${this.dir}/hold' ] && [ ! -e "${this.dir}/pass-$tree" ]; do sleep 0.05; done`;
    this.options.gate = `tree=$(ls src/cards | tr -d '\\n'); echo "$tree" >> '${this.dir}/trees'; ${wait}; ${verdict}`;
  }

  async onGithub() {
    const github = await startGithub(this.repo.origin);
    this.options.env = github.env;
    this.options.project = { ...this.options.project, repo: github.repo, codeHost: { kind: 'github' }, checks: 'none' };
    return github;
  }

  /** Queues the cards in order, on a base that has moved, with every gate held. */
  async queue(titles: string, start = true) {
    if (start) await this.up();
    for (const title of titles) this.keys[title] = await this.add(title);
    for (const title of titles) await this.asks(this.keys[title], 'merge');
    this.repo.push({ 'README.md': 'Moved.\n' });
    rmSync(join(this.dir, 'trees'));
    this.touch('hold');
    for (const title of titles) {
      await this.approve(this.keys[title]);
      await until(`${title} in the queue`, async () => (await this.card(this.keys[title])).place);
    }
    return this;
  }

  touch = (file: string) => writeFileSync(join(this.dir, file), '');
  release = () => rmSync(join(this.dir, 'hold'));
  trees = () => this.lines('trees').sort();
  gating = (tree: string) => until(`a gate on ${tree}`, () => this.trees().includes(tree));
  landedCards = () =>
    this.repo
      .files()
      .flatMap((path) => /^src\/cards\/(.+)/.exec(path)?.[1] ?? [])
      .join('');
  window = async () => (await this.factory.gateway.landing(this.wiring.projects[0].policy)).window;

  async allMerge(titles: string) {
    for (const title of titles) await this.merges(this.keys[title]);
  }
}

it('cards are gated at once on top of each other, as far as the window goes, and each tree once', async () => {
  const s = await new QueueStory('true', {}, 3).queue('abcd');
  await Promise.all(['a', 'ab', 'abc'].map(s.gating));
  expect(s.trees()).toEqual(['a', 'ab', 'abc']);
  const places = async () => (await s.client.cards()).map(({ title, place }) => `${title}${place}`);
  await expect.poll(places).toEqual(['a1', 'b2', 'c3', 'd4']);
  const [{ queueRows }] = await s.client.projects();
  expect([queueRows[0].state, queueRows[3].state]).toEqual(['landing', 'waiting']);

  s.release();
  await s.allMerge('abcd');
  expect(s.trees()).toEqual(['a', 'ab', 'abc', 'abcd']);
  expect((await s.card(s.keys.d)).mergedCommit).toBe(s.repo.tip());
});

it('a card is blamed only at the head, so none pays for the fault of one ahead', async () => {
  const s = await new QueueStory(`! { grep -q Moved README.md && [ -e src/cards/a ]; }`, {
    repair: () => ({ status: 'plan_wrong', reason: 'It does not fit the base.' }),
  }).queue('abc');
  s.touch('pass-ab');
  // b is red on top of a, so c starts again without it. Nobody is sent back yet.
  await s.gating('ac');
  expect((await s.card(s.keys.b)).place).toBe(2);

  s.release();
  await s.allMerge('bc');
  await s.parks(s.keys.a, 'plan_wrong');
  expect(s.agent.turns('repair').map(({ card }) => card.title)).toEqual(['a']);
  expect(s.landedCards()).toBe('bc');
  expect(await s.window()).toBe(20 / 2 + 2);
});

it('a card that conflicts with one ahead is passed by those behind, and resolves once that has landed', async () => {
  const s = await new QueueStory('true', {
    implement: (play) =>
      play.write({ [`src/cards/${play.title}`]: '', ...(play.title !== 'c' && { 'src/shared.txt': play.title }) }),
    resolve: (play) => play.write({ 'src/shared.txt': 'a and b\n' }),
  }).queue('abc');
  await s.gating('ac');
  expect(s.agent.turns('resolve')).toEqual([]);

  s.release();
  await s.allMerge('ac');
  await s.asks(s.keys.b, 'merge');
  await s.approve(s.keys.b);
  await s.allMerge('b');
  expect([s.landedCards(), s.repo.landed('src/shared.txt')]).toEqual(['abc', 'a and b']);
});

it('a cancel takes a card out at once, at the head too, and a push from outside is gated with the rest', async () => {
  const s = await new QueueStory().queue('abc');
  await s.gating('abc');
  for (const title of 'ba') {
    await s.control(s.keys[title], 'cancel');
    expect((await s.settled(s.keys[title])).stage).toBe('dropped');
  }
  await s.gating('c');
  s.repo.push({ 'src/cards/x': '' });

  s.release();
  await s.allMerge('c');
  expect(s.landedCards()).toBe('cx');
  expect(s.trees()).toContain('cx');
});

it('nothing merges once its project is paused, also where the card has not heard of that yet', async () => {
  const s = await new QueueStory().queue('a');
  await s.gating('a');
  const { gateway } = s.factory;
  const deaf = vi.spyOn(gateway, 'inform').mockResolvedValue(true);
  await s.client.pause('soon');
  await until('the pause', () => gateway.isPaused('shop'));
  s.release();
  await until('its hold', async () => (await s.card(s.keys.a)).status === 'Its project is paused.');
  expect(s.landedCards()).toBe('');

  deaf.mockRestore();
  await s.client.pause('no');
  await s.allMerge('a');
});

it('a gate that was killed has no verdict, in a candidate or at the head, and starts no repair', async () => {
  const s = new QueueStory();
  s.options.gate += `; if grep -q Moved README.md && mkdir "${s.dir}/killed-$tree"; then kill -9 $$; fi`;
  await s.queue('ab');
  await s.gating('ab');
  s.release();
  await s.allMerge('ab');
  expect(s.trees()).toEqual(['a', 'a', 'ab', 'ab']);
  expect(s.agent.turns('repair')).toEqual([]);
  expect(await s.window()).toBe(20);
});

it('a tree that is red once in the queue is run again there, lands with no repair, and is shown as flaky', async () => {
  const s = new QueueStory();
  s.options.gate += `; ! { grep -q Moved README.md && mkdir '${s.dir}/failed-once'; }`;
  await s.queue('a');
  s.release();
  expect(await s.merges(s.keys.a)).toMatchObject({ flaky: true });
  expect(s.trees()).toEqual(['a', 'a']);
  expect(s.agent.turns('repair')).toEqual([]);
});

it('a code host that wants branches up to date gets them, with no further review or approval', async () => {
  const s = new QueueStory();
  const github = await s.onGithub();
  github.pulls.protection.upToDate = true;
  await s.queue('ab');
  s.release();
  await s.allMerge('ab');
  expect([s.landedCards(), s.agent.turns('review').length, github.pulls.all().length]).toEqual(['ab', 2, 2]);
});

it("an unseen tree from the code host's own queue is gated, and while it is red only a card that mends it lands", async () => {
  const s = new QueueStory('[ ! -e bad ] || [ -e src/cards/mend ]');
  const github = await s.onGithub();
  github.pulls.protection.queue = true;
  s.options.project = { ...s.options.project, autonomy: 'lights-out' };
  await s.up();
  const first = await s.add('a');
  const { number } = await until("the code host's queue", () => github.pulls.all().find(({ queued }) => queued));
  s.repo.push({ bad: '' });
  github.pulls.merge(number);
  github.pulls.protection.queue = false;
  await s.merges(first);
  await until('the red base', async () => (await s.client.projects())[0].redBase);

  const innocent = await s.add('b');
  const park = await s.parks(innocent, 'base_red');
  await s.merges(await s.add('mend'));
  await s.merges(innocent, park);
  expect([s.landedCards(), s.agent.turns('repair').length]).toEqual(['abmend', 1]);
});

it('two projects that spell one branch in different ways share its queue', async () => {
  const s = new QueueStory();
  symlinkSync(s.repo.origin, join(s.dir, 'link'));
  mkdirSync(join(s.dir, 'more'));
  const tracker = { kind: 'files', dir: 'more' } as const;
  const other = { ...s.config().projects.shop, tracker, repo: `file://${s.dir}/link/`, base: 'refs/heads/main' };
  s.options.config = { ...s.options.config, projects: { other } };
  await s.up();
  const b = await s.client.add({ title: 'b', project: 'other' });
  await s.asks(b.key, 'merge');
  s.keys.b = b.key;
  await s.queue('a', false);
  await s.approve(b.key);
  await s.gating('ab');
  const { queue } = await s.factory.gateway.landing(s.wiring.projects[1].policy);
  expect(queue.map(({ project }) => project)).toEqual(['shop', 'other']);
  s.release();
  await s.allMerge('ab');
  expect(s.trees()).toEqual(['a', 'ab']);
});

it('a queue whose name changes hands its cards over, and the new one lands nothing before that', async () => {
  const s = await new QueueStory().queue('ab');
  await s.gating('ab');
  const { gateway } = s.factory;
  const [{ policy: before }] = s.wiring.projects;
  const config = s.config();
  config.projects.shop.base = 'main';
  const wiring = await wire(checkConfig(config, join(s.dir, 'temporal.config.ts'), s.wiring.config.env));
  await s.factory.reconfigure(wiring);
  const [{ policy: after }] = wiring.projects;
  const queued = async (policy: Policy) => ((await gateway.landing(policy)).queue ?? []).map(({ key }) => key);
  await until('the new name', async () => (await gateway.project('shop')).settings?.policy.landing === after.landing);

  for (const tree of ['c', 'ac']) s.touch(`pass-${tree}`);
  s.keys.c = await s.add('c');
  await s.asks(s.keys.c, 'merge');
  await s.approve(s.keys.c);
  await expect.poll(() => queued(after)).toEqual([s.keys.c]);
  expect(await queued(before)).toEqual([s.keys.a, s.keys.b]);

  s.touch('pass-a');
  await expect.poll(() => queued(after)).toEqual([s.keys.b, s.keys.c]);
  expect([await queued(before), s.landedCards()]).toEqual([[], 'a']);
  s.release();
  await s.allMerge('abc');
});
