import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { listImages, removeImage } from '../../adapters/local/containers/images.ts';
import { backtest, prepareBacktest } from '../../api/backtest.ts';
import { findGitea } from '../gitea/program.ts';
import { GiteaRepository } from '../gitea/repository.ts';
import { GiteaServer } from '../gitea/server.ts';
import { FleetStory } from '../support/fleet-story.ts';
import { ENGINE_ENV, importImage, needEngine } from '../support/images.ts';
import { git } from '../support/repository.ts';

const program = await findGitea();

it.skipIf(!program)(
  "a factory of two hosts takes Gitea's issues as cards, in an image of each parent, and writes nothing there",
  async (context) => {
    const image = await importImage(await needEngine(context));
    const server = await GiteaServer.start(program ?? '');
    onTestFinished(() => server.stop());
    const gitea = await GiteaRepository.create(server, false);
    const kind = { kind: 'gitea' } as const;
    const s = new FleetStory({
      env: { ...gitea.env, ...ENGINE_ENV },
      files: {
        '.devcontainer/devcontainer.json': '{ "build": { "dockerfile": "Dockerfile", "context": ".." } }',
        '.devcontainer/Dockerfile': `FROM ${image}\nCOPY src /baked\n`,
        'test/none.sh': 'true\n',
      },
      project: {
        repo: gitea.repo,
        tracker: kind,
        codeHost: kind,
        sandbox: undefined,
        setup: ['ls /baked > baked'],
        gate: ['for file in test/*.sh; do sh $file || exit; done'],
        readiness: false,
        evidence: { tests: 'off' },
        timeouts: { host: '1m' },
      },
      script: {
        implement(play) {
          baked[play.title] = readFileSync(join(play.request.cwd, 'baked'), 'utf8');
          return play.write({ [`src/${play.title.split(' ')[2]}.sh`]: 'right\n' });
        },
      },
    });
    const baked: Record<string, string> = {};
    for (const word of ['one', 'two']) {
      const key = await gitea.open({ title: `We need ${word}`, body: 'Please.' });
      const files = { [`src/${word}.sh`]: 'right\n', [`test/${word}.sh`]: `grep -q right src/${word}.sh\n` };
      s.repo.push(files, `Write ${word}\n\nFixes #${key}`);
    }
    const address = gitea.repo.replace('//', `//factory:${server.factoryToken}@`);
    git(s.repo.clone, 'push', address, 'main');
    for (const host of ['a', 'b']) {
      onTestFinished(async () => {
        const stateDir = join(s.dir, host);
        for (const { id } of await listImages(stateDir, process.env)) await removeImage(stateDir, process.env, id);
      });
    }
    s.options.config = { artifacts: { kind: 'folder', dir: join(s.dir, 'artifacts') } };
    await s.up(['control']);
    await Promise.all([s.host('a'), s.host('b')]);
    const outside = async () => [git(s.dir, 'ls-remote', address), await gitea.api('GET /issues/comments')];
    const before = await outside();

    const { report, ...ending } = await backtest(s.client, await prepareBacktest(s.client));
    expect(ending).toEqual({ stopped: null, notRun: [] });
    expect(report?.backtest?.cards).toMatchObject([
      { title: 'We need two', issue: '2', outcome: 'solved' },
      { title: 'We need one', issue: '1', outcome: 'solved' },
    ]);
    expect(baked).toEqual({ 'We need one': 'shared.txt\n', 'We need two': 'one.sh\nshared.txt\n' });
    expect(await outside()).toEqual(before);
  },
  400_000,
);
