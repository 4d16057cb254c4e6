import { expect, it, onTestFinished, vi } from 'vitest';
import type { JidokaClient } from '../../api/client.ts';
import { Feed } from '../../api/http/feed.ts';

it('a feed that has seen thousands of cards end keeps only the latest, and its readers miss no removal', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let round = 0;
  const latest = () =>
    Array.from({ length: 200 }, (_, nth) => ({
      project: 'shop',
      key: `${round}-${nth}`,
      stage: 'done',
      changedAt: nth,
    }));
  const client = {
    configured: [{ name: 'shop' }],
    gateway: { recent: async () => latest().map((view) => ({ view })), list: async () => [] },
    projects: async () => [{ name: 'shop', queue: [] }],
    hosts: async () => [],
    readable: '*',
    reads: () => true,
    visibleHosts: () => [],
  } as unknown as JidokaClient;
  const feed = new Feed(client);
  onTestFinished(() => feed.stop());

  /** Catches up as a board does, and gives how many removals it was sent. */
  async function follow(reader: { cursor?: string; keys: Set<string> }) {
    let removals = 0;
    for (let more = true; more; ) {
      const changes = await feed.after(client, reader.cursor);
      if (changes.reset) reader.keys.clear();
      for (const { key } of changes.cards) reader.keys.add(key);
      for (const { key } of changes.gone) reader.keys.delete(key);
      removals += changes.gone.length;
      ({ cursor: reader.cursor, more } = changes);
    }
    expect(reader.keys).toEqual(new Set(latest().map(({ key }) => key)));
    return removals;
  }

  const openTab = { keys: new Set<string>() };
  await follow(openTab);
  while (round < 20) {
    round++;
    await vi.advanceTimersByTimeAsync(12 * 60_000);
    await follow(openTab);
    expect(await follow({ keys: new Set() })).toBeLessThanOrEqual(1000);
  }
});
