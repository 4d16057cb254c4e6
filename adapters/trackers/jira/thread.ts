import * as z from 'zod';
import { type Comment, fitMarkdown, type Mark, withMark } from '../marks.ts';
import { type AdfDocument, AdfNode, LONGEST_DOCUMENT, lengthOf, plainText } from './adf.ts';
import { byOffset, parsed, Time } from './client.ts';
import { markdownOf } from './from-adf.ts';
import { type Person, type Site, Someone } from './site.ts';
import { adfOf, documentOf } from './to-adf.ts';

// A document cannot hide text, so each comment of the factory's starts with a small line that says what it is.
const MARK_LINE = /^Jidoka ([a-z]+) (.+)$/;

const Page = z.object({
  total: z.number(),
  comments: z.array(z.object({ id: z.string(), author: Someone, updateAuthor: Someone, created: Time, body: AdfNode })),
});

export interface JiraComment extends Comment {
  created: number;
  /** Its author, and whoever last edited it. */
  writers: (Person | null)[];
  document: AdfNode;
}

/** An issue's comments, oldest first. */
export async function threadOf(site: Site, issueIdOrKey: string): Promise<JiraComment[]> {
  const { me } = await site.access();
  const comments = await byOffset(async (startAt) => {
    const request = { issueIdOrKey, startAt, maxResults: 100, orderBy: 'created' };
    const { comments: items, total } = await parsed(Page, site.client.issueComments.getComments(request));
    return { items, total };
  });
  return comments.map(({ id, author, updateAuthor, created, body: document }) => ({
    id,
    author: author?.displayName ?? 'someone',
    body: bodyOf(withoutMentionOf(me, document)),
    ownAccount: author?.accountId === me.accountId,
    bot: author !== null && site.isBot(author),
    created,
    writers: [author, updateAuthor ?? author],
    document,
  }));
}

/** Jira's Reply button starts a comment with a mention of the one who is answered, which would hide a command. */
function withoutMentionOf({ accountId }: Person, document: AdfNode): AdfNode {
  const [first, ...rest] = document.content ?? [];
  const [mention, ...words] = first?.type === 'paragraph' ? (first.content ?? []) : [];
  if (mention?.type !== 'mention' || mention.attrs?.id !== accountId) return document;
  return documentOf([{ type: 'paragraph', content: words }, ...rest]);
}

/** The comment as the other hosted trackers have it: Markdown, with the mark in front. */
export function bodyOf({ content = [] }: AdfNode): string {
  const [first, ...rest] = content;
  const [, kind, id] = (first && MARK_LINE.exec(plainText(first))) ?? [];
  if (kind && id) return withMark({ kind, id }, markdownOf(documentOf(rest)));
  // A command that is copied from an ask keeps its code formatting in Jira's editor.
  return markdownOf(documentOf(content)).replace(/^\s*`(\/jidoka[^`]*)`/i, '$1');
}

/** An inert comment within Jira's limit. */
export function commentOf(mark: Mark, markdown: string, key: string): AdfDocument {
  const small = [{ type: 'subsup', attrs: { type: 'sub' } }];
  const line = { type: 'paragraph', content: [{ type: 'text', text: `Jidoka ${mark.kind} ${mark.id}`, marks: small }] };
  for (let length = LONGEST_DOCUMENT; ; length = Math.floor(length * 0.7)) {
    const document = documentOf([line, ...adfOf(fitMarkdown(markdown, length, key)).content]);
    if (lengthOf(document) <= LONGEST_DOCUMENT) return document;
  }
}
