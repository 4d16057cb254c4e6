import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { ENGINE_ENV, importImage, testEngine } from '../support/images.ts';
import { git } from '../support/repository.ts';
import { AGENT, median, type Rig, timed, withRig } from './rig.ts';
import { figure, type Measure } from './rows.ts';

/** The same four turns, gate and git steps, with nothing kept and nothing checked. */
function plainScript({ dir, repo, marks }: Rig, seconds: number) {
  const cwd = join(dir, 'plain');
  const turn = (role: string) =>
    execFileSync('sh', [AGENT, marks, `${seconds}`], { cwd, input: JSON.stringify({ role, card: { key: 'plain' } }) });
  git(dir, 'clone', repo.origin, cwd);
  for (const role of ['draft', 'readiness', 'implement']) turn(role);
  git(cwd, 'add', '-A');
  git(cwd, 'commit', '-m', 'Add a file');
  git(cwd, 'push', 'origin', 'HEAD:refs/work/plain');
  git(cwd, 'pull', '--ff-only');
  execFileSync('sh', ['-c', `sleep ${seconds}`], { cwd });
  turn('review');
  git(cwd, 'push', 'origin', 'HEAD', ':refs/work/plain');
}

export const card: Measure = (quick) => {
  const seconds = quick ? 1 : 5;
  return withRig({ turnSeconds: seconds, project: { gate: [`sleep ${seconds}`] } }, async (rig) => {
    const value = await rig.timeCard('One card');
    const base = await timed(() => plainScript(rig, seconds));
    const measure = `One card, with ${seconds} s turns and a ${seconds} s gate`;
    return { rows: [{ measure, value, beside: 'a plain script', base, unit: 's', atMost: 1.05 }], notes: [] };
  });
};

export const sandbox: Measure = async (quick) => {
  const perCard = (sandbox: 'required' | 'off') =>
    withRig({ project: { sandbox } }, async (rig) => {
      const times: number[] = [];
      for (let n = 0; n < (quick ? 2 : 4); n++) times.push(await rig.timeCard(`Card ${n}`));
      // The first card also clones the repository.
      return median(times.slice(1));
    });
  const [value, base] = [await perCard('required'), await perCard('off')];
  const measure = 'One card in the sandbox, with turns and a gate that take no time';
  return { rows: [{ measure, value, beside: 'no sandbox', base, unit: 's' }], notes: [] };
};

/** Four turns and a gate. */
const STEPS = 5;

export const container: Measure = async (quick) => {
  const image = await importImage(await testEngine());
  const perCard = (image: string | false) =>
    withRig({ env: ENGINE_ENV, project: { sandbox: 'required', image, setup: ['true'] } }, async (rig) => {
      const times: number[] = [];
      for (let n = 0; n < (quick ? 2 : 6); n++) times.push(await rig.timeCard(`Card ${n}`));
      return median(times.slice(1));
    });
  const [inside, outside] = [await perCard(image), await perCard(false)];
  const measure = "What a container adds to each of a card's five steps, with one command of set-up";
  return {
    rows: [{ measure, value: (inside - outside) / STEPS, beside: 'the budget', base: 1, unit: 's', atMost: 1 }],
    notes: [`One card took ${figure(inside)} s in containers, and ${figure(outside)} s in the sandbox.`],
  };
};
