import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { GIT_ENV } from '../../testing/clone.ts';

/** Null deletes the file. */
export type Files = Record<string, string | null>;

const run = (cwd: string, program: string, args: string[]) =>
  execFileSync(program, args, { cwd, env: GIT_ENV, encoding: 'utf8', stdio: 'pipe' }).trim();

export const git = (cwd: string, ...args: string[]) => run(cwd, 'git', args);

/** Starting a program is slow from a process as large as a test's, so one shell runs a row of git commands. */
const shell = (cwd: string, script: string, ...args: string[]) => run(cwd, 'sh', ['-ec', script, 'sh', ...args]);

export function writeFiles(root: string, files: Files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    if (text === null) rmSync(join(root, path), { recursive: true, force: true });
    else writeFileSync(join(root, path), text);
  }
}

/** A folder that is removed when the test ends. */
export function scratch() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'jidoka-test-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

/** A bare repository, and a person's clone of it. */
export class Repository {
  readonly origin: string;
  readonly clone: string;

  constructor(
    dir: string,
    files: Files = {},
    readonly base = 'main',
  ) {
    this.origin = join(dir, 'origin.git');
    this.clone = join(dir, 'clone');
    mkdirSync(dir, { recursive: true });
    shell(
      dir,
      `git init --template= --bare -b "$1" origin.git
       git init --template= -b "$1" clone
       git -C origin.git config receive.autogc false
       git -C clone config maintenance.auto false
       git -C clone remote add origin "$2"`,
      base,
      this.origin,
    );
    this.commit({ 'README.md': 'A sample.\n', 'src/shared.txt': 'one\n', ...files });
  }

  /** Commits to the base as a person would. */
  push(files: Files, message?: string) {
    if (git(this.origin, 'branch', '--list', this.base)) git(this.clone, 'pull', '-q', 'origin', this.base);
    return this.commit(files, message);
  }

  private commit(files: Files, message = 'Change files') {
    writeFiles(this.clone, files);
    // LFS prints its progress when an upload is slow.
    const script = 'git add -A; git commit -qm "$1"; git push -q origin "$2" >&2; git rev-parse HEAD';
    return shell(this.clone, script, message, this.base);
  }

  tip = () => git(this.origin, 'rev-parse', this.base);
  commits = () => Number(git(this.origin, 'rev-list', '--count', this.base));
  landed = (path: string) => git(this.origin, 'show', `${this.base}:${path}`);
  files = () => git(this.origin, 'ls-tree', '-r', '-z', '--name-only', this.base).split('\0').filter(Boolean);
  refs = () => git(this.origin, 'for-each-ref', '--format=%(refname)').split('\n');
}
