// Writing a pull request's title and description, which people edit too.
import { hashOf } from '../../domain/hash.ts';
import { paragraphs } from '../../domain/text/markdown.ts';
import { attempt } from '../attempts.ts';
import { markField } from '../trackers/comments.ts';

export interface PullText {
  title: string;
  body: string;
}

/** What the factory wants it to say. A part that is left out stays as it is. */
export interface Wanted {
  title?: string;
  /** The repository's template, filled in. */
  template?: string;
  /** The address of its card in the tracker. */
  cardUrl?: string | null;
  /** The factory's own part, given how many characters the other parts take. */
  body(taken: number): string;
}

/** The first line holds the hashes of the title and the template as the factory wrote them, and the card's address. */
const OWN_PART = /<!-- jidoka:begin:(\w*):(\w*):(\S*) -->(?:(?!<!-- jidoka:begin:).)*?<!-- jidoka:end -->/s;

const hash = (text: string): string => hashOf(text.trim(), 8);

function partsOf(description: string) {
  const body = description.replace(/\r\n?/g, '\n');
  const match = OWN_PART.exec(body);
  const [own = '', titleHash = '', templateHash = hash(''), card = ''] = match ?? [];
  const start = match?.index ?? body.length;
  return {
    before: body.slice(0, start).trim(),
    after: body.slice(start + own.length).trim(),
    titleHash,
    templateHash,
    card,
  };
}

export const cardUrlIn = (description: string): string | null =>
  attempt(() => decodeURIComponent(partsOf(description).card)) || null;

/**
 * Replaces the factory's own part. The title and the template are replaced only until a person has changed them, and
 * what a person adds before or after stays. `current` is null for a new pull request.
 */
export function rewritten(current: PullText | null, wanted: Wanted, draftPrefix: string): PullText {
  const was = partsOf(current?.body ?? '');
  const { title = '' } = current ?? {};
  const prefix = title.startsWith(draftPrefix) ? draftPrefix : '';
  const newTitle = !current || hash(title.slice(prefix.length)) === was.titleHash ? wanted.title : undefined;
  const newTemplate = hash(was.before) === was.templateHash ? wanted.template?.replace(/\r\n?/g, '\n') : undefined;
  const before = newTemplate?.trim() ?? was.before;
  const fields = [
    newTitle === undefined ? was.titleHash : hash(newTitle),
    newTemplate === undefined ? was.templateHash : hash(newTemplate),
    wanted.cardUrl ? markField(wanted.cardUrl) : was.card,
  ];
  const own = wanted.body(before.length + was.after.length);
  return {
    title: newTitle === undefined ? title : prefix + newTitle,
    body: paragraphs(before, `<!-- jidoka:begin:${fields.join(':')} -->`, own, '<!-- jidoka:end -->', was.after),
  };
}
