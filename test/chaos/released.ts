// Version 0.1.0, for the scene that upgrades from it.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';

const COMMIT = '7dcc91c';

/** Builds it from this repository's history, once, and gives the path of its program. */
export async function releasedProgram(): Promise<string> {
  const dir = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'jidoka-released', COMMIT);
  if (!existsSync(join(dir, 'built'))) {
    rmSync(dir, { recursive: true, force: true });
    mkdirSync(dir, { recursive: true });
    await execa('git', ['archive', COMMIT]).pipe('tar', ['-x', '-C', dir]);
    for (const args of [['ci'], ['run', 'build']]) await execa('npm', args, { cwd: dir });
    writeFileSync(join(dir, 'built'), '');
  }
  return join(dir, 'dist/cli/main.js');
}
