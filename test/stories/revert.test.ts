import { expect, test } from 'vitest';
import { revertCard } from '../../api/revert.ts';
import { story } from '../support/story.ts';

test('a revert is approved like any card, keeps later work, and needs an agent only for a conflict and the review', async () => {
  const s = await story({
    project: { autonomy: 'approve-contract' },
    script: {
      implement: (play) => play.write({ 'src/shared.txt': 'two\n', 'src/new.txt': 'new\n' }),
      resolve: (play) => play.write({ 'src/shared.txt': 'one, and more\n' }),
    },
  });
  const key = await s.add('Change');
  const first = await s.asks(key, 'contract');
  await expect(revertCard(s.client, { key })).rejects.toThrow('has not merged');
  await s.approve(key);
  await s.merges(key, first);
  s.repo.push({ 'src/shared.txt': 'two, and more\n', 'src/later.txt': 'later\n' });

  const dropped = await revertCard(s.client, { key });
  const unwanted = await s.asks(dropped.key, 'contract');
  await s.control(dropped.key, 'cancel');
  await s.settled(dropped.key, unwanted);
  const { key: revert, title } = await revertCard(s.client, { key });
  const ask = await s.asks(revert, 'contract');
  expect([title, ask.text]).toEqual(['Revert: Change', expect.stringContaining('src/new.txt')]);
  expect((await revertCard(s.client, { key })).key).toBe(revert);
  await s.approve(revert);
  await s.merges(revert, ask);

  expect(s.repo.files()).toEqual(['README.md', 'src/later.txt', 'src/shared.txt']);
  expect(s.repo.landed('src/shared.txt')).toBe('one, and more');
  expect(s.roles(revert)).toEqual(['resolve', 'review']);
});
