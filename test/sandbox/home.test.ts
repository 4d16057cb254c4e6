import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { writeFiles } from '../support/repository.ts';
import { Site } from './site.ts';

it("a toolchain in the home writes its caches in the sandbox's own, and its credentials are hidden", async (context) => {
  const site = new Site();
  const [node, otherNode] = ['v22', 'v20'].map((version) => `.nvm/versions/node/${version}`);
  writeFiles(site.at('home'), {
    '.rustup/toolchains/stable/rustc': 'rustc ',
    '.rustup/settings.toml': 'settings ',
    '.rustup/tmp/old': '',
    '.cargo/bin/cargo': 'cargo ',
    '.cargo/credentials.toml': 'token = "SECRET"',
    '.sdkman/candidates/java/release': 'java ',
    [`${node}/bin/node`]: '',
    [`${node}/etc/npmrc`]: 'fund=false\n_authToken=SECRET',
    [`${otherNode}/etc/npmrc`]: '_authToken=SECRET',
    'jdk/release': 'jdk',
    'jdk/bin/java': '',
  });
  writeFiles(site.at('elsewhere/cargo'), {
    'credentials.toml': 'SECRET',
    'config.toml': '[registry]\ntoken = "SECRET"',
  });
  chmodSync(site.at(`home/${node}/bin/node`), 0o755);
  const PATH = [site.at(`home/${node}/bin`), site.at('home/jdk/bin'), process.env.PATH].join(':');
  const variables = { PATH, RUSTUP_HOME: site.at('home/.rustup'), CARGO_HOME: site.at('elsewhere/cargo') };
  for (const env of [site.env, site.factoryEnv]) Object.assign(env, variables);
  await site.confine(context);

  const read = `cat $RUSTUP_HOME/{toolchains/stable/rustc,settings.toml} ~/.cargo/bin/cargo ~/.sdkman/candidates/java/release ${site.at('home/jdk/release')}`;
  const write =
    'mkdir -p $RUSTUP_HOME/{tmp/a,toolchains/nightly} ~/.cargo/{registry,bin/a} ~/.nvm/.cache ~/.sdkman/tmp && echo new > $RUSTUP_HOME/settings.toml';
  expect(await site.run(`bash -c '${read} && ${write}'`)).toMatchObject({
    code: 0,
    tail: 'rustc settings cargo java jdk',
  });
  expect((await site.run(`grep -Rsl SECRET ~ ${site.root}; cat ~/${node}/etc/npmrc`)).stdout).toBe('fund=false\n');
  expect(existsSync(site.at('home/.rustup/toolchains/nightly'))).toBe(false);
  expect(readFileSync(site.at('home/.rustup/settings.toml'), 'utf8')).toBe('settings ');
});

it('what the project allows of the home is found at ~', async (context) => {
  const site = new Site();
  const files = {
    '.npmrc': '_authToken=npm ',
    '.m2/settings.xml': 'maven ',
    '.config/tool/rc': 'tool',
    '.cache/build/old': '',
  };
  writeFiles(site.at('home'), files);
  await site.confine(context, { allow: { read: ['~/.npmrc', '~/.m2', '~/.config/tool'], write: ['~/.cache/build'] } });

  const command = 'cat ~/.npmrc ~/.m2/settings.xml ~/.config/tool/rc && mkdir ~/.m2/repository ~/.cache/build/new';
  expect(await site.run(command)).toMatchObject({ code: 0, tail: '_authToken=npm maven tool' });
  expect(existsSync(site.at('home/.cache/build/new'))).toBe(true);
  expect(await site.run('echo more >> ~/.npmrc')).not.toMatchObject({ code: 0 });
});
