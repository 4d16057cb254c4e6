// Finding out whether a fault came from a damaged mirror, and rebuilding that.
import { messageOf } from '../../../domain/faults.ts';
import { firstLine } from '../../../domain/text/markdown.ts';
import type { Store } from './store.ts';

/** Git blames the remote for much that is wrong here, so any fault that names either is looked into. */
const OF_GIT = /\bgit\b|repository/i;
/** Old histories have commits and trees in forms that `fsck` dislikes. They read well, and a new clone has them too. */
const HARMLESS = /^(error in |warning|notice|…|$)/;
const ANY_CODE = Array.from({ length: 255 }, (_, code) => code + 1);
/** A check reads every object. One that took longer than this is not repeated for `REST` times as long. */
const SLOW = 5000;
const REST = 20;

/** What is wrong with the repository, or null when it is whole. */
async function damageIn({ git, gitDir }: Store): Promise<string | null> {
  const call = { cwd: '/', env: { GIT_DIR: gitDir }, accept: ANY_CODE };
  const { code, stdout, stderr } = await git(['fsck', '--full', '--no-dangling', '--no-progress'], call);
  if (code === 0) return null;
  return `${stderr}\n${stdout}`.split('\n').find((line) => !HARMLESS.test(line)) ?? null;
}

export class Repairs {
  /** Steps that fail together share one. */
  private readonly running = new Map<Store, Promise<string | null>>();
  private readonly restsUntil = new Map<Store, number>();

  /** Says what was done, or gives null where the store is not to blame. `refs` are those that a new one fetches. */
  async after(fault: unknown, store: Store, refs: () => Promise<string[]>): Promise<string | null> {
    if (!OF_GIT.test(messageOf(fault)) || Date.now() < (this.restsUntil.get(store) ?? 0)) return null;
    const repair = this.running.get(store) ?? this.repair(store, refs).finally(() => this.running.delete(store));
    this.running.set(store, repair);
    return repair;
  }

  private async repair(store: Store, refs: () => Promise<string[]>): Promise<string | null> {
    // One that was never made is not damaged.
    await store.ready().catch(() => {});
    const began = Date.now();
    const damage = await damageIn(store).catch(() => null);
    if (!damage) {
      const took = Date.now() - began;
      if (took > SLOW) this.restsUntil.set(store, Date.now() + REST * took);
      // A file that is gone and that no ref leads to is fetched again when it is next asked for.
      store.forget();
      return null;
    }
    try {
      await store.rebuild(await refs());
      return `The mirror ${store.gitDir} was damaged, and has been rebuilt.`;
    } catch (error) {
      return `The mirror ${store.gitDir} is damaged (${firstLine(damage)}), and is not rebuilt yet: ${messageOf(error)}`;
    }
  }
}
