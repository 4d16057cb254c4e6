// Large changes and large repositories.
import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { GIT_ENV } from '../../testing/clone.ts';
import { git } from '../support/repository.ts';
import { median, type Rig, timed, withRig } from './rig.ts';
import { byPart, figure, type Measure } from './rows.ts';

const SANDBOX = { project: { sandbox: 'required' } } as const;

/** Adds `count` different files of about 1 KB to the base, a hundred to a folder. Every fifth is a test. */
function grow({ repo }: Rig, count: number) {
  const files = Array.from({ length: count }, (_, n) => {
    const text = Array.from(
      { length: 20 },
      (_, line) => `export const value${line} = (a, b) => a * ${n} + b - ${line};\n`,
    ).join('');
    return `M 644 inline src/${Math.floor(n / 100)}/${n}${n % 5 ? '' : '.test'}.js\ndata ${text.length}\n${text}\n`;
  });
  const ref = `refs/heads/${repo.base}`;
  const input = `commit ${ref}\ncommitter Bench <bench@localhost> 0 +0000\ndata 4\nGrow\nfrom ${ref}^0\n${files.join('')}`;
  execFileSync('git', ['fast-import', '--quiet'], { cwd: repo.origin, env: GIT_ENV, input });
}

/** The agent adds a line to each of so many files, and names them all in its claim. */
export const change: Measure = (quick) =>
  withRig(SANDBOX, async (rig) => {
    const [few, many] = quick ? [100, 1000] : [300, 3000];
    grow(rig, many);
    const card = (count: number) => rig.spend(() => rig.timeCard(`Edit ${count} files`));
    await card(1);
    const [small, large] = [await card(few), await card(many)];
    const measure = `A change of ${many} files, in the sandbox`;
    return {
      rows: [{ measure, value: large.seconds, beside: `${few} files`, base: small.seconds, unit: 's', atMost: 3 }],
      notes: [
        `CPU seconds, without git's, for ${few} changed files: ${byPart(small.cpu)}. For ${many}: ${byPart(large.cpu)}.`,
      ],
    };
  });

/** A checkout for the four turns that is put back after each, and a fresh one for the gate. Neither side deletes them in its time. */
function plainGit({ dir, repo }: Rig, name: string) {
  const [work, gate] = [join(dir, `${name}-work`), join(dir, `${name}-gate`)];
  const putBack = () => [git(work, 'reset', '--quiet', '--hard'), git(work, 'clean', '-fdxq')];
  git(dir, 'clone', '--quiet', '--shared', repo.origin, work);
  putBack();
  putBack();
  appendFileSync(join(work, 'src/plain.txt'), 'A line.\n');
  git(work, 'add', '-A');
  git(work, 'commit', '--quiet', '-m', 'Add a line');
  git(work, 'push', '--quiet', 'origin', `HEAD:refs/heads/${name}`);
  git(dir, 'clone', '--quiet', '--shared', '--branch', name, repo.origin, gate);
  git(gate, 'status', '--porcelain');
  putBack();
  git(work, 'push', '--quiet', 'origin', 'HEAD', `:refs/heads/${name}`);
}

export const repository: Measure = (quick) =>
  withRig(SANDBOX, async (rig) => {
    const count = quick ? 10_000 : 50_000;
    grow(rig, count);
    // The first card also clones the repository.
    const first = await rig.timeCard('First');
    const [cards, plain]: number[][] = [[], []];
    for (let n = 0; n < (quick ? 1 : 3); n++) {
      await rig.emptied();
      // Neither side pays for writing the other's files to disk.
      execFileSync('sync');
      plain.push(await timed(() => plainGit(rig, `plain-${n}`)));
      execFileSync('sync');
      cards.push(await rig.timeCard(`Card ${n}`));
    }
    const measure = `A card in a repository of ${count} files, in the sandbox`;
    return {
      rows: [
        { measure, value: median(cards), beside: 'its git commands', base: median(plain), unit: 's', atMost: 1.5 },
      ],
      notes: [
        `The first card among ${count} files took ${figure(first)} s. Then cards took ${cards.map(figure)} s, and git ${plain.map(figure)} s.`,
      ],
    };
  });
