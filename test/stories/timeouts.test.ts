// A user's own adapters, which never answer some call.
import { MockActivityEnvironment } from '@temporalio/testing';
import { expect, it } from 'vitest';
import { type Heartbeat, withHeartbeat } from '../../activities/heartbeat.ts';
import { SLOT_WAIT } from '../../domain/policy.ts';
import type { Chat } from '../../domain/ports/chat.ts';
import { withTimeout } from '../../workers/timeouts.ts';
import { story, until } from '../support/story.ts';

const never = () => new Promise<never>(() => {});

/** The port as a user's own, with no answer to the first call of each of these. */
function stalling<Port extends object>(port: Port, names: (keyof Port)[], stalled: unknown[]): Port {
  const once = (name: keyof Port) => [
    name,
    (...args: unknown[]) => (stalled.includes(name) ? Object(port)[name](...args) : stalled.push(name) && never()),
  ];
  return Object.assign(Object.create(port), Object.fromEntries(names.map(once)));
}

it('a tracker, a chat, a code host and an artifact store that do not answer are called again', async () => {
  const s = await story();
  const [project] = s.wiring.projects;
  const stalled: string[] = [];
  const chat: Chat = { ensureThread: async () => 'thread', diagnose: async () => [] };
  s.options.project = {
    timeouts: { call: '2s' },
    tracker: stalling(await project.tracker(), ['list', 'ensureReport'], stalled),
    codeHost: stalling(await project.codeHost(), ['merge'], stalled),
    chat: stalling(chat, ['ensureThread'], stalled),
  };
  s.options.config = { artifacts: stalling(s.wiring.artifacts, ['append'], stalled) };
  await s.up();
  const key = await s.add('Patient');
  await s.merges(key);
  expect(stalled.sort()).toEqual(['append', 'ensureReport', 'ensureThread', 'list', 'merge']);
  const told = (await s.details(key)).story.map(({ text }) => text).join('\n');
  expect(told).toContain("The artifact store's `append` gave no answer in 2 seconds.");
});

it('a turn ends although its agent ignores the signal', async () => {
  const s = await story({
    project: { timeouts: { turn: '1s', call: '2s' }, retry: { attempts: 1 } },
    script: { draft: never },
  });
  expect((await s.asks(await s.add('Deaf'), 'park')).text).toContain('The turn was stopped after 1 second.');
});

it('the limit reaches the parts of a port and its logs, and leaves a frozen one with private fields working', async () => {
  class Own {
    readonly #name = 'own';
    readonly conversation = { replies: never };
    append = async () => ({ write: () => 'written', close: never });
    async read() {
      return this.#name;
    }
  }
  const port = withTimeout(Object.freeze(new Own()), 10, 'tracker');
  const log = await port.append();
  expect([await port.read(), log.write()]).toEqual(['own', 'written']);
  await expect(port.conversation.replies()).rejects.toThrow("The tracker's `replies` gave no answer");
  await expect(log.close()).rejects.toThrow('`close` gave no answer');
});

it("a step's wait for a slot does not count against its limit, and its work does", async () => {
  const activity = new MockActivityEnvironment({ heartbeatTimeoutMs: 30, startToCloseTimeoutMs: SLOT_WAIT + 50 });
  let beats = 0;
  activity.on('heartbeat', () => beats++);
  async function step(heartbeat: Heartbeat) {
    heartbeat.queued = true;
    await until('a long wait', () => beats > 20);
    heartbeat.queued = false;
    heartbeat.details = 'began';
    await never();
  }
  await expect(activity.run(() => withHeartbeat(String, step))).rejects.toMatchObject({
    message: 'The step was stopped after 50 ms of work.',
    nonRetryable: false,
    details: ['began'],
  });
});
