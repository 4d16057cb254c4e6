// The `.env` that Jidoka reads is often the application's own, and `releaseEnv` may name the application. To hide a word
// such as `storefront` everywhere would break the paths and commands in contracts, claims and failures.
import { LRUCache } from 'lru-cache';
import type { Mirror } from '../../domain/ports/git.ts';
import type { Mask } from '../../domain/ports/host.ts';

const KEPT_FOR = 3_600_000;

const inRepository = new WeakMap<Mask, LRUCache<Mirror, Mask>>();

/** What the base says in a file or a path is no secret. While the repository cannot be read, everything stays hidden. */
export async function maskIn(mirror: Mirror, mask: Mask): Promise<Mask> {
  if (mask.words.length === 0) return mask;
  const known =
    inRepository.get(mask) ??
    new LRUCache({ max: 1000, ttl: KEPT_FOR, fetchMethod: async (of) => mask.except(await wordsIn(of, mask.words)) });
  inRepository.set(mask, known);
  return known.forceFetch(mirror).catch(() => mask);
}

async function wordsIn(mirror: Mirror, words: string[]): Promise<string[]> {
  const { tip } = await mirror.fetchBase();
  const [files, written] = await Promise.all([mirror.listFiles(tip), mirror.wordsAt(tip, words)]);
  return words.filter((word) => written.includes(word) || files.some(({ path }) => path.includes(word)));
}

/** A reply or a fact is masked by its sender too, but a terminal may lack the variables that the factory was started with. */
export function maskedTexts<Said extends { text: string }>(all: Said[], mask: Mask): Said[] {
  const maskTyped = mask.except(mask.words);
  return all.map((said) => ({ ...said, text: maskTyped(said.text) }));
}
