import { createHmac } from 'node:crypto';
import { expect, it } from 'vitest';
import { digestOf } from '../../api/overview.ts';
import { upkeepStateOf } from '../../domain/upkeep/state.ts';
import { terminalOf } from '../overview/terminal.ts';
import { serve } from '../support/api.ts';
import { withControlProcess } from '../support/control-process.ts';
import { Story, story, until } from '../support/story.ts';

const titles = async (s: Story) => (await s.client.cards()).map(({ title }) => title);
const alarm = (s: Story, text: string) =>
  until(`the alarm "${text}"`, async () => (await digestOf(s.client)).now.warnings.find((line) => line.includes(text)));

it('a rule that files a card on every merge is tried on the past, fires once across a kill, and stops at its bound', async () => {
  const echo = { every: '1s', title: 'After {{event.title}}', body: '{{event.text}}' };
  const s = new Story({ project: { routines: { echo: { ...echo, on: { event: 'merged', enabled: false } } } } });
  const { killed } = await withControlProcess(s);
  const old = await s.add('Old');
  await s.merges(old);
  await until('its record', async () => (await s.client.record(await s.card(old)))?.outcome);
  expect((await terminalOf(s).jidoka('routines', 'try', 'echo')).stdout).toMatch(/After Old.*filed 1 card/s);
  expect((await (await serve(s)).call('/api/routines/echo/try')).body).toMatchObject([
    { key: old, title: 'After Old' },
  ]);

  s.options.project = { routines: { echo: { ...echo, on: { event: 'merged', maxDepth: 2 } } } };
  await killed();
  await s.add('New');
  const reactions = upkeepStateOf(s.client.artifacts, 'shop').reactions('echo');
  await until('the first reaction', async () => (await reactions.read()).length > 0);
  // As if the kill had come between filing the card and noting that.
  await killed(() => reactions.write([]));

  expect(await alarm(s, 'echo filed nothing')).toContain('2 reactions in a row led to it');
  await expect.poll(() => titles(s)).toEqual(['Old', 'New', 'After New', 'After After New']);
});

it('a webhook counts once and only when signed, stays text, and stops at the rate', async () => {
  const on = { event: 'webhook', secretEnv: 'ALERTS', matching: 'error', maxPerDay: 1 } as const;
  const alert = { on, every: '1s', when: 'printf %s "$JIDOKA_EVENT_TEXT"', title: 'See {{output}}' };
  const s = await story({ env: { ALERTS: 'a-long-secret' }, project: { autonomy: 'supervised', routines: { alert } } });
  const { url } = await serve(s);
  async function send(body: string, secret = 'a-long-secret', name = 'alert') {
    const headers = { 'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}` };
    return (await fetch(`${url}/webhooks/shop/routines/${name}`, { method: 'POST', headers, body })).status;
  }
  expect([await send('error 0', 'wrong'), await send('error 0', undefined, 'other')]).toEqual([401, 401]);
  for (const body of ['all is well', 'error $(echo 1)', 'error $(echo 1)', 'error 2'])
    expect(await send(body)).toBe(200);

  expect(await alarm(s, 'on.maxPerDay')).toContain('nothing for 1 event.');
  await expect.poll(() => titles(s)).toEqual(['See error $(echo 1)']);
});
