import { existsSync, readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import * as space from '../../adapters/local/disk/space.ts';
import { mirrorsIn } from '../../adapters/local/git/mirror.ts';
import { prune } from '../../adapters/local/git/pruning.ts';
import { gitIn } from '../../adapters/local/git/run.ts';
import { listAttachments, storeAttachment } from '../../domain/attachments/store.ts';
import { hashOf } from '../../domain/hash.ts';
import { readRecords } from '../../domain/overview/records.ts';
import { beyond, oldAttachments } from '../../domain/upkeep/leftovers.ts';
import { findLeftovers, freeAll } from '../../workers/clean.ts';
import { git, Repository, scratch, writeFiles } from '../support/repository.ts';
import { story, until } from '../support/story.ts';

const implement = (play) =>
  play.write(
    Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`src/${play.title}-${n}`, `${play.title} ${n}`])),
  );

it('cleaning beside a running host frees what has ended, and an open card still merges', async () => {
  const s = await story({ project: { autonomy: 'approve-merge' }, script: { implement } });
  const [ended, open] = [await s.add('Ended'), await s.add('Open')];
  await s.asks(open, 'merge');
  await s.asks(ended, 'merge');
  await s.approve(ended);
  await s.merges(ended);
  const host = join(s.wiring.config.stateDir, 'host');
  writeFiles(host, { 'mirrors/0123456789abcdef.git/HEAD': 'x', 'packages/former/a': 'x', 'packages/shop/a': 'x' });
  const kinds = async (days?: number) => (await findLeftovers(s.wiring, days)).map(({ name }) => name);
  const always = ['0123456789abcdef.git, which no project uses', 'shop: loose objects', 'former: packages'];
  await until('its last record', async () => (await kinds(0)).length === 4);
  expect([await kinds(), await kinds(0)]).toEqual([always, [...always, `shop/${ended}`]]);

  const before = await s.wiring.artifacts.list('cards/');
  expect((await freeAll(await findLeftovers(s.wiring, 0))).map(({ fault }) => fault)).toEqual([null, null, null, null]);
  const after = await s.wiring.artifacts.list('cards/');
  const files = (refs: string[], key: string) => refs.filter((ref) => ref.startsWith(`cards/${key}`));
  expect(files(after, open)).toEqual(files(before, open));
  expect(
    files(after, ended)
      .map((ref) => ref.replace(/.*\/([0-9a-f]{40})?/, ''))
      .sort(),
  ).toEqual(['.diff', 'evidence.json', 'receipt.json', 'record.json']);
  expect([readdirSync(join(host, 'mirrors')).length, readdirSync(join(host, 'packages'))]).toEqual([1, ['shop']]);
  expect(await s.client.diff({ key: ended })).toContain('+Ended 59');
  await s.approve(open);
  await s.merges(open);
});

it("a trial's logs go once it has been silent for that long, unless this host can resume it", async () => {
  const s = await story();
  await s.factory.stop();
  const { artifacts, config } = s.wiring;
  const [old, recent, stopped] = ['a', 'b', 'c'].map((digit) => `trial-${digit.repeat(12)}`);
  const refs = (runId: string) => ['1-implement.log', 'f00d.diff'].map((name) => `cards/k-1/${runId}/${name}`);
  const others = ['cards/k-1/base/gate.log', 'trial-cards/k.json', 'trials/k.json'];
  const all = [...[old, recent, stopped].flatMap(refs), ...others];
  for (const ref of all) await artifacts.put(ref, '{}');
  for (const ref of all.filter((each) => each !== refs(recent)[1]))
    utimesSync(join(config.stateDir, 'artifacts', ref), 1, 1);
  const owner = { project: 'shop', key: 'k', life: stopped, trial: { past: { runId: stopped }, usedAt: Date.now() } };
  writeFiles(config.stateDir, { 'host/desks/k-1-cccccc/owner.json': JSON.stringify(owner) });

  async function keptAfter(days?: number) {
    await freeAll((await findLeftovers(s.wiring, days)).filter(({ kind }) => kind === 'logs'));
    return (await Promise.all(['cards/', 'trial-cards/', 'trials/'].map(artifacts.list))).flat().sort();
  }
  expect(await keptAfter()).toEqual([...refs(recent), ...refs(stopped), ...others].sort());
  expect(await keptAfter(0)).toEqual([...refs(stopped), ...others].sort());
});

it("in a shared store, a trial's logs stay for as long as another host could resume it", async () => {
  const dir = scratch();
  const s = await story({ config: { artifacts: { kind: 'folder', dir } } });
  await s.factory.stop();
  const [old, running] = ['a', 'b'].map((digit) => `cards/k-1/trial-${digit.repeat(12)}/1-implement.log`);
  for (const ref of [old, running]) await s.wiring.artifacts.put(ref, '{}');
  utimesSync(join(dir, old), 1, 1);
  await freeAll((await findLeftovers(s.wiring, 0)).filter(({ kind }) => kind === 'logs'));
  expect(await s.wiring.artifacts.list('cards/')).toEqual([running]);
});

it('an old attachment goes unless a card names it that is open, has lately ended or waits in the tracker', async () => {
  const s = await story({ project: { autonomy: 'approve-merge' } });
  const { artifacts, projects } = s.wiring;
  const store = (name: string, at = 1, id?: string) =>
    storeAttachment(artifacts, 'shop', { name, bytes: Buffer.from(name) }, at, id);
  const link = 'https://tracker.test/shot.png';
  const [ofEnded, inReply, inTracker] = [await store('ended'), await store('reply'), await store('tracker')];
  const [download, fresh] = [await store('download', 1, hashOf(link, 32)), await store('fresh', Date.now() + 1e9)];
  await store('nobody');
  const [ended, open] = [await s.add('Ended', ofEnded.line), await s.add('Open', `![](${link})`)];
  const [ask] = [await s.asks(open, 'merge'), await s.asks(ended, 'merge')];
  await s.feedback(open, inReply.line);
  await s.approve(ended);
  await Promise.all([s.merges(ended), s.asks(open, 'merge', ask)]);
  await until('the last record', async () => (await readRecords(artifacts)).some(({ endedAt }) => endedAt));
  await s.factory.stop();
  await (await projects[0].tracker()).ensureCard({ id: 'later', title: 'Later', body: inTracker.line });

  async function keptAfter(before: number, of = projects) {
    await freeAll(await oldAttachments(artifacts, of, before));
    return (await listAttachments(artifacts, 'shop')).map(({ id }) => id);
  }
  const ids = (...stored: { id: string }[]) => stored.map(({ id }) => id).sort();
  expect(await keptAfter(2, [{ ...projects[0], tracker: () => Promise.reject(new Error('Down')) }])).toHaveLength(6);
  expect(await keptAfter(2)).toEqual(ids(ofEnded, inReply, inTracker, download, fresh));
  expect(await keptAfter(Date.now())).toEqual(ids(inReply, inTracker, download, fresh));
});

it('a nearly full disk holds new work back, frees what it can, and the card goes on once there is space', async () => {
  const s = await story({ project: { timeouts: { host: '3s' } } });
  const stale = join(s.wiring.config.stateDir, 'host/packages/former');
  writeFiles(stale, { a: 'x' });
  const low = vi.spyOn(space, 'nearlyFullDisk').mockReturnValue('The disk has only 1 MB free.');
  onTestFinished(() => low.mockRestore());
  await s.up();
  const key = await s.add('Waits');
  await until('its wait', async () => /^Waiting for space on its host's disk/.test((await s.card(key)).status));
  await until('the cleaning', () => !existsSync(stale));
  expect(s.agent.turns('draft')).toEqual([]);
  low.mockRestore();
  await s.merges(key);
});

it('a mirror loses old commits that nothing leads to, and keeps newer ones whole', async () => {
  const dir = scratch();
  const { origin } = new Repository(dir);
  const identity = { name: 'Jidoka', email: 'jidoka@localhost' };
  const mirror = mirrorsIn(dir, process.env)({ name: origin, remote: async () => ({ url: origin }), identity });
  const { tip } = await mirror.fetchBase();
  const tree = git(mirror.gitDir, 'rev-parse', `${tip}^{tree}`);
  const [dropped, parent] = [await mirror.commit(tree, [tip], 'Dropped'), await mirror.commit(tree, [tip], 'Parent')];
  const objects = join(mirror.gitDir, 'objects');
  for (const name of readdirSync(objects, { recursive: true })) utimesSync(join(objects, `${name}`), 1, 1);
  const recent = await mirror.commit(tree, [parent], 'Recent');
  await prune(gitIn(process.env), mirror.gitDir, Date.now() - 60_000);
  const held = git(mirror.gitDir, 'cat-file', '--batch-all-objects', '--batch-check');
  expect([tip, parent, recent, dropped].map((commit) => held.includes(commit))).toEqual([true, true, true, false]);
});

it('the bound takes the least recently used first', () => {
  const all = [3, 1, 2, 4].map((usedAt) => ({ usedAt, bytes: 10 }));
  expect([40, 25, 0].map((bound) => beyond(all, bound).map(({ usedAt }) => usedAt))).toEqual([
    [],
    [1, 2],
    [1, 2, 3, 4],
  ]);
});
