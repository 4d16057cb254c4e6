import { type Stats, statSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PermanentError } from '../../../domain/faults.ts';
import { LIMITS } from '../../../domain/limits.ts';
import { type CardText, isOpen, parseCard, unreadable } from './card-text.ts';
import { codeOf, letSaveFinish, stampOf } from './shared-file.ts';

/** Room for the longest card and the longest report. A larger file is not opened. */
export const LARGEST_FILE = 16 * LIMITS.cardText;
/** Some file systems keep times this coarsely, so a younger file can change and keep its stamp. */
const CLOCK_TICK_MS = 2000;
/** Ended cards pile up for years and seldom change, so a poll looks at no more of them than this. */
const ENDED_PER_POLL = 1000;

/** Each card's path by its key. */
export type Paths = ReadonlyMap<string, string>;

export interface CardFile {
  path: string;
  text: CardText;
}

/** The cards in a folder. A file is read again only when it has changed. */
export class CardFolder {
  readonly #known = new Map<string, { stamp: string; text: CardText }>();
  #listed: { names: string[]; paths: Paths } = { names: [], paths: new Map() };
  /** The paths of the ended cards that polls have yet to look at in this round. */
  #round: string[] = [];

  constructor(readonly dir: string) {}

  async paths(): Promise<Paths> {
    const names = await this.#names();
    const before = this.#listed.names;
    if (names.length === before.length && names.every((name, at) => name === before[at])) return this.#listed.paths;

    // Hidden files are editors' locks and our own drafts.
    const cards = names.filter((name) => /^[^.].*\.md$/is.test(name)).sort();
    const paths = new Map(cards.map((name) => [name.slice(0, -'.md'.length), join(this.dir, name)]));
    const present = new Set(paths.values());
    for (const path of this.#known.keys()) if (!present.has(path)) this.#known.delete(path);
    this.#listed = { names, paths };
    return paths;
  }

  /** What a poll looks at: every file that is not known to have ended, and the next of those that are. */
  dueAmong(paths: Paths): Paths {
    const isEnded = (path: string): boolean => {
      const known = this.#known.get(path);
      return known !== undefined && !isOpen(known.text);
    };
    if (this.#round.length === 0) this.#round = [...paths.values()].filter(isEnded);
    const next = new Set(this.#round.splice(0, ENDED_PER_POLL));
    const due = new Map<string, string>();
    for (const [key, path] of paths) if (next.has(path) || !isEnded(path)) due.set(key, path);
    return due;
  }

  /** It lists the folder only when the file is not where the last listing had it. */
  async find(key: string): Promise<CardFile | null> {
    const among = async (paths: Paths): Promise<CardFile | null> => {
      const path = paths.get(key);
      const text = path && (await this.text(path));
      return text ? { path, text } : null;
    };
    return (await among(this.#listed.paths)) ?? among(await this.paths());
  }

  /** What lies in the folder and is no card. Hidden files and editors' backups are left out. */
  async passedOver(): Promise<string[]> {
    const [names, cards] = await Promise.all([this.#names(), this.paths()]);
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
      if (code === 'ENOENT' || code === 'ENOTDIR' || code === 'ELOOP') return null;
      if (code === 'EACCES') return unreadable('Jidoka may not read the file. Give its user read and write access.');
      throw error;
    }
  }

  #names(): Promise<string[]> {
    return readdir(this.dir).catch((error) => {
      if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') throw error;
      throw new PermanentError(
        `There is no folder of cards at ${this.dir}. Put it back, or correct tracker.dir. An empty one in its place drops every open card.`,
      );
    });
  }

  async #read(path: string, stats: Stats): Promise<CardText> {
    this.#known.delete(path);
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
