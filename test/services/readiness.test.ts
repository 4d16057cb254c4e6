import { expect, it, vi } from 'vitest';
import { untilReady } from '../../adapters/local/services/readiness.ts';

it('a service that is slow to start is looked at ever less often', async () => {
  const isReady = vi.fn(async () => false);
  const started = { isReady, awaited: () => 'it has not listened' };
  const order = { service: { startSeconds: 3 }, signal: new AbortController().signal };
  await expect(untilReady({ ...started, ended: new Promise(() => {}) }, order)).rejects.toThrow('it has not listened');
  // Every 10 ms would be 300.
  expect(isReady.mock.calls.length).toBeLessThan(120);
});
