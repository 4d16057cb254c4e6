import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it, type TestContext } from 'vitest';
import { checkoutFor } from '../../activities/workspace/checkouts.ts';
import { attempt } from '../../adapters/attempts.ts';
import { notedContainers } from '../../adapters/local/containers/notes.ts';
import { withDescendants } from '../../adapters/local/shell/members.ts';
import { argumentsOf, listProcesses } from '../../adapters/local/shell/process-table.ts';
import { findLeftovers, freeAll } from '../../workers/clean.ts';
import { Site } from '../sandbox/site.ts';
import { inGate, onHost } from '../services/checkouts.ts';
import { needProgram } from '../services/programs.ts';
import { containersOf, importImage, needEngine } from '../support/images.ts';
import { writeFiles } from '../support/repository.ts';

const naming = (name: string) =>
  listProcesses().filter(({ pid }) => argumentsOf(pid).some((word) => word === name || word === `--name=${name}`));
const isCalled = (program: string) => (running: { pid: number }) => argumentsOf(running.pid)[0]?.endsWith(program);

/** Kills Podman's client at the moments at which it leaves something that it does not list. */
async function saboteur(context: TestContext, stateDir: string) {
  const engine = await needEngine(context);
  if (engine.kind !== 'podman') context.skip("Docker's engine does not die with its client.");
  const store = await engine.call(['info', '--format={{.Store.GraphRoot}}/{{.Store.GraphDriverName}}-containers']);
  const isStored = (name: string) => readFileSync(join(store, 'containers.json'), 'utf8').includes(name);
  const seen = new Set<string>();
  return {
    moments: [isStored, (name: string) => naming(name).some(isCalled('conmon'))],
    async during(job: Promise<unknown>, isDue: (name: string) => boolean) {
      let over = false;
      const ended = job.catch(String).finally(() => (over = true));
      for (let killed = false; !over && !killed; await nextTurn()) {
        for (const { name } of notedContainers(stateDir).filter(({ name }) => isDue(name))) {
          seen.add(name);
          const children = listProcesses().filter(({ parent }) => parent === process.pid);
          const own = withDescendants(children, listProcesses()).map(({ pid }) => pid);
          for (const { pid } of naming(name).filter(isCalled('podman')))
            if (own.includes(pid)) killed = attempt(() => process.kill(pid, 'SIGKILL')) ?? false;
        }
      }
      await ended;
    },
    left: () => [...seen].filter((name) => isStored(name) || naming(name).length > 0),
  };
}

it("nothing is left of a command's container whose client is killed while it makes it", async (context) => {
  const site = await new Site().contain(context, {}, {});
  const { moments, during, left } = await saboteur(context, site.at('state'));
  for (const moment of [...moments, ...moments]) {
    await during(site.run('true'), moment);
    expect(left()).toEqual([]);
  }
  expect(notedContainers(site.at('state'))).toEqual([]);
});

async function cacheImage(context: TestContext) {
  const [engine, { path }] = await Promise.all([needEngine(context), needProgram(context, 'redis')]);
  return importImage(engine, { programs: [path], changes: [`ENTRYPOINT ["${path}"]`, 'EXPOSE 6379'] });
}

it("nor of a service's, and the service starts the next time", async (context) => {
  const services = { cache: { image: await cacheImage(context) } };
  await onHost(context, { project: { services } }, async ({ dir, step, base }) => {
    const ping = () => inGate(step(), base, async (sh) => expect(await sh('redis-cli ping')).toBe('PONG'));
    await ping();
    const { moments, during, left } = await saboteur(context, join(dir, 'state'));
    for (const moment of [...moments, ...moments]) {
      await during(ping(), moment);
      expect(left()).toEqual([]);
    }
    await ping();
  });
});

it('cleaning removes the containers of a removed project or checkout, and the templates of services', async (context) => {
  const services = { cache: { image: await cacheImage(context) } };
  await onHost(context, { project: { services } }, async ({ dir, step, wiring }) => {
    const stateDir = join(dir, 'state');
    for (const context of [step('a'), step('b')]) {
      const checkout = await checkoutFor(context, 'work');
      await checkout.services.start(context, services);
      await checkout.services.stop();
    }
    const found = async (projects = wiring.projects) =>
      (await findLeftovers({ ...wiring, projects })).filter(({ kind }) => kind !== 'mirror');
    expect(await found()).toEqual([]);

    const [first, second] = notedContainers(stateDir);
    rmSync(first.service?.mark ?? '');
    writeFiles(stateDir, { 'host/services/postgres-15/base': 'x' });
    expect((await freeAll(await found())).map(({ name, fault }) => [name, fault])).toEqual([
      ["postgres-15: a service's template", null],
      [first.name, null],
    ]);
    expect(await containersOf(stateDir)).toHaveLength(1);
    expect(await freeAll(await found([]))).toMatchObject([{ name: second.name, fault: null }]);
    expect([await containersOf(stateDir), await found([])]).toEqual([[], []]);
  });
});
