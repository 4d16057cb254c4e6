import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { charterAt } from '../../activities/workspace/context.ts';
import { imageOf } from '../../activities/workspace/image.ts';
import { attempt } from '../../adapters/attempts.ts';
import { notedContainers } from '../../adapters/local/containers/notes.ts';
import { argumentsOf, listProcesses } from '../../adapters/local/shell/process-table.ts';
import { onHost, processesIn } from '../services/checkouts.ts';
import { importImage, needEngine } from '../support/images.ts';
import { scratch, writeFiles } from '../support/repository.ts';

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

it("a build whose client is killed leaves no working container, and another's stays", async (context) => {
  const engine = await needEngine(context);
  if (engine.kind !== 'podman') context.skip('Docker builds in its engine.');
  const parent = await importImage(engine, { changes: ['ENV FOR=kills'] });
  const working = async () =>
    (await engine.call(['ps', '--all', '--external', '--format={{.ID}} {{.Image}}']))
      .split('\n')
      .filter((line) => line.endsWith(parent))
      .map((line) => line.split(' ')[0]);
  const mark = `killed-${process.pid}`;
  const sleeper = () => processesIn(mark).filter((pid) => argumentsOf(pid)[0] === 'sleep');
  const Dockerfile = `FROM ${parent}\nENV MARK=${mark}\nRUN sleep 300\n`;
  const patiently = { timeout: 60_000 };

  // A person builds the same file, and kills that build.
  const theirs = scratch();
  writeFiles(theirs, { Dockerfile });
  const client = execa(engine.program, [...engine.begin('build'), '--layers=false', theirs], { reject: false });
  await expect.poll(sleeper, patiently).toHaveLength(1);
  client.kill('SIGKILL');
  for (const pid of sleeper()) attempt(() => process.kill(pid, 'SIGKILL'));
  await client;
  const before = await working();
  onTestFinished(async () => void (await engine.call(['rm', '--force', ...before])));
  expect(before).toHaveLength(1);

  const given = { project: { image: { dockerfile: 'Dockerfile' } }, files: { Dockerfile } };
  await onHost(context, given, async ({ dir, step, base }) => {
    const building = imageOf(step(), await charterAt(step().project, base));
    await expect.poll(sleeper, patiently).toHaveLength(1);
    expect(await working()).toHaveLength(2);
    const stateDir = join(dir, 'state');
    expect(notedContainers(stateDir)).toHaveLength(1);
    for (const { pid, parent } of listProcesses())
      if (parent === process.pid && argumentsOf(pid).includes('build')) process.kill(pid, 'SIGKILL');
    for (const pid of sleeper()) attempt(() => process.kill(pid, 'SIGKILL'));
    expect((await building).failure).toBeTruthy();
    expect([await working(), notedContainers(stateDir)]).toEqual([before, []]);
  });
});
