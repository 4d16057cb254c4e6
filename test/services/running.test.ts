import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { alone, gate } from '../../activities/gate/gate.ts';
import { checkoutFor } from '../../activities/workspace/checkouts.ts';
import { charterAt } from '../../activities/workspace/context.ts';
import { Reservation } from '../../activities/workspace/room.ts';
import { ServiceFault } from '../../activities/workspace/service-faults.ts';
import { setUpFresh, tearDownCheckout } from '../../activities/workspace/set-up.ts';
import { connectTo } from '../../adapters/local/sandbox/services.ts';
import { serve } from '../sandbox/site.ts';
import { containersOf, importImage, needEngine } from '../support/images.ts';
import { scratch, writeFiles } from '../support/repository.ts';
import { inGate, type LocalHost, onHost, processesIn, shIn } from './checkouts.ts';
import { NO_ENGINE, needProgram } from './programs.ts';

const sql = (statement: string) => `psql "$DATABASE_URL" -qtAc "${statement}"`;
const redis = (command: string) => `redis-cli -u "$REDIS_URL" ${command}`;
const SERVER = `require('node:http').createServer((request, response) => {
  if (request.url === '/exit') process.exit(3);
  response.end(process.env.SAYS ?? 'here');
}).listen(process.env.PORT, process.env.ON);`;
const files = { 'server.js': SERVER };
const linux = process.platform === 'linux';

/** Two checkouts of the base, both set up, each with its services running. */
const both = ({ step, base }: LocalHost, job: Parameters<typeof inGate>[2][]) =>
  inGate(step('a'), base, async (a) => {
    await job[0](a);
    await inGate(step('b'), base, job[1]);
    await job[2]?.(a);
  });

/** Sets the agents' checkout up, stops its services as between two turns, and starts them again. */
async function afterAWait({ step, base }: LocalHost, job: Parameters<typeof inGate>[2]) {
  const context = step('waits');
  const [checkout, charter] = [await checkoutFor(context, 'work'), await charterAt(context.project, base)];
  expect(await setUpFresh(context, checkout, charter, alone(base))).toBeNull();
  await checkout.services.stop();
  expect(await checkout.services.hasData(context, charter.services)).toBe(true);
  expect(await checkout.services.startIfPossible(context, charter.services)).toBe(true);
  await job(shIn(context, checkout));
  await tearDownCheckout(context, checkout);
  expect(await checkout.services.hasData(context, charter.services)).toBe(false);
}

describe.for(['required', 'off'] as const)('with the sandbox %s', (sandbox) => {
  it('each checkout has its own Postgres and Redis, which keep what set-up stored while they are stopped', async (test) => {
    await Promise.all([needProgram(test, 'postgres'), needProgram(test, 'redis')]);
    const services = {
      db: { kind: 'postgres', env: { POSTGRES_USER: "o'x", POSTGRES_DB: 'a "b' } },
      redis: null,
    } as const;
    const setup = [sql('create table t (n int); insert into t values (1)'), redis('incr n')];
    await onHost(test, { project: { sandbox, services, setup, teardown: [sql('drop table t')] } }, async (host) => {
      const counts = `${sql('select count(*) from t')}; ${redis('get n')}`;
      const more = `${sql('insert into t values (2)')}; ${redis('incr n')} >/dev/null; ${counts}`;
      await both(host, [
        async (a) => expect(await a(more)).toBe('2\n2'),
        async (b) => {
          expect(await b(`${counts}; psql -tAc 'select user, current_database()'`)).toBe(`1\n1\no'x|a "b`);
          const guessing = await b('PGPASSWORD=postgres psql -tAc "select 1"');
          if (sandbox === 'off' || !linux) expect(guessing).toContain('password authentication failed');
          else expect(await b('psql -h db -p 5432 -tAc "select 1"; redis-cli -h localhost ping')).toBe('1\nPONG');
        },
      ]);
      await afterAWait(host, async (sh) => expect(await sh(counts)).toBe('1\n1'));
      expect(host.log()).not.toContain('teardown command failed');
      expect(processesIn(host.dir)).toEqual([]);
    });
  });

  it('a service from an image has its own data in each checkout, and its container goes with the checkout', async (test) => {
    const [engine, { path }] = await Promise.all([needEngine(test), needProgram(test, 'redis')]);
    const changes = [`ENTRYPOINT ["${path}", "--protected-mode", "no"]`, 'EXPOSE 6379'];
    const image = await importImage(engine, { programs: [path, 'redis-cli'], changes });
    const variables = { REDIS_URL: 'redis://localhost:$PORT' };
    const services = { cache: { image, args: ['--appendonly', 'yes'], ready: 'redis-cli ping', variables } };
    await onHost(test, { project: { sandbox, services, setup: [redis('incr n')] } }, async (host) => {
      await both(host, [
        async (a) => expect(await a(redis('incr n'))).toBe('2'),
        async (b) => expect(await b(redis('get n'))).toBe('1'),
        async (a) => sandbox === 'off' || expect(await a('redis-cli get n')).toBe('2'),
      ]);
      await afterAWait(host, async (sh) => expect(await sh(redis('get n'))).toBe('1'));
      expect(await containersOf(join(host.dir, 'state'))).toEqual([]);
    });
  });

  it('a service that does not start, or dies under a command, is a fault that is not remembered as a red gate', async (test) => {
    await onHost(test, { project: { sandbox }, files, env: NO_ENGINE }, async ({ step, repo, log }) => {
      const faultOf = async (service: object, command = 'true') => {
        repo.push({ 'jidoka.yaml': JSON.stringify({ gate: [command], services: { web: service } }) });
        const { tip } = await step().project.mirror.fetchBase();
        const fault = await gate(step(), alone(tip)).catch((error) => error);
        expect(fault).toBeInstanceOf(ServiceFault);
        return fault.message;
      };
      expect(await faultOf({ command: 'echo No such file; exit 4' })).toMatch(
        /`web` did not start. It exited with code 4.*No such file.*start with `web \|` in the log `cards\//s,
      );
      expect(log()).toContain('web | No such file');
      expect(await faultOf({ command: 'sleep 60', startSeconds: 0.2 })).toContain('takes no connection on port');
      for (const command of ['node server.js &', "trap '' TERM; node server.js &"])
        expect(await faultOf({ command })).toContain('has to stay in the foreground');
      expect(await faultOf({ kind: 'postgres', version: 3 })).toMatch(
        /This host has (no postgres|postgres .*, and not 3)/,
      );
      for (const ending of ['; exit 1', '; sleep 60']) {
        const command = `curl -s localhost:$WEB_PORT/exit${ending}`;
        expect(await faultOf({ command: 'node server.js' }, command)).toContain('has died. It exited with code 3');
      }
      const watched = { command: 'node server.js; echo Waiting for changes; sleep 60' };
      expect(await faultOf(watched, 'curl -s localhost:$WEB_PORT/exit')).toMatch(/stopped answering.*for changes/s);
    });
  });
});

it.runIf(linux)(
  'a command is confined and limited, reaches the services above it, and may wait for set-up',
  async (test) => {
    const outside = await serve();
    const looks = `touch left 2>/dev/null && echo wrote; curl -s localhost:${outside}; curl -s http://first:$FIRST_PORT`;
    const services = {
      first: { command: 'node server.js', port: 8080, env: { SAYS: 'first', ON: '127.0.0.1' } },
      second: { command: `SAYS=$(${looks}) node built.js`, afterSetup: true, ready: 'curl -f localhost:$PORT' },
    };
    const project = { services, setup: ['cp server.js built.js'], limits: { processes: 60 } };
    await onHost(test, { project, files }, async ({ step, base, repo }) => {
      await inGate(step(), base, async (sh) => {
        expect(await sh('curl -s localhost:8080 localhost:$SECOND_PORT')).toBe('firstfirst');
        repo.push({ 'jidoka.yaml': 'services: {}' });
        const { tip } = await step().project.mirror.fetchBase();
        await inGate(step('b'), tip, async (other) => expect(await other('curl -s localhost:8080')).toMatch(/^failed/));
      });
      repo.push({ 'jidoka.yaml': 'services:\n  many:\n    command: for n in $(seq 100); do sleep 60 & done; wait\n' });
      const { tip } = await step().project.mirror.fetchBase();
      await expect(inGate(step(), tip, async () => {})).rejects.toThrow('`limits.processes` changes it');
    });
  },
);

it.runIf(linux)(
  "commands in the charter's image reach its services, and a service's command runs in that image",
  async (test) => {
    const [engine, { path }] = await Promise.all([needEngine(test), needProgram(test, 'redis')]);
    const image = await importImage(engine, { programs: [path, 'redis-cli'], changes: ['ENV IMAGE_PORT=7000'] });
    const own = { command: `${path} --port $IMAGE_PORT --dir $DATA_DIR --save 3600 1`, port: 7000 };
    const project = { image, services: { redis: null, own }, setup: ['redis-cli incr n', 'redis-cli -p 7000 set n 2'] };
    await onHost(test, { project }, (host) =>
      afterAWait(host, async (sh) => expect(await sh('redis-cli get n; redis-cli -h own -p 7000 get n')).toBe('1\n2')),
    );
  },
);

it.runIf(linux)("a link in the place of a service's socket is not followed", async () => {
  const dir = scratch();
  await serve(join(dir, 'other'));
  symlinkSync(join(dir, 'other'), join(dir, 'port'));
  expect(() => connectTo(join(dir, 'port'))).toThrow('is not a socket');
});

it("without a sandbox, checkouts take turns with a service's own port, and never use another program's", async (test) => {
  const taken = await serve();
  await onHost(test, { project: { sandbox: 'off' }, files }, async ({ step, repo, log }) => {
    const withPort = async (port: number) => {
      repo.push({ 'jidoka.yaml': `services:\n  web:\n    command: SAYS=$PWD node server.js\n    port: ${port}\n` });
      return (await step().project.mirror.fetchBase()).tip;
    };
    await expect(inGate(step(), await withPort(taken), async () => {})).rejects.toThrow('Another program on this host');
    const port = step().workspace.portBase('spare');
    const base = await withPort(port);
    const own = (name: string) =>
      inGate(step(name), base, async (sh) => {
        await expect.poll(log, { timeout: 30_000 }).toContain("Waiting for another checkout's services");
        expect(await sh(`curl -s localhost:${port}`)).toBe(await sh('pwd'));
      });
    await Promise.all([own('a'), own('b')]);
  });
});

it("the services' definition is in the gate's key", async (test) => {
  const project = { sandbox: 'off' as const, gate: ['curl -s localhost:$WEB_PORT | grep one'] };
  await onHost(test, { project, files }, async ({ step, base }) => {
    const saying = (SAYS: string) => {
      const { project, ...context } = step();
      const services = { web: { command: 'node server.js', env: { SAYS } } };
      const order = { ...alone(base), once: true };
      return gate({ ...context, project: { ...project, charter: { ...project.charter, services } } }, order);
    };
    expect(await saying('one')).toMatchObject({ failure: null, remembered: false });
    expect(await saying('two')).toMatchObject({ failure: expect.anything(), remembered: false });
    expect(await saying('one')).toMatchObject({ failure: null, remembered: true });
  });
});

it.runIf(process.getuid?.() === 0)('Postgres runs for root where there are no user namespaces', async (test) => {
  await needProgram(test, 'postgres');
  const bin = join(scratch(), 'bin');
  mkdirSync(bin);
  writeFiles(bin, { unshare: '#!/bin/sh\nexit 1\n' });
  chmodSync(join(bin, 'unshare'), 0o755);
  const env = { PATH: `${bin}:${process.env.PATH}` };
  await onHost(test, { project: { sandbox: 'off', services: ['postgres'] }, env }, ({ step, base }) =>
    inGate(step(), base, async (sh) => {
      expect(await sh(`stat -c %u "$(${sql('show data_directory')})"`)).toBe('65534');
    }),
  );
});

it.runIf(linux)('a service from an image that writes without end is stopped at the limit', async (test) => {
  const [engine, { path }] = await Promise.all([needEngine(test), needProgram(test, 'redis')]);
  const image = await importImage(engine, { programs: [path], changes: [`ENTRYPOINT ["${path}"]`, 'EXPOSE 6379'] });
  const services = { cache: { image, args: ['--appendonly', 'yes', '--appendfsync', 'always'] } };
  const fill = 'for n in $(seq 40); do head -c 2000000 /dev/zero | redis-cli -x set big; done; sleep 50';
  await onHost(test, { project: { services, gate: [fill], limits: { disk: '10MB' } } }, async ({ step, base }) => {
    await expect(gate(step('a'), alone(base))).rejects.toThrow('The limit is 10 MB, and `limits.disk`');
  });
});

it.runIf(linux)(
  'a service from an image reaches those that it names, and its memory counts for its step',
  async (test) => {
    const [engine, { path }] = await Promise.all([needEngine(test), needProgram(test, 'redis')]);
    const image = await importImage(engine, { programs: [path, 'redis-cli'], changes: ['ENTRYPOINT ["sh", "-c"]'] });
    // It gives up at once if the others are not there.
    const asks = `redis-cli -h main -p 7000 incr n && redis-cli -h redis incr n && ! redis-cli -p 7001 ping`;
    const services = {
      redis: null,
      main: { image, args: [`exec ${path} --port 7000`], imagePort: 7000 },
      apart: { image, args: [`exec ${path} --port 7001`], imagePort: 7001 },
      copy: { image, args: [`${asks} && exec ${path} --port 7002 --bind copy`], imagePort: 7002 },
    };
    await onHost(test, { project: { services } }, async ({ step, base }) => {
      const [context, reservation] = [step(), new Reservation({ memory: 0, cpus: 0 })];
      context.host.room.reservations.set(context.workspace.name, reservation);
      const watches = vi.spyOn(reservation, 'counting');
      await inGate(context, base, async (sh) => {
        expect(await sh('redis-cli get n; redis-cli -p 7000 get n')).toBe('1\n1');
        const most = () => Math.max(...watches.mock.calls.map(([watch]) => watch.used().memory));
        await sh('head -c 200000000 /dev/zero | redis-cli -p 7002 -x set big');
        await expect.poll(most, { timeout: 30_000 }).toBeGreaterThan(150e6);
      });
      expect(reservation.needed?.memory).toBeGreaterThan(150e6);
    });
  },
);
