import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { checkConfig, loadConfig } from '../../config/load.ts';
import { policyOf } from '../../workers/projects.ts';
import { scratch, writeFiles } from '../support/repository.ts';

const check = (shop: object, rest = {}) =>
  checkConfig({ projects: { shop: { repo: '../shop', ...shop } }, ...rest }, '/etc/jidoka/config.ts', {});

it('a repository is all that a project needs, and paths start at the file', () => {
  const { projects, stateDir } = check({}, { stateDir: 'state' });
  expect(stateDir).toBe('/etc/jidoka/state');
  expect(projects.shop).toMatchObject({
    repo: '/etc/shop',
    agent: { kind: 'claude-code' },
    tracker: { kind: 'files' },
  });
  expect(policyOf(projects.shop)).toMatchObject({
    autonomy: 'supervised',
    retry: { backoff: 30_000 },
    pullRequests: false,
  });
  expect(check({ repo: 'git@example.com:acme/shop.git' }).projects.shop.repo).toBe('git@example.com:acme/shop.git');
  expect(check({}).stateDir).not.toContain('/etc/jidoka/');
});

it.each([
  [{ gates: [] }, 'projects.shop.gates: unknown key'],
  [{ autonomy: 'full' }, 'projects.shop.autonomy: '],
  [{ retry: { backoff: 'soon' } }, 'projects.shop.retry.backoff: expected a length of time'],
  [{ poll: 30 }, 'projects.shop.poll: expected a length of time'],
  [{ budget: { cardUsd: -1 } }, 'projects.shop.budget.cardUsd: '],
  [{ tracker: { kind: 'trello' } }, "projects.shop.tracker.kind: expected an object whose `kind` is one of 'files'"],
  [{ tracker: { kind: 'files', folder: 'x' } }, 'projects.shop.tracker.folder: unknown key'],
  [{ agent: 'claude-code' }, 'projects.shop.agent: expected an object'],
  [{ agent: { kind: 'anthropic' } }, 'projects.shop.agent: the anthropic agent only reads'],
  [{ roles: { reviewer: { kind: 'anthropic' } } }, 'projects.shop.roles.reviewer'],
  [{ base: '--upload-pack=x' }, 'projects.shop.base: '],
])('%j is refused with its key', (shop, message) => {
  expect(() => check(shop)).toThrow(message);
});

it('a token in place of the name of its variable is refused, and not repeated', () => {
  const named = (tokenEnv: string) => () => check({ tracker: { kind: 'github', repository: 'acme/shop', tokenEnv } });
  for (const token of [`ghp_${'aB3'.repeat(12)}`, `lin_api_${'x9Y'.repeat(13)}`, 'fe01'.repeat(10), 'glpat-abc']) {
    expect(named(token)).toThrow('and not its value');
    expect(named(token)).not.toThrow(token);
  }
  for (const name of ['github_token_2', 'ACME2026PRODUCTIONDEPLOYTOKEN']) expect(named(name)).not.toThrow();
});

it('a file and its .env load as people save them, and the environment wins', async () => {
  const dir = scratch();
  const config = `import { defineConfig } from 'jidoka';\r\nconst repo: string = '店';\r\nexport default defineConfig({ projects: { 店: { repo } } });\r\n`;
  writeFiles(dir, {
    'temporal.config.ts': `\ufeff${config}`,
    '.env': '\ufeffFIRST=one\r\n\r\nexport SECOND="two"\r\nSET=no\r\n',
  });
  const loaded = await loadConfig(join(dir, 'temporal.config.ts'), { SET: 'yes' });
  expect(loaded.projects.店.repo).toBe(join(dir, '店'));
  expect(loaded.env).toEqual({ FIRST: 'one', SECOND: 'two', SET: 'yes' });
});

it('a .env in UTF-16 is refused, and a subfolder is pointed to the file above it', async () => {
  const dir = scratch();
  writeFiles(dir, { 'temporal.config.ts': '' });
  writeFileSync(join(dir, '.env'), '\ufeffFIRST=one', 'utf16le');
  await expect(loadConfig(join(dir, 'temporal.config.ts'), {})).rejects.toThrow('.env is not UTF-8');
  await expect(loadConfig(join(dir, 'src/web/temporal.config.ts'), {})).rejects.toThrow(`in ${dir}. Run this there`);
});

it('the example configuration loads', async () => {
  expect(Object.keys((await loadConfig('temporal.config.ts', {})).projects)).toEqual(['jidoka']);
});
