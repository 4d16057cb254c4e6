import { tmpdir } from 'node:os';
import { expect, it } from 'vitest';
import { throughLauncher } from '../../adapters/local/git/execute.ts';

const run = (args: string[], PATH = process.env.PATH) =>
  throughLauncher({ args, options: { cwd: tmpdir(), env: { PATH }, detached: false }, limit: 1000 });

it("passes on the launcher's error with its message", async () => {
  await expect(run(['version'], '/nowhere')).rejects.toThrow('Install git');
});

it('fails the call during which the launcher dies, and starts another for the next', async () => {
  // The alias runs in a shell whose parent is git, and git's parent is the launcher.
  const dying = ['-c', 'alias.die=!kill -9 $(ps -o ppid= -p $PPID)', 'die'];
  await expect(run(dying)).rejects.toThrow('The process that starts git has stopped.');
  expect((await run(['version'])).stdout).toContain('git version');
});
