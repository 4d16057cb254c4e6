import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, it } from 'vitest';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import { KEY, scripted } from './turn.ts';

function ask(baseURL: string, content: string): Promise<Anthropic.Message> {
  const client = new Anthropic({ baseURL, apiKey: KEY, authToken: null, maxRetries: 0 });
  return client.messages.create({ model: 'claude-opus-5-6', max_tokens: 100, messages: [{ role: 'user', content }] });
}

describe('the scripted model', () => {
  it("answers without streaming, and counts each role's turns from 1", async () => {
    const model = await scripted(({ role, nth }) => [step.say(`${role} ${nth}`)]);
    const replies = [];
    for (const role of ['draft', 'review', 'draft'])
      replies.push(...(await ask(model.url, `# Role: ${role}\n`)).content);

    expect(replies).toMatchObject([{ text: 'draft 1' }, { text: 'review 1' }, { text: 'draft 2' }]);
  });

  it('refuses a prompt with no role and a route that it does not know', async () => {
    const model = await scripted([]);

    await expect(ask(model.url, 'Hello')).rejects.toThrow('# Role:');
    expect((await fetch(`${model.url}/v1/complete`)).status).toBe(404);
  });

  it('passes on why a script threw', async () => {
    const model = await scripted(() => {
      throw new Error('No scene for this role');
    });

    await expect(ask(model.url, '# Role: fix')).rejects.toThrow('No scene for this role');
  });
});
