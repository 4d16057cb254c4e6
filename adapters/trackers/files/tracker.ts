import { existsSync } from 'node:fs';
import { access, constants, mkdir, stat } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { linksIn } from '../../../domain/attachments/links.ts';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import { clip, LIMITS, overLimit } from '../../../domain/limits.ts';
import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import type { Blocker, Tracker, TrackerCard } from '../../../domain/ports/tracker.ts';
import { plural } from '../../../domain/text/markdown.ts';
import { hasEnded } from '../../../domain/work-item/stage.ts';
import { failure, ok, warning } from '../../diagnosis.ts';
import { createUnlessTaken } from '../../local/disk/drafts.ts';
import type { FilesOptions } from '../options.ts';
import { type CardFile, CardFolder, LARGEST_FILE, type Paths } from './card-folder.ts';
import { type CardText, fingerprint, isOpen, keysFor, newCardText, stateOf } from './card-text.ts';
import { linkedFile, pathsOf } from './linked-file.ts';
import { rewrite, SAVE_MS } from './shared-file.ts';
import { withEditAnswered, withStatus } from './status-block.ts';

export function createFilesTracker(options: FilesOptions, surroundings: Surroundings): Tracker {
  const folder = new CardFolder(resolve(surroundings.dir, options.dir));

  async function blockerOf(written: string, paths: Paths): Promise<Blocker> {
    const key = paths.has(written) ? written : written.replace(/\.md$/i, '');
    const path = paths.get(key);
    const text = path && (await folder.text(path));
    return { key, state: text ? stateOf(text) : 'unknown' };
  }

  async function cardOf(key: string, path: string, text: CardText, listed?: Paths): Promise<TrackerCard> {
    const paths = listed ?? (text.blockedBy.length > 0 ? await folder.paths() : new Map());
    return {
      key,
      title: text.title || key,
      body: text.body,
      url: pathToFileURL(path).href,
      priority: text.priority,
      blockedBy: await Promise.all(text.blockedBy.map((blocker) => blockerOf(blocker, paths))),
      labels: text.labels,
      trusted: true,
      problem: text.problem && `${path}: ${text.problem}`,
      state: stateOf(text),
    };
  }

  async function cardsWhere(wanted: (text: CardText) => boolean, polling = false): Promise<TrackerCard[]> {
    const paths = await folder.paths();
    const cards: TrackerCard[] = [];
    for (const [key, path] of polling ? folder.dueAmong(paths) : paths) {
      const text = await folder.text(path);
      // A waiting card writes no report, and its reader would approve what they think they have changed.
      // If this write fails, the next poll or report makes it.
      if (polling && text?.blockEdited) await rewrite(path, (bytes) => withEditAnswered(bytes, key)).catch(() => {});
      if (text && wanted(text)) cards.push(await cardOf(key, path, text, paths));
    }
    return cards;
  }

  /** Some editors move a file away while they save it, and a card that is gone is dropped. So it looks twice. */
  async function find(key: string): Promise<CardFile | null> {
    return (await folder.find(key)) ?? setTimeout(SAVE_MS).then(() => folder.find(key));
  }

  return {
    list: () => cardsWhere(isOpen, true),

    async read(key) {
      const found = await find(key);
      return found && cardOf(key, found.path, found.text);
    },

    async ensureCreated(hasCards) {
      if (!existsSync(folder.dir) && !(await hasCards())) await mkdir(folder.dir, { recursive: true });
    },

    async ensureCard(card) {
      const tooLong = overLimit("The card's text", card.title + card.body, LIMITS.cardText);
      if (tooLong) throw new PermanentError(tooLong);
      const isIt = ({ filedAs }: CardText) => filedAs === fingerprint(card.id);
      const [filed] = await cardsWhere(isIt);
      if (filed) return filed;

      for (const key of keysFor(card)) {
        await createUnlessTaken(join(folder.dir, `${key}.md`), newCardText(card));
        const found = await find(key);
        // A card that cannot be read shows no id. Under this key it is far likelier ours than another's.
        if (found && (isIt(found.text) || found.text.problem)) return cardOf(key, found.path, found.text);
      }
      throw new PermanentError(`Every file name for this card is taken in ${folder.dir}. Give it another title.`);
    },

    async ensureReport(update) {
      const found = await find(update.key);
      if (!found || (await stat(found.path)).size > LARGEST_FILE) return;
      // A run that has come back from a backup may not know yet that its card has ended.
      if (!isOpen(found.text) && !hasEnded(update.stage)) return;
      await rewrite(found.path, (bytes) => withStatus(bytes, update));
    },

    download: (link) => linkedFile(link, folder.dir),

    reportedStage: async (key) => (await find(key))?.text.stage ?? null,

    async diagnose(): Promise<Diagnosis[]> {
      const subject = 'cards';
      try {
        const cards = await cardsWhere(isOpen);
        await access(folder.dir, constants.W_OK);
        const fix = 'Edit the file and save it.';
        const links = (await cardsWhere(() => true)).flatMap(({ body }) => linksIn(body));
        const paths = links.flatMap(({ to }) => pathsOf(to, folder.dir));
        const linked = new Set(paths.map((path) => relative(folder.dir, path).split(sep)[0]));
        const others = clip((await folder.passedOver()).filter((name) => !linked.has(name)).join(', '), 300);
        const rename = 'Give each card a name of its own that ends in .md, in the folder itself.';
        return [
          ok(subject, `${folder.dir} holds ${plural(cards.length, 'open card')}.`),
          ...cards.flatMap(({ problem }) => (problem ? warning(subject, problem, fix) : [])),
          ...(others ? [warning(subject, `These are not read: ${others}.`, rename)] : []),
        ];
      } catch (error) {
        const fix = existsSync(folder.dir)
          ? `Make ${folder.dir} a folder that Jidoka's user can read and write.`
          : `Copy the card files to ${folder.dir}. In a new project, \`jidoka add\` makes the folder.`;
        return [failure(subject, messageOf(error), fix)];
      }
    },
  };
}
