import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Child, startChild } from '../../adapters/local/child-process.ts';
import { type Files, GIT_ENV } from '../../testing/clone.ts';
import type { Answer, Asked } from './fake-server.ts';

export type Method = 'squash' | 'merge' | 'rebase';

const BACKEND = fileURLToPath(new URL('git-backend.mjs', import.meta.url));
let backend: Child<{ serve(env: object, input: Buffer): Buffer }> | undefined;

/** The bare repository behind a fake code host. */
export class FakeGit {
  readonly dir: string;
  readonly #ours: boolean;

  /** Without `origin`, it makes a repository with one commit on `main`. */
  constructor(origin?: string) {
    this.#ours = !origin;
    this.dir = origin ?? mkdtempSync(join(tmpdir(), 'jidoka-origin-'));
    if (origin) return;
    this.run('init', '--quiet', '--bare', '--template=', '-b', 'main');
    this.commit('main', { 'README.md': 'A sample.\n' });
  }

  remove(): void {
    if (this.#ours) rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  run(...args: string[]): string {
    return execFileSync('git', args, { cwd: this.dir, env: GIT_ENV, encoding: 'utf8', stdio: 'pipe' }).trim();
  }

  /** Read from the ref's file, since every poll asks. Nothing here packs refs. */
  tip(branch: string): string | null {
    const file = join(this.dir, 'refs/heads', branch);
    return existsSync(file) ? readFileSync(file, 'utf8').trim() : null;
  }

  /** Commits on the branch, or starts it from the branch `from`. */
  commit(branch: string, files: Files, from = branch): string {
    const parent = this.tip(branch) ?? this.tip(from);
    const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`;
    const input = [
      `commit refs/heads/${branch}\ncommitter Tester <tester@example.com> now\n${data('Change some files')}`,
      parent ? `from ${parent}\n` : '',
      ...Object.entries(files).map(([path, text]) => `M 644 inline ${path}\n${data(text)}`),
    ].join('');
    execFileSync('git', ['fast-import', '--quiet', '--date-format=now'], { cwd: this.dir, env: GIT_ENV, input });
    return this.tip(branch) ?? '';
  }

  holds(head: string, branch: string): boolean {
    return this.#try('merge-base', '--is-ancestor', branch, head) !== null;
  }

  /** The tree that merging would give, or null on a conflict. */
  mergedTree(branch: string, head: string): string | null {
    return this.#try('merge-tree', '--write-tree', branch, head);
  }

  /** The commit that merging would put on the branch. */
  merged(branch: string, head: string, method: Method, message: string): string {
    const tree = this.mergedTree(branch, head) ?? '';
    const parents = ['-p', branch, ...(method === 'merge' ? ['-p', head] : [])];
    const text = method === 'rebase' ? this.run('show', '--no-patch', '--format=%B', head) : message;
    return this.run('commit-tree', tree, ...parents, '-m', text);
  }

  move(branch: string, commit: string): string {
    this.run('update-ref', `refs/heads/${branch}`, commit);
    return commit;
  }

  /** The hunks of each file that `head` changes. */
  patches(branch: string, head: string): Map<string, string> {
    const files = this.run('diff', '--no-renames', `${branch}...${head}`).split(/^diff --git /m);
    return new Map(files.slice(1).map((file) => [/ b\/(.*)/.exec(file)?.[1] ?? '', file.slice(file.indexOf('@@'))]));
  }

  /** Whether the diff shows this line of the new file. */
  shows(branch: string, head: string, file: string, line: number): boolean {
    const hunks = (this.patches(branch, head).get(file) ?? '').matchAll(/^@@ \S+ \+(\d+),?(\d+)?/gm);
    return [...hunks].some(([, start, count = 1]) => line >= Number(start) && line < Number(start) + Number(count));
  }

  /** Git's own HTTP protocol. `route` is what follows the repository in the path. */
  async serve({ method, query, headers, raw }: Asked, route: string): Promise<Answer> {
    const env = {
      ...GIT_ENV,
      GIT_PROJECT_ROOT: this.dir,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: String(headers['git-protocol'] ?? ''),
      HTTP_CONTENT_ENCODING: headers['content-encoding'],
      CONTENT_TYPE: headers['content-type'],
      PATH_INFO: route,
      QUERY_STRING: String(new URLSearchParams(query)),
      REMOTE_USER: 'somebody',
      REQUEST_METHOD: method,
    };
    if (!backend?.alive()) backend = startChild('The git server', BACKEND, { cwd: '/', env: {} });
    const output = await backend.call.serve(env, raw);
    const gap = output.indexOf('\r\n\r\n');
    const field = (name: string) => new RegExp(`^${name}: (.*)`, 'm').exec(output.toString('utf8', 0, gap))?.[1];
    return {
      status: Number.parseInt(field('Status') ?? '200', 10),
      headers: { 'content-type': field('Content-Type') ?? 'text/plain' },
      body: output.subarray(gap + 4),
    };
  }

  #try(...args: string[]): string | null {
    const { status, stdout } = spawnSync('git', args, { cwd: this.dir, env: GIT_ENV, encoding: 'utf8' });
    return status === 0 ? stdout.trim() : null;
  }
}

/** The password of a Basic header, as git sends it. */
export function passwordIn({ headers }: Asked): string {
  const login = Buffer.from(headers.authorization?.replace(/^Basic /, '') ?? '', 'base64').toString();
  return login.slice(login.indexOf(':') + 1);
}
