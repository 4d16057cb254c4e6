import type { FileChange } from '../../../domain/card/work.ts';
import type { Blob, Commit, Mirror } from '../../../domain/ports/git.ts';
import { commitNamed, fields, GITLINK, linesOf } from './run.ts';
import type { Store } from './store.ts';

const STATUSES: Record<string, FileChange['status']> = { A: 'added', D: 'deleted' };
/** More might not fit on a command line. */
const MOST_PATHS = 200;
export const PATCH = ['-r', '--patch', '--find-renames', '--no-ext-diff', '--no-textconv'];
const WHOLE_DIFF = ['-r', '-z', '--no-renames', '--ignore-submodules=none'];

/** Questions about commits that are in the store. */
export function historyOf(store: Store) {
  const readBlob = async (id: string): Promise<string> => (await store.run(['cat-file', 'blob', id])).stdout;

  return {
    readBlob,

    async readFile(commit, path) {
      const file = await store.fileAt(commit, path);
      return file && file.mode !== GITLINK ? (await store.recall(['cat-file', 'blob', file.id])).stdout : null;
    },

    treeOf: (commit) => store.treeOf(commit),

    listFiles: (commit) => store.listFiles(commit),
    filesByPath: (commit) => store.filesByPath(commit),

    async changesSince(tip, time) {
      const format = '--format=%x01%H %ct %(trailers:key=Jidoka-Run,valueonly,separator=%x20)';
      const since = `--since=${new Date(time).toISOString()}`;
      const { stdout } = await store.recall([
        'log',
        '--first-parent',
        '-m',
        '--name-only',
        '--no-renames',
        '-z',
        since,
        format,
        tip,
        '--',
      ]);
      return stdout
        .split('\x01')
        .slice(1)
        .map((entry) => {
          const [head = '', ...paths] = entry.split('\0');
          const [commit = '', seconds, runId] = head.split(' ');
          return {
            commit,
            at: Number(seconds) * 1000,
            runId: runId || null,
            paths: paths.map((path) => path.replace(/^\n/, '')).filter(Boolean),
          };
        });
    },

    async changes(from, to) {
      const listed = fields((await store.recall(['diff-tree', ...WHOLE_DIFF, '--raw', '--numstat', from, to])).stdout);
      // Each file has two fields in the first listing, and one in the second.
      const count = listed.length / 3;
      return listed.slice(2 * count).map((numbers, n) => {
        const [added, removed] = numbers.split('\t');
        return {
          path: listed[2 * n + 1] ?? '',
          status: STATUSES[listed[2 * n]?.at(-1) ?? ''] ?? 'modified',
          lines: added === '-' ? null : { added: Number(added), removed: Number(removed) },
        };
      });
    },

    async diff(from, to, limit, paths: string[] = []) {
      const { stdout, whole } = await store.recall(['diff-tree', ...PATCH, from, to, '--', ...paths], { limit });
      return { text: stdout, whole };
    },

    async newBlobs(from, to) {
      const rawOnly = ['--raw', '--no-abbrev', '--format='];
      const log = ['log', ...WHOLE_DIFF, ...rawOnly, '-m', '--diff-filter=d', `${from}..${to}`, '--'];
      const entries = (await store.run(log)).stdout.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g);
      const unique = new Map([...entries].map(([, mode, id = '', path = '']) => [`${id} ${path}`, { mode, id, path }]));
      const files = [...unique.values()].filter(({ mode }) => mode !== GITLINK);
      const input = files.map(({ id }) => `${id}\n`).join('');
      const sizes = (await store.run(['cat-file', '--batch-check=%(objectsize)'], { input })).stdout.split('\n');
      return files.map(({ id, path }, n): Blob => ({ id, path, size: Number(sizes[n]) }));
    },

    async conflictMarkers(commit, paths: string[] = []) {
      const only = paths.length > MOST_PATHS ? [] : paths;
      const args = ['grep', '-z', '-c', '-I', '-E', '^(<{7}|>{7})( |\r?$)', commit, '--', ...only];
      const { stdout } = await store.recall(args, { accept: [1] });
      const counts = [...stdout.matchAll(/\w+:([^\0]+)\0(\d+)\n/g)];
      return new Map(counts.map(([, path = '', count]) => [path, Number(count)]));
    },

    async messagesOf(from, tip, most) {
      const args = ['log', '-z', '--topo-order', '--format=%B', `--max-count=${most}`, `${from}..${tip}`, '--'];
      return fields((await store.recall(args)).stdout);
    },

    async wordsAt(commit, words) {
      if (words.length === 0) return [];
      const args = ['grep', '-h', '-o', '-w', '-I', '-F', '-f', '-', commit, '--'];
      return [...new Set(linesOf(await store.run(args, { input: `${words.join('\n')}\n`, accept: [1] })))];
    },

    async isAncestor(ancestor, commit) {
      return (
        ancestor === commit ||
        (await store.recall(['merge-base', '--is-ancestor', ancestor, commit], { accept: [1] })).code === 0
      );
    },

    mergeBase: async (one, other) =>
      linesOf(await store.recall(['merge-base', one, other], { accept: [1] }))[0] ?? null,

    commitNamed: (prefix) => commitNamed((...call) => store.run(...call), prefix),

    async firstParents(tip, most) {
      const args = ['rev-list', '--first-parent', '--reverse', `--max-count=${most}`, tip, '--'];
      return linesOf(await store.recall(args));
    },

    async findCommit(since, tip, line) {
      if (since === tip) return null;
      const args = ['rev-list', '--fixed-strings', `--grep=${line}`, '-1', `${since}..${tip}`, '--'];
      return (await store.run(args)).stdout.trim() || null;
    },
  } satisfies Partial<Mirror>;
}

const MOST_COMMITS = 500;

/** Git drops punctuation from the ends of a name, and brackets from within it. */
const letters = (text: string): string => text.replace(/[^\p{L}\p{N}]/gu, '');

export async function commitsBeyond(
  store: Store,
  tip: string,
  known: string[],
  factory: Commit['author'],
): Promise<Commit[]> {
  if (known.includes(tip)) return [];
  const isFactory = ({ name, email }: Commit['author']): boolean =>
    letters(name + email) === letters(factory.name + factory.email);
  const format = ['--no-commit-header', '--format=%H%x00%an%x00%ae%x00%cn%x00%ce'];
  const range = ['--ignore-missing', tip, '--not', ...known, '--'];
  const listed = await store.run(['rev-list', '--topo-order', `--max-count=${MOST_COMMITS}`, ...format, ...range]);
  return linesOf(listed).map((line) => {
    const [id = '', ...people] = line.split('\0');
    const personAt = (at: number): Commit['author'] => ({ name: people[at] ?? '', email: people[at + 1] ?? '' });
    const [author, committer] = [personAt(0), personAt(2)];
    // GitHub is the committer of what it signs for an App.
    const byFactory = isFactory(committer) || (isFactory(author) && committer.name.startsWith('GitHub'));
    return { id, author: isFactory(author) ? committer : author, byFactory };
  });
}
