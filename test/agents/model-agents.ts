import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { type Step, step } from '../../adapters/agents/scripted-model/script.ts';
import { listenOnLoopback } from '../../adapters/http/loopback.ts';
import type { Agent } from '../../domain/ports/agent.ts';
import type { Role } from '../../domain/turn/roles.ts';
import { agentContract, type Behaviour } from '../../testing/agent.ts';
import { CLEAN, folder, KEY, PATIENTLY, REPLY_USD, scripted, turn } from './turn.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';

export interface ModelAgentDriver {
  roles: readonly Role[];
  /** `env` is the factory's. By default it holds the key. */
  create(url: string, options?: Record<string, unknown>, env?: Record<string, string>): Agent;
  /** Any tool call that works. */
  look: Step;
  /** Its defaults, where they are not Anthropic's. */
  model?: string;
  keyVariable?: string;
}

function lastStep(ends: Behaviour['ends']): Step {
  if (ends === 'silent') return step.say('All good.');
  if (ends === 'broken') return step.httpError(500);
  return ends === 'never' ? step.hang() : step.output(ends.output);
}

/** The port's contract, and what the agents that call a model's API promise beyond it. */
export function modelAgentContract(name: string, driver: ModelAgentDriver): void {
  const { roles, create, look, model: usualModel = 'claude-opus-5-6', keyVariable = 'ANTHROPIC_API_KEY' } = driver;
  agentContract(name, {
    roles,
    agent: async ({ says, ends }) => create((await scripted([step.say(says), look, lastStep(ends)])).url),
    unready: async () => create((await scripted([step.output(CLEAN)])).url, {}, {}),
  });

  describe(`${name} on its model's API`, () => {
    it('reports its spend reply by reply, and returns it when stopped', async () => {
      const model = await scripted([look, look, step.hang()]);
      const request = turn('review');
      const running = create(model.url).run(request);
      await expect.poll(() => model.requests.length, PATIENTLY).toBe(3);
      await expect.poll(() => request.spends.at(-1)?.costUsd, PATIENTLY).toBe(2 * REPLY_USD);
      request.abort();

      expect((await running).usage).toMatchObject({ costUsd: 2 * REPLY_USD, tokens: { input: 2000, output: 400 } });
      expect(model.requests).toHaveLength(3);
    });

    it('stops at the reply that crosses its cap', async () => {
      const model = await scripted([look, look, look, step.output(CLEAN)]);
      const response = await create(model.url).run(turn('review', { capUsd: 1.5 * REPLY_USD }));

      expect(response).toMatchObject({ kind: 'capped', usage: { costUsd: 2 * REPLY_USD } });
      expect(model.requests).toHaveLength(2);
    });

    it('keeps an output that came in the reply that crossed its cap', async () => {
      const model = await scripted([step.output(CLEAN)]);
      const response = await create(model.url).run(turn('review', { capUsd: REPLY_USD / 2 }));

      expect(response).toMatchObject({ kind: 'output', output: CLEAN });
    });

    it('spends nothing under a cap of zero', async () => {
      const model = await scripted([step.output(CLEAN)]);

      expect(await create(model.url).run(turn('review', { capUsd: 0 }))).toMatchObject({ kind: 'capped' });
      expect(model.requests).toEqual([]);
    });

    it('sends a failed request again, as often as it is told', async () => {
      const model = await scripted(({ nth }) => [step.httpError(500, { times: nth }), step.output(CLEAN)]);
      const agent = create(model.url, { retries: 1 });

      expect(await agent.run(turn('review'))).toMatchObject({ kind: 'output' });
      expect(await agent.run(turn('review'))).toMatchObject({ kind: 'failed' });
      expect(model.requests).toHaveLength(4);
    });

    it('is unauthorized when its key is refused, and its diagnosis says so for free', async () => {
      const model = await scripted([step.output(CLEAN)], { apiKey: 'another-key' });
      const agent = create(model.url);
      const response = await agent.run(turn('review'));

      expect(response).toMatchObject({ kind: 'unauthorized', message: expect.stringContaining(keyVariable) });
      expect(JSON.stringify(response)).not.toContain(KEY);
      expect(await agent.diagnose?.()).toMatchObject([{ level: 'error', text: expect.stringContaining('refused') }]);
    });

    it('never falls back from the variable that it was told to use', async () => {
      const model = await scripted([step.output(CLEAN)]);
      const response = await create(model.url, { apiKeyEnv: 'TEAM_KEY' }).run(turn('review'));

      expect(response).toMatchObject({ kind: 'unauthorized', message: expect.stringContaining('TEAM_KEY is not set') });
      expect(model.requests).toEqual([]);
    });

    it('stays on its model at a usage limit, and says when the limit lifts', async () => {
      const message =
        'You have reached your specified API usage limits. You will regain access on 2031-02-01 at 00:00 UTC.';
      const model = await scripted([step.httpError(400, { message })]);
      const response = await create(model.url).run(turn('review'));

      expect(response).toMatchObject({ kind: 'usage_limit', resetsAt: Date.UTC(2031, 1, 1) });
      expect(new Set(model.requests.map((sent) => sent.model))).toEqual(new Set([usualModel]));
    });

    it('does not sit out a long rate limit', async () => {
      const model = await scripted([step.httpError(429, { headers: { 'retry-after': '3600' } })]);

      expect(await create(model.url, { retries: 2 }).run(turn('review'))).toMatchObject({ kind: 'usage_limit' });
    });

    it('rides out overloads and short rate limits in one context, with no retry spent', async () => {
      const model = await scripted([
        look,
        step.httpError(529, { times: 1 }),
        step.httpError(429, { times: 1, headers: { 'retry-after': '1' } }),
        look,
        step.httpError(529, { times: 1, inStream: true }),
        step.output(CLEAN),
      ]);
      const request = turn('review');

      expect(await create(model.url).run(request)).toMatchObject({ output: CLEAN, usage: { costUsd: 3 * REPLY_USD } });
      expect(model.requests[3]?.raw).toBe(model.requests[1]?.raw);
      expect(model.requests.at(-1)?.toolResults).toHaveLength(2);
      expect(request.lines).toContain("The model's API limits the rate of requests. Trying again in 1 s.");
    });

    it('gives an overload that lasts back to the card, as neither a failure nor a limit', async () => {
      const model = await scripted([step.httpError(529)]);

      expect(await create(model.url, { overloadWait: '1ms' }).run(turn('review'))).toMatchObject({
        kind: 'overloaded',
      });
    });

    it('does not blame the key for a request that is forbidden', async () => {
      const model = await scripted([step.httpError(403, { message: 'This model is not offered in your region.' })]);
      const message = expect.stringMatching(/forbade the request.*your region/s);

      expect(await create(model.url).run(turn('review'))).toMatchObject({ kind: 'failed', permanent: true, message });
    });

    it('shows the model the images among its attachments, and nothing that only claims to be one', async () => {
      const model = await scripted([step.output(CLEAN)]);
      const dir = folder({ 'notes.txt': 'Words.', 'page.png': '<html>' });
      writeFileSync(join(dir, 'shot.png'), Buffer.from(PNG, 'base64'));
      const types = { 'shot.png': 'image/png', 'page.png': 'image/png', 'notes.txt': 'text/plain' };
      const attachments = Object.entries(types).map(([name, mediaType]) => ({
        path: join(dir, name),
        name,
        mediaType,
      }));
      const request = turn('review', { attachments });

      expect(await create(model.url).run(request)).toMatchObject({ output: CLEAN });
      expect(model.requests[0]?.raw.match(/"type":"(input_)?image"/g)).toHaveLength(1);
      expect(model.requests[0]?.raw).toContain(PNG);
      expect(request.lines).toEqual(['page.png is not sent to the model as an image. It cannot be read as one.']);
    });

    it('fails for good on a model that does not exist', async () => {
      const model = await scripted([step.httpError(404, { message: 'model: claude-nope' })]);
      const response = await create(model.url, { model: 'claude-nope' }).run(turn('review'));

      expect(response).toMatchObject({ kind: 'failed', permanent: true, message: expect.stringContaining('`model`') });
    });

    it('fails, to be tried again, when nothing answers', async () => {
      // A port that was merely closed could be given to another server, even to the agent's own relay.
      const silent = await listenOnLoopback(createServer().on('connection', (socket) => socket.resetAndDestroy()));
      onTestFinished(silent.close);

      expect(await create(silent.url).run(turn('review'))).toMatchObject({ kind: 'failed', permanent: false });
    });

    it('never takes a refusal for a clean review', async () => {
      const model = await scripted([step.say(JSON.stringify(CLEAN)), step.stop('refusal')]);

      expect(await create(model.url).run(turn('review'))).toMatchObject({ kind: 'failed' });
    });

    it('prices a model that nobody knows as it is told', async () => {
      const model = await scripted([step.output(CLEAN)]);
      const prices = { house: { input: 1, output: 10, cacheRead: 0, cacheWrite: 0 } };
      const response = await create(model.url, { model: 'house-1', prices }).run(turn('review'));

      expect(response.usage).toMatchObject({ costUsd: 0.003, estimated: true, model: 'house-1' });
    });
  });
}
