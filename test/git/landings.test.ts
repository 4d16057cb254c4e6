import { expect, it } from 'vitest';
import { standsOn } from '../../adapters/local/git/landings.ts';
import { gitIn } from '../../adapters/local/git/run.ts';
import { git, Repository, scratch } from '../support/repository.ts';
import { mirrorOf } from './checked-out.ts';

const message = (key: string) => `Title\n\nJidoka-Card: shop/${key}\nJidoka-Contract: abc\nJidoka-Run: run-${key}`;

it('follows the landings of a base through reverts and a force-push', async () => {
  const repo = new Repository(scratch());
  const mirror = mirrorOf({ url: repo.origin });
  const landings = async () =>
    (await mirror.landings((await mirror.fetchBase()).tip, null)).map(({ key, reverted }) => `${key} ${reverted}`);
  const stands = (commit: string) =>
    standsOn(gitIn({ PATH: process.env.PATH }), { url: `file://${repo.origin}` }, 'main', commit);
  const after = (...args: string[]) => {
    git(repo.clone, ...args);
    git(repo.clone, 'push', '--force', 'origin', 'main');
    return landings();
  };

  expect(await landings()).toEqual([]);
  const one = repo.push({ one: '1' }, message('one'));
  const two = repo.push({ two: '2' }, message('two'));
  expect(await landings()).toEqual(['two false', 'one false']);
  expect(await after('revert', '--no-edit', one)).toEqual(['two false', 'one true']);
  expect([await stands(one), await stands(two)]).toEqual([false, true]);
  expect(await after('revert', '--no-edit', 'HEAD')).toEqual(['two false', 'one false']);
  expect(await after('reset', '--hard', one)).toEqual(['one false']);
  expect([await stands(one), await stands(two)]).toEqual([true, false]);
});
