import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createProcesses } from '../../adapters/local/shell/processes.ts';
import { createShell } from '../../adapters/local/shell/shell.ts';
import type { ShellCommand } from '../../domain/ports/shell.ts';
import { alive, folder, PATIENTLY } from '../agents/turn.ts';

function context() {
  const [cwd, records] = [folder(), folder()];
  const processes = createProcesses(records);
  onTestFinished(() => processes.endAll());
  const usual = { cwd, env: { PATH: process.env.PATH ?? '' }, timeout: 60_000, signal: new AbortController().signal };
  const run = (command: string, more: Partial<ShellCommand> = {}) =>
    createShell().run({ ...usual, command, group: processes.group('one'), log() {}, ...more });
  return { cwd, records, processes, run };
}

/** Prints the id of a process that has left its parent and its session. */
const DAEMON = `node -e "const c = require('child_process').spawn('sleep', ['100'], { detached: true, stdio: 'ignore' }); c.unref(); console.log(c.pid)"`;

describe('a shell', () => {
  it("gives the command its input and none of this process's variables, and reports its exit", async () => {
    const result = await context().run('cat; echo ":$VITEST:"; echo oops > /dev/stderr; exit 3', { stdin: '日本語' });

    expect(result).toMatchObject({
      kind: 'exited',
      code: 3,
      stdout: '日本語::\n',
      tail: expect.stringContaining('oops'),
    });
  });

  it('logs megabytes whole and keeps only their end', async () => {
    let logged = 0;
    const { tail } = await context().run('yes | head -c 3000000; echo last', {
      log: (text) => (logged += text.length),
    });

    expect(logged).toBe(3_000_005);
    expect(tail.length).toBeLessThan(100_000);
    expect(tail).toMatch(/last\n$/);
  });

  it.each([
    ['kill -KILL $$', { kind: 'killed', signal: 'SIGKILL' }],
    ['sh -c "kill -TERM \\$\\$"; exit $?', { kind: 'killed', signal: 'SIGTERM' }],
    ['no-such-program', { kind: 'exited', code: 127 }],
  ])('tells how `%s` ended', async (command, ending) => {
    expect(await context().run(command)).toMatchObject(ending);
  });

  it('stops at its timeout', async () => {
    expect(await context().run('sleep 100', { timeout: 50 })).toMatchObject({ kind: 'timedOut' });
  });

  it('ends all that the command started when it is stopped', async () => {
    const { cwd, run } = context();
    const stop = new AbortController();
    const running = run(`${DAEMON} > new && mv new pid; sleep 100`, { signal: stop.signal });
    await expect.poll(() => existsSync(join(cwd, 'pid')), PATIENTLY).toBe(true);
    stop.abort(new Error('cancelled'));

    await expect(running).rejects.toThrow('cancelled');
    expect(alive(Number(readFileSync(join(cwd, 'pid'), 'utf8')))).toBe(false);
  });

  it('names a folder that is missing', async () => {
    const { cwd, run } = context();

    await expect(run('true', { cwd: join(cwd, 'gone') })).rejects.toThrow('Check that the folder exists');
  });
});

describe('a process group', () => {
  it('keeps a service until it is ended, by a later host too, and spares other groups', async () => {
    const { records, processes, run } = context();
    const detached = Number((await run(DAEMON)).stdout);
    const unmarked = Number((await run('env -i /bin/sleep 100 & echo $!')).stdout);
    const other = Number((await run('sleep 100 & echo $!', { group: processes.group('two') })).stdout);
    expect([detached, unmarked, other].map(alive)).toEqual([true, true, true]);

    await createProcesses(records).group('one').end();
    expect([detached, unmarked, other].map(alive)).toEqual([false, false, true]);
    await createProcesses(records).endAll();
    expect(alive(other)).toBe(false);
  });
});
