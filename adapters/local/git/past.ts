// A mirror that ends at one commit, for a trial. Checkouts read all of their mirror's objects, named or not, so it is a
// repository of its own, and git's transport puts into it only what that commit reaches.
import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Mirror } from '../../../domain/ports/git.ts';
import { throughLauncher } from './execute.ts';
import { type MirrorOptions, mirrorsIn } from './mirror.ts';
import { FETCH, gitIn, linesOf, type Run } from './run.ts';
import { Store, TAGS } from './store.ts';

const START = 'refs/fetched/start';

/** A submodule has later commits too, so it gets the one that is pinned, and no branch or tag. */
class PinnedStore extends Store {
  override ensure(commit: string): Promise<boolean> {
    return super.ensure(commit, commit);
  }

  override async ensureTags(): Promise<void> {}
}

interface PastOrder {
  dir: string;
  /** The mirror that it is copied from. */
  present: Mirror;
  /** Gives its last commit, which `present` has. It is not asked again once the copy is whole. */
  start(): Promise<string>;
}

/** Its base never moves, and it pushes nothing. It asks the remote only for submodules and the contents of LFS files. */
export async function pastMirror(
  { dir, present, start }: PastOrder,
  options: MirrorOptions,
  env: Surroundings['env'],
): Promise<Mirror> {
  const mirror = mirrorsIn(dir, env, PinnedStore)(options);
  const git = gitIn(env, throughLauncher);
  const runIn =
    ({ gitDir }: Mirror): Run =>
    (args, call) =>
      git(args, { cwd: gitDir, env: { GIT_DIR: gitDir }, ...call });
  const take = (refspecs: string[]): Promise<unknown> =>
    runIn(mirror)([...FETCH, '--update-shallow', '--stdin', '--', present.gitDir], {
      input: `${refspecs.join('\n')}\n`,
    });

  async function copy(commit: string): Promise<string> {
    // Builds take their version from the tags.
    const tags = linesOf(await runIn(present)(['for-each-ref', '--format=%(refname)', `--merged=${commit}`, TAGS]));
    if (tags.length > 0) await take(tags.map((tag) => `+${tag}:${tag}`));
    await take([`+${commit}:${START}`]);
    return commit;
  }

  const { branch } = await present.fetchBase();
  const tip = (await mirror.commitNamed(START)) ?? (await copy(await start()));
  const refuse = (): Promise<never> => Promise.reject(new PermanentError('A trial pushes nothing.'));
  // In place, since its checkouts ask it for the base.
  return Object.assign(mirror, {
    fetchBase: async () => ({ branch, tip }),
    async ensureCommit(commit) {
      if (!(await mirror.commitNamed(commit))) await take([`+${commit}:refs/fetched/taken`]);
    },
    fetchRef: async () => null,
    listRefs: async () => new Map(),
    landings: async () => [],
    repair: async () => null,
    ensureBase: refuse,
    push: refuse,
    deleteRefs: refuse,
  } satisfies Partial<Mirror>);
}
