import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { withControlProcess } from '../support/control-process.ts';
import { writeFiles } from '../support/repository.ts';
import { Story, story, until } from '../support/story.ts';

const card = (title: string, more = '') => `---\ntitle: ${title}\n${more}---\nDo it.\n`;

it('a writer consults another agent and waits for another card, across kills, and a circle is refused', async () => {
  const s = new Story();
  const agent = (name: string) => ({
    kind: 'command' as const,
    command: [process.execPath, join(import.meta.dirname, 'consulting-agent.mjs'), s.dir, name],
  });
  s.options.project = { agent: agent('usual'), roles: { consult: agent('strong') } };
  writeFiles(s.dir, {
    'cards/user.md': card('User'),
    'cards/library.md': card('Library'),
    'hold-user-consult': '',
    'hold-library-implement': '',
  });
  const { killed } = await withControlProcess(s);

  await until('the consult', () => s.lines('turns').includes('user consult strong'));
  await killed(() => rmSync(join(s.dir, 'hold-user-consult')));
  await until('the wait', async () => (await s.card('user')).status.startsWith('Waiting for `library` to merge.'));
  expect(await s.card('user')).toMatchObject({ working: false, ask: null, costUsd: 3 });

  await killed(() => rmSync(join(s.dir, 'hold-library-implement')));
  await s.merges('library');
  expect((await s.merges('user')).costUsd).toBe(3.5);
  expect([s.repo.landed('src/begun.txt'), s.repo.landed('src/user.txt')]).toEqual(['begun work', 'uses the lock']);
  const told = (await s.details('library')).story.map(({ text }) => text);
  expect(told).toContain('The wait for `user` is refused, because it would never end: `library` → `user` → `library`.');
});

it('a card does not go on behind a blocker that the drafter took for a question', async () => {
  const s = await story({
    script: {
      draft: (play) => ({ ...play.contract(), isQuestion: play.title === 'Cache' }),
      report: () => ({ report: 'There is no cache.' }),
    },
  });
  writeFiles(s.dir, {
    'cards/cache.md': card('Cache'),
    'cards/asked.md': card('Asked', 'labels: [jidoka-report]\n'),
    'cards/behind-a-guess.md': card('Behind a guess', 'blockedBy: [cache]\n'),
    'cards/behind-a-question.md': card('Behind a question', 'blockedBy: [asked]\n'),
  });
  expect((await s.parks('behind-a-guess', 'failed')).text).toContain(
    '`cache`, which ended in a report and changed no code',
  );
  await s.merges('behind-a-question');
  expect(s.roles('behind-a-guess')).not.toContain('implement');
});
