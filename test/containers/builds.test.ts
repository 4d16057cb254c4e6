import { expect, it } from 'vitest';
import { charterAt } from '../../activities/workspace/context.ts';
import { imageOf } from '../../activities/workspace/image.ts';
import { onHost, processesIn } from '../services/checkouts.ts';
import { importImage, needEngine } from '../support/images.ts';

it("a build is held to the project's limits, and one that is stopped leaves nothing", async (context) => {
  const engine = await needEngine(context);
  if (engine.kind !== 'podman') context.skip('Docker builds in its engine.');
  const parent = await importImage(engine, { programs: ['tail'], changes: ['ENV FOR=limits'] });
  const mark = `build-${process.pid}`;
  const project = { image: { dockerfile: 'Dockerfile' }, limits: { memory: '200MB', processes: 40 } };
  await onHost(context, { project }, async ({ step, repo }) => {
    async function failureOf(line: string) {
      repo.push({ Dockerfile: `FROM ${parent}\nENV MARK=${mark}\nRUN ${line}\n` });
      const { project } = step();
      return (await imageOf(step(), await charterAt(project, (await project.mirror.fetchBase()).tip))).failure?.tail;
    }
    expect(await failureOf('head -c 600M /dev/zero | tail')).toContain('The limit is 200 MB, and `limits.memory`');
    expect(await failureOf('for n in $(seq 80); do sleep 50 & done; wait')).toMatch(
      /had \d+ processes. The limit is 40/,
    );
  });
  expect(processesIn(mark)).toEqual([]);
  expect(await engine.call(['ps', '--all', '--external', '--format={{.Image}}'])).not.toContain(parent);
});
