import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import * as cgroups from '../../adapters/local/shell/cgroups.ts';
import { MemoryGauge } from '../../adapters/local/shell/memory.ts';
import { createProcesses } from '../../adapters/local/shell/processes.ts';
import { Size } from '../../domain/schemas/options.ts';
import { Site } from './site.ts';

const MB = 2 ** 20;
const LIMITS = { memory: 150 * MB, processes: 50, disk: 20 * MB };
/** Each takes a few times its limit at most, in case nothing stops it. */
const hold = (mb: number) => `node -e "const held = Buffer.alloc(${mb * MB}, 1); setTimeout(() => held, 50000)"`;

async function limited(site: Site, command: string, more = {}) {
  const group = createProcesses(site.at('state/processes')).group('limited');
  const watch = group.watch({ ...LIMITS, ...more }, [site.cwd, site.tmp]);
  const result = await site.run(command, { group, overLimit: watch.signal }).finally(watch.stop);
  return { ...result, ...watch.used(), ...(watch.signal.aborted && { kind: 'overLimit', text: watch.signal.reason }) };
}

it.for(['with', 'without'])(
  'a command that passes a limit is stopped and the limit named, %s cgroups',
  async (way, context) => {
    if (way === 'without') context.onTestFinished(vi.spyOn(cgroups, 'ownParents').mockReturnValue(null).mockRestore);
    const site = await new Site().confine(context);
    const cases = [
      [`(setsid ${hold(300)} &); sleep 50`, /had [\d.]+ MB of memory\. The limit is 150 MB, and `limits.memory`/],
      [`${hold(90)} & ${hold(90)}`, /limits.memory/],
      ['for n in $(seq 100); do sleep 50 & done; wait', /had \d+ processes\. The limit is 50/],
      ['head -c 100M /dev/zero > big; sync big; sleep 50', /had written [\d.]+ MB\. The limit is 20 MB/],
      ...(process.platform === 'linux'
        ? [['head -c 200M /dev/zero > /tmp/big; sleep 50', /limits.memory/] as const]
        : []),
    ] as const;
    for (const [command, text] of cases)
      expect(await limited(site, command), command).toMatchObject({
        kind: 'overLimit',
        text: expect.stringMatching(text),
      });
  },
);

it.runIf(process.platform === 'linux')(
  'shared memory counts once, and old or foreign files do not count',
  async (context) => {
    const site = await new Site().confine(context);
    await site.run('head -c 30M /dev/zero > old; sleep 0.1');
    const forks = `perl -e '$held = "x" x 25_000_000; fork; fork; fork; sleep 1; wait; wait; wait'`;
    const [own] = await Promise.all([
      limited(site, `${forks}; cat /proc/self/oom_score_adj`),
      site.run(`sleep 0.2; head -c 100M /dev/zero > ${site.at('elsewhere/big')}`, {}, null as never),
    ]);
    expect(own, JSON.stringify(own)).toMatchObject({ kind: 'exited', code: 0, stdout: '1000\n' });
  },
);

it.runIf(process.platform === 'linux')('a process that has ended since it was listed holds no memory', async () => {
  const gauge = new MemoryGauge(LIMITS.memory);
  await gauge.read([{ pid: spawnSync('true').pid, resident: 200 * MB } as never]);
  expect(gauge.peak).toBe(0);
});

it.runIf(cgroups.ownParents())('a cgroup refuses memory at once, and goes with its command', async (context) => {
  const site = await new Site().confine(context);
  // A command is moved there after it has started.
  const moved = `until grep -Eq '^(0:|[0-9]+:memory):.*/jidoka-${process.pid}-' /proc/self/cgroup; do sleep 0.05; done`;
  const burst = `${moved}; cat /proc/self/cgroup; node -e "Buffer.alloc(${200 * MB}, 1); console.log('had it')"; true`;
  const { stdout, text } = await limited(site, burst);
  expect([stdout.includes('had it'), text]).toEqual([false, expect.stringContaining('The limit is 150 MB')]);
  const [name] = stdout.match(/jidoka-\d+-\d+/);
  await limited(site, 'true');
  expect(existsSync(join(cgroups.ownParents().memory, name))).toBe(false);
});

it.runIf(cgroups.ownParents())(
  'a process that is held to the memory alone gets the other limit too',
  async (context) => {
    const parents = cgroups.ownParents();
    const cgroup = cgroups.createCgroup(parents, LIMITS);
    const [parent, child] = [spawn('sleep', ['50']), spawn('sleep', ['50'])];
    context.onTestFinished(() => {
      for (const each of [parent, child]) each.kill();
      cgroup.release();
    });
    const membership = ({ pid }) => readFileSync(`/proc/${pid}/cgroup`, 'ascii');
    await cgroup.add(parent.pid);
    const [name] = membership(parent).match(/jidoka-\d+-\d+$/m);
    writeFileSync(join(parents.memory, name, 'cgroup.procs'), String(child.pid));

    await cgroup.add(child.pid);
    expect(membership(child)).toBe(membership(parent));
  },
);

it.runIf(process.platform === 'linux')('what a command has used is measured', async (context) => {
  const site = await new Site().confine(context);
  // After a reading in mid-allocation the gauge skips growth of under a quarter, which is 25 MB or so here.
  const work = `const held = Buffer.alloc(${80 * MB}, 1); while (process.cpuUsage().user < 5e5); setTimeout(() => held, 1000)`;
  const { memory, cpuSeconds } = await limited(site, `node -e "${work}"`);
  expect([memory > 50 * MB, memory < 150 * MB, cpuSeconds > 0.4, cpuSeconds < 5]).toEqual([true, true, true, true]);
});

it.runIf(process.platform === 'linux')('a command is held to its CPUs', async (context) => {
  const site = await new Site().confine(context);
  const result = await limited(site, 'until [ $(nproc) = 1 ]; do sleep 0.05; done', { cpus: 1 });
  expect(result).toMatchObject({ kind: 'exited', code: 0 });
});

it('reads sizes as people write them', () => {
  for (const text of ['4GB', '4 gb', '4g', '4GiB', '4Gi', '4096MB']) expect(Size.parse(text)).toBe(4096 * MB);
  for (const text of ['4', '4,5GB', '0GB', 'lots', 4]) expect(Size.safeParse(text).success).toBe(false);
});
