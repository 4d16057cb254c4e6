import * as z from 'zod';
import { clip } from '../../../domain/limits.ts';
import { inertText, oneLine } from '../../../domain/text/markdown.ts';
import { fitMarkdown, hasMark, type Mark, markOf, withMark } from '../../trackers/comments.ts';
import { Text, TITLE_LIMIT, Time } from '../forge/forge.ts';
import { type Gitlab, parsed, User, WHOLE_PAGES } from './api.ts';

export const Note = z.object({
  id: z.number(),
  body: Text,
  author: User,
  created_at: Time,
  updated_at: Time.optional(),
  /** Written by GitLab about what its author did. Nobody can type one. */
  system: z.boolean(),
  /** It came from another server, and belongs to whoever imported it. */
  imported: z.boolean().nullish(),
  resolvable: z.boolean().default(false),
  resolved: z.boolean().nullish(),
  position: z.object({ new_path: Text, new_line: z.number().nullish() }).nullish(),
});
export type Note = z.infer<typeof Note> & { ownAccount: boolean };

export interface Discussion {
  id: string;
  notes: Note[];
}

export async function readDiscussions({ api, project, me }: Gitlab, number: number): Promise<Discussion[]> {
  const shape = z.array(z.object({ id: z.string(), notes: z.array(Note) }));
  const discussions = await parsed(api.MergeRequestDiscussions.all(project, number, WHOLE_PAGES), shape);
  const factory = (await me()).id;
  return discussions.map(({ id, notes }) => ({
    id,
    notes: notes.map((note) => ({ ...note, ownAccount: note.author.id === factory })),
  }));
}

export function shows(discussions: Discussion[], mark: Mark): boolean {
  return discussions.some(({ notes }) => notes.some((note) => hasMark(note, mark)));
}

export async function postNote({ api, project }: Gitlab, number: number, mark: Mark, text: string): Promise<void> {
  await api.MergeRequestNotes.create(project, number, withMark(mark, markdownFor(text)));
}

/**
 * The factory's findings are threads too, and by the time of the merge none of them blocks. One that a person has
 * answered is theirs to resolve. Gives whether there were any.
 */
export async function resolveOwnThreads(gitlab: Gitlab, number: number): Promise<boolean> {
  const ours = (await readDiscussions(gitlab, number)).filter(
    ({ notes }) =>
      notes.some(({ resolvable, resolved }) => resolvable && !resolved) &&
      notes.every((note) => note.system || markOf(note)),
  );
  for (const { id } of ours) await gitlab.api.MergeRequestDiscussions.resolve(gitlab.project, number, id, true);
  return ours.length > 0;
}

/** GitLab takes a million characters. This keeps a page readable, and is under that whatever is added below. */
export const TEXT_LIMIT = 262_144;

export const DRAFT = 'Draft: ';

/** A title that starts with "Draft:" would hold the merge request back. */
export function titleFor(title: string): string {
  return clip(
    inertText(oneLine(title)).replace(/^([[(]?[dw])(?=(raft|ip)\b)/i, '$1\u200b'),
    TITLE_LIMIT - DRAFT.length,
  );
}

/** GitLab runs a line such as `/close` in a description or a comment, as a quick action. It drops each `\r` first. */
export const withoutQuickActions = (text: string): string =>
  text.replace(/\r\n?/g, '\n').replace(/^([ \t]*)\/(?=\w)/gm, '$1\u200b/');

/** Inert Markdown. */
export function markdownFor(text: string): string {
  const fitted = fitMarkdown(text.replace(/\r\n?/g, '\n'), TEXT_LIMIT, null);
  return withoutQuickActions(fitted.trim());
}
