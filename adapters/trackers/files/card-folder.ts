import { type Stats, statSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PermanentError } from '../../../domain/faults.ts';
import { LIMITS } from '../../../domain/limits.ts';
import { type CardText, parseCard, unreadable } from './card-text.ts';
import { codeOf, letSaveFinish, stampOf } from './shared-file.ts';

/** Room for the longest card and the longest report. A larger file is not opened. */
export const LARGEST_FILE = 16 * LIMITS.cardText;
/** Some file systems keep times this coarsely, so a younger file can change and keep its stamp. */
const CLOCK_TICK_MS = 2000;

/** The cards in a folder. A file is read again only when it has changed. */
export class CardFolder {
  readonly #known = new Map<string, { stamp: string; text: CardText }>();

  constructor(readonly dir: string) {}

  /** Each card's path by its key. */
  async paths(): Promise<Map<string, string>> {
    const cards = await this.#names('');
    const paths = new Map(cards.map((name) => [name.slice(0, -'.md'.length), join(this.dir, name)]));
    const present = new Set(paths.values());
    for (const path of this.#known.keys()) if (!present.has(path)) this.#known.delete(path);
    return paths;
  }

  async pathOf(key: string): Promise<string | undefined> {
    const name = (await this.#names(key)).findLast(({ length }) => length === `${key}.md`.length);
    return name && join(this.dir, name);
  }

  /** What lies in the folder and is no card. Hidden files and editors' backups are left out. */
  async passedOver(): Promise<string[]> {
    const [names, cards] = await Promise.all([readdir(this.dir), this.paths()]);
    const taken = new Set(cards.values());
    return names.filter((name) => !/^\.|~$/.test(name) && !taken.has(join(this.dir, name))).sort();
  }

  /** Null when there is no file at `path`. */
  async text(path: string): Promise<CardText | null> {
    try {
      // Thousands of synchronous looks take less time than handing them to the thread pool.
      const stats = statSync(path);
      if (!stats.isFile()) return null;
      const known = this.#known.get(path);
      return known?.stamp === stampOf(stats) ? known.text : await this.#read(path, stats);
    } catch (error) {
      const code = codeOf(error);
      if (code === 'ENOENT' || code === 'ELOOP') return null;
      if (code === 'EACCES') return unreadable('Jidoka may not read the file. Give its user read and write access.');
      throw error;
    }
  }

  /** Hidden files are editors' locks and our own drafts. */
  async #names(prefix: string): Promise<string[]> {
    const names = await readdir(this.dir).catch((error) => {
      if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') throw error;
      throw new PermanentError(`There is no folder of cards at ${this.dir}. Create it, or correct tracker.dir.`);
    });
    return names.filter((name) => name.startsWith(prefix) && /^[^.].*\.md$/is.test(name)).sort();
  }

  async #read(path: string, stats: Stats): Promise<CardText> {
    if (stats.size > LARGEST_FILE) {
      const [size, limit] = [stats.size, LIMITS.cardText].map((bytes) => Math.ceil(bytes / 1024));
      return unreadable(`the file is ${size} KB, and the limit for a card's text is ${limit} KB. Shorten it.`);
    }
    const settled = Date.now() - stats.mtimeMs > CLOCK_TICK_MS;
    await letSaveFinish(stats);
    const text = parseCard(await readFile(path));
    if (settled) this.#known.set(path, { stamp: stampOf(stats), text });
    return text;
  }
}
