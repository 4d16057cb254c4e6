import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { git } from '../support/repository.ts';
import { until } from '../support/story.ts';
import { median, timed, withRig } from './rig.ts';
import type { Measure } from './rows.ts';

const [SETUP, GATE] = ['npm ci', 'npm test'];

/** Passes npm's requests on to this machine's registry, and counts them. */
async function countingRegistry() {
  const upstream = (await execa('npm', ['config', 'get', 'registry'])).stdout.replace(/\/$/, '');
  const counter = { requests: 0 };
  const server = createServer(async (request, response) => {
    counter.requests++;
    const reply = await fetch(upstream + request.url, { headers: { accept: request.headers.accept ?? '*/*' } });
    const headers = ['content-type', 'cache-control', 'etag'].flatMap((name) => [name, reply.headers.get(name) ?? '']);
    response.writeHead(reply.status, headers).end(Buffer.from(await reply.arrayBuffer()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { counter, server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` };
}

/** `BENCH_REPO` is a clone of an npm repository with a lock file and tests that pass. */
export const packages: Measure = async (quick) => {
  if (!process.env.BENCH_REPO)
    return { rows: [], notes: ['Set BENCH_REPO to measure a card on a real npm repository.'] };
  const source = resolve(process.env.INIT_CWD ?? '.', process.env.BENCH_REPO);
  const { counter, server, url } = await countingRegistry();
  const options = { project: { sandbox: 'required', setup: [SETUP], gate: [GATE] } as const, registry: url, source };

  return withRig(options, async (rig) => {
    // The same settings as the factory's, and a cache of its own.
    const env = { PATH: process.env.PATH, HOME: rig.factory.dir, CI: 'true', npm_config_cache: join(rig.dir, 'npm') };
    async function plainScript(name: string) {
      for (const [place, commands] of [[SETUP], [SETUP, GATE]].entries()) {
        const cwd = join(rig.dir, `${name}-${place}`);
        git(rig.dir, 'clone', rig.repo.origin, cwd);
        for (const command of commands) await execa('sh', ['-c', command], { cwd, env, extendEnv: false });
      }
    }
    /** So that neither side pays for what the other has left the disk to do. */
    async function diskAtRest() {
      await until(
        'the last checkout being deleted',
        () => readdirSync(join(rig.factory.dir, 'host/host/bin')).length === 0,
      );
      await execa('sync');
    }
    await plainScript('cold');
    await rig.timeCard('First');

    const [cards, scripts, requests] = [[], [], []] as number[][];
    for (let n = 0; n < (quick ? 1 : 3); n++) {
      await diskAtRest();
      counter.requests = 0;
      cards.push(await rig.timeCard(`Card ${n}`));
      requests.push(counter.requests);
      await diskAtRest();
      scripts.push(await timed(() => plainScript(`warm-${n}`)));
    }
    if (requests.some(Boolean)) throw new Error(`Later cards made ${requests.join(', ')} requests to the registry.`);
    const measure = 'A later card on a real npm repository, in the sandbox, with turns that take no time';
    const beside = 'two warm set-ups and one gate';
    return {
      rows: [{ measure, value: median(cards), beside, base: median(scripts), unit: 's', atMost: 1.25 }],
      notes: ['No card after the first made any request to the registry.'],
    };
  }).finally(() => server.close());
};
