import { join } from 'node:path';
import { expect, it } from 'vitest';
import { withControlProcess } from '../support/control-process.ts';
import { Repository, writeFiles } from '../support/repository.ts';
import { Story, until } from '../support/story.ts';

it("a card waits for another project's card across a kill, and a circle between projects parks", async () => {
  const s = new Story();
  const tracker = { kind: 'files', dir: './api-cards' };
  const api = {
    repo: new Repository(join(s.dir, 'api')).origin,
    agent: s.agent,
    gate: ['true'],
    sandbox: 'off',
    tracker,
  };
  s.options.config = { projects: { api: { ...api, autonomy: 'approve-merge', poll: '500ms' } as never } };
  const card = (title: string, blocker?: string) =>
    `---\ntitle: ${title}\n${blocker ? `blockedBy: [${blocker}]\n` : ''}---\nDo it.\n`;
  writeFiles(s.dir, {
    'api-cards/library.md': card('Library'),
    'api-cards/there.md': card('There', 'shop/here'),
    'cards/user.md': card('User', 'api/library'),
    'cards/here.md': card('Here', 'api/there'),
    'cards/typo.md': card('Typo', 'api/nothing'),
  });
  const { killed } = await withControlProcess(s);
  const merge = await s.asks('library', 'merge');
  await until('the wait', async () => (await s.card('user')).status === 'Blocked by api/library.');
  expect((await s.asks('here', 'park')).text).toContain('`here` → `api/there` → `here`');
  expect((await s.asks('typo', 'park')).text).toContain('no card has that key');
  await s.approve('library');
  await killed();
  await s.merges('library', merge);
  await s.merges('user');
});
