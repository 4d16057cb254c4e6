import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, it } from 'vitest';
import { agentOn } from '../mcp/agent.ts';
import { terminalOf } from '../overview/terminal.ts';
import { serve } from '../support/api.ts';
import { story } from '../support/story.ts';

it('over stdio an agent files a card, answers it and reads all of it in pages, but cannot approve', async () => {
  const lines = Array.from({ length: 3000 }, (_, line) => `line ${line} é\n`).join('');
  const s = await story({
    gate: "seq 20000; printf '\\033[31mLAST\\n'",
    project: { autonomy: 'approve-merge' },
    script: {
      draft: (play) => play.contract({ questions: play.nth === 1 ? ['In which language?'] : [] }),
      implement: (play) => play.write({ 'src/long.txt': lines }),
    },
  });
  const { call, refusal, tools } = await agentOn(new StdioClientTransport(terminalOf(s).spawning('mcp')));
  for (const { description } of await tools()) expect(description).toContain('Use it');

  const card = { title: 'Add a greeting', body: 'Be kind.', id: 'once' };
  const { key } = await call('add_card', card);
  expect((await call('add_card', card)).key).toBe(key);
  const question = await s.asks(key, 'question');
  await expect.poll(() => call('list_asks')).toMatchObject({ total: 1, items: [{ key, askId: question.id }] });
  expect(await call('get_card', { key })).toMatchObject({
    ask: { askId: question.id, next: expect.stringContaining('answer_question') },
    text: 'In which language?',
  });

  expect(await refusal('get_card', { key: 'NOPE' })).toMatch(/no card NOPE.*Next: call list_cards/s);
  expect(await refusal('list_cards', { project: 'blog' })).toContain('Name one of shop as `project`');
  expect(await refusal('read_diff', { key })).toMatch(/no diff yet.*Next: call get_card/s);
  expect(await refusal('read_log', { key, step: '../record' })).toContain('Next: call list_steps');
  expect(await refusal('add_card', { title: 'Long', body: 'a'.repeat(300_000) })).toContain('the limit is 256 KB');
  expect(await refusal('answer_question', { key, askId: 'old', text: 'Klingon' })).toMatch(
    /no longer.*Next: call get_card/s,
  );
  expect(await refusal('give_feedback', { key, text: ' ' })).toMatch(/no text.*Next: call get_card/s);
  expect(await call('answer_question', { key, askId: question.id, text: 'French' })).toMatchObject({
    status: 'accepted',
  });

  const merge = await s.asks(key, 'merge', question);
  expect((await call('read_contract', { key })).text).toMatch(
    /May change.*Answer from ana \(claimed by .+\): French.*Be kind\./s,
  );
  const pages = [await call('read_diff', { key })];
  while (pages.at(-1).nextOffset) pages.push(await call('read_diff', { key, offset: pages.at(-1).nextOffset }));
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.map(({ text }) => text).join('')).toBe(await s.client.diff({ key }));

  const { items } = await call('list_steps', { key });
  const { step } = items.find(({ text }: { text: string }) => text === 'Running the gate.');
  const end = await call('read_log', { key, step });
  expect(end.text).toMatch(/20000\n\[31mLAST/);
  expect((await call('read_log', { key, step, offset: 0 })).nextOffset).toBeLessThan(end.offset);
  expect(JSON.stringify(items)).toContain('Answered by ana (mcp, claimed by ');

  expect((await call('get_card', { key })).ask.next).toContain(`jidoka approve ${key} --ask ${merge.id}`);
  expect(await refusal('approve', { key, askId: merge.id })).toContain('not found');
  await expect
    .poll(() => call('list_cards', { search: 'GREET' }))
    .toMatchObject({ items: [{ key, stage: 'in_review' }] });
  expect((await call('list_cards', { show: 'ended' })).total).toBe(0);
});

it('over stdio a saved change of the configuration holds from the next call on', async () => {
  const s = await story({ project: { autonomy: 'approve-contract' }, config: { mcp: { approve: true } } });
  const { call, refusal } = await agentOn(new StdioClientTransport(terminalOf(s).spawning('mcp')));
  const { key } = await call('add_card', { title: 'Add a greeting' });
  const { id: askId } = await s.asks(key, 'contract');

  s.options.config = { mcp: { approve: false } };
  terminalOf(s);
  expect(await refusal('approve', { key, askId })).toContain('has been turned off');
  s.options.project = { access: { reply: ['os:another'], approve: ['os:another'], operate: ['os:another'] } };
  terminalOf(s);
  expect(await refusal('add_card', { title: 'Another' })).toContain('may not');
});

it('over HTTP it needs the token, and where approving is on it needs the ask id and is recorded as through MCP', async () => {
  const s = await story({ project: { autonomy: 'approve-contract' }, config: { mcp: { approve: true } } });
  const api = await serve(s);
  const withToken = (token: string) =>
    new StreamableHTTPClientTransport(new URL(`${api.url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    });
  await expect(agentOn(withToken('wrong'))).rejects.toMatchObject({ code: 401 });
  const { call, refusal } = await agentOn(withToken(api.token));

  const { key } = await call('add_card', { title: 'Add a greeting' });
  const contract = await s.asks(key, 'contract');
  expect(await refusal('approve', { key })).toContain('askId');
  expect(await refusal('approve', { key, askId: 'contract-0000-1' })).toContain('Next: call get_card');

  expect(await refusal('resume_card', { key })).toContain('is not taken over');
  const { branch } = await call('take_card', { key });
  expect(s.repo.refs()).toContain(`refs/heads/${branch}`);
  expect((await api.call(`/api/cards/${key}/take`, {})).body).toMatchObject({ branch, already: true });
  await call('resume_card', { key });
  const again = await s.asks(key, 'contract', contract);

  await call('approve', { key, askId: again.id });
  await s.merges(key, again);
  expect((await s.details(key)).contractApproval?.by.via).toBe('mcp');
  expect((await call('give_feedback', { key, text: 'And a farewell.' })).text).toContain('follow-up');
});
