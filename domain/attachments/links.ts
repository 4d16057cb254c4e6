// What a card's text or a reply points to. A Markdown parser takes minutes over some texts, and misses forms that people type.

import { hashOf } from '../hash.ts';
import { withoutCodeBlocks } from '../text/code-blocks.ts';

export interface Link {
  /** A URL, a path, or `attachment:ID`. */
  to: string;
  /** It is surely meant as an attachment, as a picture is. */
  embedded?: boolean;
}

const STORED = /attachment:[0-9a-f]{32}/g;
const CODE_SPAN = /`[^`\n]*`/g;
/** Whichever group matches is the address. */
const FORMS = [
  // Inline, also with spaces. Then Obsidian's form, a reference's definition, HTML and a bare address.
  /!?\[[^[\]\n]*\]\(((?:[^()\n]|\([^()\n]*\))+)\)/,
  /!\[\[([^[\]|\n]+)(?:\|[^[\]\n]*)?\]\]/,
  /^ {0,3}\[[^[\]^\n]+\]: *(\S+) *(?:".*")? *$/,
  /<img\s[^<>]*?\bsrc\s*=\s*(?:"([^"<]+)"|'([^'<]+)'|([^\s<>]+))/,
  /(https?:\/\/[^\s<>()"]*[\w/])/,
];
const LINK = new RegExp(FORMS.map(({ source }) => source).join('|'), 'gim');

export const storedIdIn = ({ to }: Link): string | undefined => /^attachment:([0-9a-f]{32})$/.exec(to)?.[1];

/** The id under which its file is stored, or would be once it is downloaded. */
export const idOf = (link: Link): string | undefined =>
  storedIdIn(link) ?? (/^https?:/i.test(link.to) ? hashOf(link.to, 32) : undefined);

/** Each once. What stands in code is no link, but a stored attachment is, since a follow-up quotes its card. */
export function linksIn(text: string): Link[] {
  const stored = (text.match(STORED) ?? []).map((to) => ({ to, embedded: true }));
  const written = [...withoutCodeBlocks(text).replace(CODE_SPAN, ' ').matchAll(LINK)].map(([whole, ...groups]) => ({
    to: addressIn(groups.join('').trim()),
    embedded: /^[!<]/.test(whole),
  }));
  return [...new Map([...written, ...stored].map((link) => [link.to, link])).values()];
}

/** Without its angle brackets and its title. */
const addressIn = (target: string): string => /^<([^>]*)>/.exec(target)?.[1] ?? target.replace(/ "[^"]*"$/, '').trim();
