import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import type { Found } from '../../cli/init/find-commands.ts';
import { convertSymphony } from '../../cli/init/symphony/convert.ts';
import { checkConfig, loadConfig } from '../../config/load.ts';
import { sandboxStatus } from '../../workers/host-project.ts';
import { need } from '../sandbox/site.ts';
import { git, Repository, scratch, writeFiles } from '../support/repository.ts';

const CLONE = { name: 'shop', repo: 'git@github.com:acme/shop.git', tree: { paths: [], read: async () => '' } };
const GITHUB = { kind: 'github', provider: { repo: 'acme/shop' } };

async function convert(settings: object | string, flag?: string, env = {}) {
  const dir = scratch();
  const text = typeof settings === 'string' ? settings : `---\n${stringify({ tracker: GITHUB, ...settings })}---\n`;
  writeFiles(dir, { 'WORKFLOW.md': text });
  const { account, ...converted } = await convertSymphony(join(dir, 'WORKFLOW.md'), CLONE, flag, env);
  return { ...converted, ...account({ commands: null, chartered: false } as Found) };
}

it.each([
  [
    { kind: 'linear', api_key: '$KEY', project_slug: 'a-1' },
    'linear:ENG',
    { flag: 'linear:ENG', options: { tokenEnv: 'KEY' } },
  ],
  [
    {
      kind: 'GitHub',
      provider: { repo: 'acme/plans', api_url: 'https://git.acme.example/api/v3' },
      required_labels: ['agent'],
    },
    undefined,
    { flag: 'github', options: { url: 'https://git.acme.example', repository: 'acme/plans', label: 'agent' } },
  ],
  // Either label alone would start more issues than both did.
  [
    { ...GITHUB, required_labels: ['bug', 'ready'] },
    undefined,
    { flag: 'github', options: { url: 'https://github.com', repository: 'acme/shop' } },
  ],
  [
    { kind: 'gitlab', provider: { project_path: 'acme/web/shop', api_url: 'https://acme.example/git/api/v4' } },
    undefined,
    {
      flag: 'gitlab',
      options: { url: 'https://acme.example/git', repository: 'acme/web/shop', tokenEnv: 'GITLAB_PAT' },
    },
  ],
  [
    {
      kind: 'jira',
      provider: { base_url: '$SITE', project_key: 'SHOP', email: 'ana@acme.example', api_token: '$JIRA' },
    },
    undefined,
    { flag: 'jira:https://acme.atlassian.net/browse/SHOP', options: { tokenEnv: 'JIRA' } },
  ],
  [{ kind: 'asana', provider: { api_key: '$ASANA' } }, 'files', { flag: 'files', options: {} }],
  [{ kind: 'linear', api_key: '$KEY' }, 'github', { flag: 'github', options: {} }],
])('converts the tracker %j', async (tracker, flag, expected) => {
  expect((await convert({ tracker }, flag, { SITE: 'https://acme.atlassian.net/' })).tracker).toEqual(expected);
});

it.each([
  ['git clone --depth 1 https://github.com/acme/shop . && npm ci', 'npm ci', 'Its git commands'],
  [
    'set -euo pipefail\ngh repo clone acme/shop .\nif [ -f a ]; then\n  cd web && make\nfi',
    'set -eu\nif [ -f a ]; then\n  cd web && make\nfi',
    'git',
  ],
  [
    'git clone "$URL" .\ncat > .npmrc <<END\nfund=false\nEND\nnpm ci',
    'cat > .npmrc <<END\nfund=false\nEND\nnpm ci',
    'git',
  ],
  ['git clone https://ana:hunter22@github.com/acme/shop .\nmake', 'make', 'git'],
  ['echo {{ issue.title }} > title\nmake', 'make', 'a template'],
  [
    'DIR=web\nNPM_TOKEN=$REGISTRY npm ci --prefix $DIR',
    'DIR=web\nNPM_TOKEN=$REGISTRY npm ci --prefix $DIR',
    'variables REGISTRY:',
  ],
  ['git clone https://github.com/acme/other .\nmake', undefined, 'another repository'],
  ['git clone https://github.com/acme/shop\ncd shop && make', undefined, 'subfolder'],
  ['git\u00a0clone "$URL" .\nnpm\u00a0ci', 'npm ci', 'git'],
  ['echo ready', undefined, 'prepares nothing'],
])('makes a set-up of the hook %j', async (after_create, setup, remark) => {
  const converted = await convert({ hooks: { after_create } });
  expect(converted.setup).toEqual(setup && [setup]);
  expect(converted.notCarried).toEqual([{ key: 'hooks.after_create', text: expect.stringContaining(remark) }]);
});

it.each([
  ['set -eu -o pipefail\ngit clone -b "$BRANCH" "$URL" .\nmake', 'set -eu\nmake'],
  ['set -o pipefail\ngit clone "$URL" . && git checkout develop\nmake', ':\nmake'],
])('says that it has not taken the branch of %j', async (after_create, setup) => {
  const converted = await convert({ hooks: { after_create } });
  expect([converted.base, converted.setup]).toEqual([undefined, [setup]]);
  expect(converted.notCarried[0].text).toContain('set `base`');
});

it.each([
  'export NPM_TOKEN=hunter22',
  'pip install --index-url https://ana:hunter22@pypi.acme.example/simple shop',
  'curl -H "Authorization: Bearer hunter22" https://acme.example',
  'curl -u ana:hunter22 https://acme.example',
  'npm config set //npm.acme.example/:_authToken hunter22',
  'echo hunter22 | docker login --password-stdin',
  './prepare the-trackers-hunter22',
  `./prepare ghp_${'hunter22'.repeat(4)}Ab12`,
])('neither copies nor prints the secret in %j', async (line) => {
  const tracker = { kind: 'github', provider: { token: 'the-trackers-hunter22' } };
  const converted = await convert({ tracker, hooks: { before_run: `${line}\nmake`, before_remove: `${line}\nmake` } });
  expect(JSON.stringify(converted)).not.toContain('hunter22');
  expect(converted.notCarried.map(({ key }) => key)).toEqual([
    'tracker.provider.token',
    'hooks.before_run',
    'hooks.before_remove',
  ]);
});

it.each([
  ['# How we work\n', 'has no front matter'],
  ['---\ntitle: How we work\n---\n', 'has no `tracker.kind`'],
  ['---\ntracker:\n  kind: linear\n  api_key: hunter22: x\n---\n', 'not valid YAML at line 4'],
  ['---\ntracker:\n  kind: asana\n---\n', 'is none of linear, jira'],
  ['---\ntracker:\n  kind: linear\n---\n', 'Add `--tracker linear:ENG`'],
  ['---\ntracker:\n  kind: jira\n  base_url: $SITE\n---\n', 'is SITE, which is not set'],
  [
    '---\ntracker:\n  kind: gitlab\n  api_url: https://a:hunter22@acme.example\n---\n',
    'cannot be used as `tracker.url`',
  ],
])('refuses %j, and names the cause', async (text, cause) => {
  const message = await convert(text).catch(String);
  expect(message).toContain(cause);
  expect(message).not.toContain('hunter22');
});

const workflow = (prepare: string) => `---
tracker:
  kind: linear
  provider: { project_slug: shop-1, api_key: lin_api_hunter22 }
  active_states: [Ready]
polling: { interval_ms: 60000 }
hooks:
  after_create: |
    git clone --branch main "$SOURCE" .
    ${prepare}
  before_remove: rm -f ready
agent: { max_concurrent_agents: 3, max_turns: 5 }
codex:
  command: codex -c 'model="gpt-5.5"' -c model_reasoning_effort=high -c notify=[] app-server
colour: blue
---
Work on {{ issue.title }}.
`;

it.for([
  ['echo "yes" > ready', ['echo "yes" > ready'], /after_create → setup/],
  ['no-such-installer', [], /after_create\n +The gate did not pass after it/],
] as const)(
  'init --from writes a configuration that loads, with the hook %j only if it works',
  async ([hook, setup, said], context) => {
    const dir = scratch();
    const test = `${setup.length > 0 ? 'test -f ready && ' : ''}node --check src/a.js`;
    const repo = new Repository(dir, {
      'WORKFLOW.md': workflow(hook),
      Makefile: `test:\n\t${test}\n`,
      'src/a.js': 'exports.a = 1;\n',
    });
    const file = join(repo.clone, 'temporal.config.ts');
    const { PATH, HOME, XDG_CACHE_HOME } = process.env;
    const env = { PATH, HOME, XDG_CACHE_HOME, XDG_DATA_HOME: join(dir, 'data') };
    const bare = checkConfig({ stateDir: dir, projects: { shop: { repo: '.' } } }, file, env);
    need(context, await sandboxStatus(bare, bare.projects.shop));

    const args = [resolve('dist/cli/main.js'), 'init', '--from', 'WORKFLOW.md', '--tracker', 'linear:ENG'];
    const { stdout, all } = await execa(process.execPath, args, {
      cwd: repo.clone,
      env,
      extendEnv: false,
      stdin: 'ignore',
      all: true,
    });
    expect(stdout).toMatch(said);
    expect(stdout).toMatch(
      /pass on the base.*Not carried over:.*api_key.*without notify.*project_slug, tracker.active_states.*max_turns.*colour.*The prompt/s,
    );
    expect(stdout).toContain('Set LINEAR_API_KEY, OPENAI_API_KEY');
    expect(all + readFileSync(file, 'utf8')).not.toContain('hunter22');
    expect(await loadConfig(file, {})).toMatchObject({
      host: { agents: 3 },
      projects: {
        clone: {
          tracker: { kind: 'linear', team: 'ENG', label: 'jidoka' },
          agent: { kind: 'codex', model: 'gpt-5.5', effort: 'high' },
          ...{ setup, gate: ['make test'], teardown: ['rm -f ready'], poll: 60_000, autonomy: 'supervised' },
        },
      },
    });
  },
);

it.each([
  ['git@git.acme.example:acme/shop.git', { kind: 'github', url: 'https://git.acme.example', tokenEnv: 'BOT' }],
  ['git@code.other.example:acme/shop.git', { kind: 'git' }],
])("gives the tracker's token to the code host of %s only on the same server", async (remote, codeHost) => {
  const provider = { repo: 'acme/shop', api_url: 'https://git.acme.example/api/v3', token: '$BOT' };
  const text = `---\n${stringify({ tracker: { kind: 'github', provider } })}---\n`;
  const { clone } = new Repository(scratch(), { 'WORKFLOW.md': text });
  git(clone, 'remote', 'set-url', 'origin', remote);
  const args = [resolve('dist/cli/main.js'), 'init', '--quick', '--json', '--from', 'WORKFLOW.md'];
  const written = JSON.parse((await execa(process.execPath, args, { cwd: clone })).stdout);
  expect([written.codeHost, written.secrets]).toEqual([codeHost, ['BOT', 'OPENAI_API_KEY']]);
});
