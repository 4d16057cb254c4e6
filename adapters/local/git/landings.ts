// Reads which cards a branch has landed: from its commits' trailers, and from receipts where a merge kept none.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import PQueue from 'p-queue';
import type { Landing } from '../../../domain/card/identity.ts';
import { fingerprintOf, landingIn } from '../../../domain/card/landings.ts';
import type { Remote } from '../../../domain/ports/code-host.ts';
import { receiptsIn } from '../receipts/envelope.ts';
import { isAncestor } from '../receipts/repository.ts';
import { type Git, linesOf, type Run } from './run.ts';

type Found = Omit<Landing, 'reverted'>;

interface Commit {
  id: string;
  at: number;
  landing: Found | null;
  /** The hashes, perhaps short, of the commits that it undoes. */
  reverts: string[];
}

const REVERTS = /^This reverts commit ([0-9a-f]{7,64})/gm;

/** The commits in `range` that land or revert something, the newest first. `gone` ones lie on its left side. */
async function commitsIn(run: Run, range: string): Promise<(Commit & { gone: boolean })[]> {
  const only = ['--grep=^Jidoka-Card: ', '--grep=^This reverts commit '];
  const format = ['--no-commit-header', '--format=%m%H %ct%x00%B%x00'];
  const { stdout } = await run(['rev-list', '--left-right', '--date-order', ...only, ...format, range, '--']);
  return [...stdout.matchAll(/([<>])(\w+) (\d*)\0([^\0]*)\0/g)].map(([, side, id = '', at, message = '']) => ({
    id,
    at: Number(at) * 1000,
    gone: side === '<',
    landing: landingIn(id, message),
    reverts: [...message.matchAll(REVERTS)].map(([, hash = '']) => hash),
  }));
}

/** A revert that was reverted in turn does not count. */
function isReverted(commit: string, reverts: Commit[]): boolean {
  const by = reverts.filter((revert) => revert.reverts.some((hash) => commit.startsWith(hash)));
  const rest = reverts.filter((revert) => !by.includes(revert));
  return by.some(({ id }) => !isReverted(id, rest));
}

/** One repository's landings. It walks the whole history once, and then only what has changed. */
export class Landings {
  private readonly reading = new PQueue({ concurrency: 1 });
  private last: { tip: string; commits: Commit[] } | null = null;
  /** By the note's blob. */
  private readonly notes = new Map<string, (Found & { at: number })[]>();

  constructor(private readonly run: Run) {}

  /** The newest first. The receipts in `notes` are looked through for the card `key` alone. */
  on(tip: string, receipts: { notes: string; key: string } | null): Promise<Landing[]> {
    return this.reading.add(async () => {
      const commits = await this.commitsOf(tip);
      const found = commits.flatMap(({ landing, at }) => (landing ? { ...landing, at } : []));
      const marked = new Set(found.map(({ commit }) => commit));
      for (const landing of receipts ? await this.receipts(receipts.notes, marked) : []) {
        if (landing.key !== receipts?.key || found.some(({ runId }) => runId === landing.runId)) continue;
        if (!(await isAncestor(this.run, landing.commit, tip))) continue;
        const older = found.findIndex(({ at }) => at < landing.at);
        found.splice(older < 0 ? found.length : older, 0, landing);
      }
      const reverts = commits.filter((commit) => commit.reverts.length > 0);
      return found.map(({ at: _, ...landing }) => ({ ...landing, reverted: isReverted(landing.commit, reverts) }));
    });
  }

  private async commitsOf(tip: string): Promise<Commit[]> {
    const { last } = this;
    if (last?.tip === tip) return last.commits;
    const changed = await commitsIn(this.run, last ? `${last.tip}...${tip}` : tip);
    const gone = new Set(changed.flatMap(({ id, gone }) => (gone ? id : [])));
    this.last = { tip, commits: [...changed, ...(last?.commits ?? [])].filter(({ id }) => !gone.has(id)) };
    return this.last.commits;
  }

  private async receipts(notes: string, marked: Set<string>): Promise<(Found & { at: number })[]> {
    const listed = linesOf(await this.run(['ls-tree', '-r', '--format=%(objectname) %(path)', notes]));
    const blobs = listed.flatMap((line) => {
      const [blob = '', path = ''] = line.split(' ');
      return marked.has(path.replaceAll('/', '')) ? [] : blob;
    });
    const unread = [...new Set(blobs)].filter((blob) => !this.notes.has(blob));
    if (unread.length > 0) {
      const { stdout } = await this.run(['cat-file', '--batch'], { input: `${unread.join('\n')}\n` });
      const [, ...parts] = stdout.split(/^(\w+) blob \d+\n/m);
      for (let at = 0; at < parts.length; at += 2) this.notes.set(parts[at] ?? '', foundIn(parts[at + 1] ?? ''));
    }
    return blobs.flatMap((blob) => this.notes.get(blob) ?? []);
  }
}

function foundIn(note: string): (Found & { at: number })[] {
  return receiptsIn(note).map(({ statement: { predicate } }) => {
    const { project, key, run, ...source } = predicate.card;
    const { commit, at } = predicate.landing;
    return {
      ...fingerprintOf({ ...source, body: '' }),
      text: null,
      project,
      key,
      runId: run,
      commit,
      at: Date.parse(at),
    };
  });
}

/** Whether the branch has the commit, and has not reverted it. It needs no mirror, and fetches commits alone where it can. */
export async function standsOn(git: Git, remote: Remote, branch: string, commit: string): Promise<boolean> {
  const cwd = await mkdtemp(join(tmpdir(), 'jidoka-history-'));
  try {
    const little = ['--bare', '--shared', '--single-branch', '--no-tags', '--filter=tree:0', '--template='];
    await git(['clone', '--quiet', ...little, `--branch=${branch}`, '--', remote.url, '.'], { cwd, remote });
    const run: Run = (args, call) => git(args, { cwd, ...call, env: { GIT_DIR: cwd } });
    // Naming a commit that is not here would fetch it.
    if (!linesOf(await run(['rev-list', 'HEAD', '--'])).includes(commit)) return false;
    return !isReverted(commit, await commitsIn(run, `${commit}..HEAD`));
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
