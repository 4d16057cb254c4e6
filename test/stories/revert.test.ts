import { expect, test } from 'vitest';
import { receiptOf } from '../../api/records.ts';
import { serve } from '../support/api.ts';
import { git } from '../support/repository.ts';
import { story } from '../support/story.ts';

test('a revert is approved like any card, keeps later work, and needs an agent only for a conflict', async () => {
  const s = await story({
    project: { autonomy: 'approve-contract' },
    script: {
      implement: (play) => play.write({ 'src/shared.txt': 'two\n', 'src/new.txt': 'new\n' }),
      resolve: (play) => play.write({ 'src/shared.txt': 'one, and more\n' }),
    },
  });
  const key = await s.add('Change');
  const first = await s.asks(key, 'contract');
  await expect(s.client.revert({ key })).rejects.toThrow('has not merged');
  await s.approve(key);
  const { mergedCommit } = await s.merges(key, first);
  s.repo.push({ 'src/shared.txt': 'two, and more\n', 'src/later.txt': 'later\n' });

  const dropped = await s.client.revert({ key });
  const unwanted = await s.asks(dropped.key, 'contract');
  await s.control(dropped.key, 'cancel');
  await s.settled(dropped.key, unwanted);
  const { key: revert, title } = await s.client.revert({ key });
  const ask = await s.asks(revert, 'contract');
  expect([title, ask.text]).toEqual(['Revert: Change', expect.stringContaining('src/new.txt')]);
  const api = await serve(s);
  expect(await api.call(`/api/cards/${key}/revert`, {})).toMatchObject({ status: 201, body: { key: revert } });
  await s.approve(revert);
  await s.merges(revert, ask);

  expect(s.repo.files()).toEqual(['README.md', 'src/later.txt', 'src/shared.txt']);
  expect(s.repo.landed('src/shared.txt')).toBe('one, and more');
  expect(git(s.repo.origin, 'log', '-1', '--format=%b')).toMatch(new RegExp(`^This reverts commit ${mergedCommit}`));
  expect(s.roles(revert)).toEqual(['resolve', 'review']);
});

test('a clean revert goes through the gate and the queue with no agent turn, and its receipt says so', async () => {
  const s = await story({ script: { implement: (play) => play.write({ 'src/a.test.js': "it('works', works);\n" }) } });
  const before = s.repo.files();
  const merged = await s.merges(await s.add('Change'));
  const { key } = await s.client.revert(merged);
  await s.merges(key);
  expect([s.repo.files(), s.roles(key)]).toEqual([before, []]);
  expect((await s.details(key)).gate?.failure).toBeNull();
  const { attested } = await receiptOf(s.client, { key });
  expect(attested.find(({ name }) => name === 'review')).toMatchObject({
    result: 'ok',
    text: expect.stringContaining('no conflict'),
  });

  expect((await s.client.revert(merged)).key).toBe(key);
  await s.merges((await s.client.revert({ key })).key);
  expect(s.repo.files()).not.toEqual(before);
  await s.merges((await s.client.revert(merged)).key);
  expect(s.repo.files(), 'once its revert is reverted, it can be reverted again').toEqual(before);
});
