import { createHash } from 'node:crypto';
import { v4 } from 'uuid';
import * as z from 'zod';
import { oneLine } from '../../../domain/text/markdown.ts';
import { stageIn } from '../../../domain/text/status-update.ts';
import { type Ending, hasEnded } from '../../../domain/work-item/stage.ts';
import { fitMarkdown } from '../comments.ts';
import { Id, Time } from './api.ts';
import type { Linear } from './workspace.ts';

/** Linear publishes no limit for a comment. This is below GitHub's, and more than anyone reads. */
const COMMENT_LENGTH = 50_000;
const ASK_HEADER = /^(Open|Closed) ask `([^`]+)`.*/;

const Comment = Id.extend({
  body: z.string(),
  createdAt: Time,
  editedAt: Time.nullable(),
  user: Id.nullable(),
  agentSession: Id.extend({ dismissedAt: z.string().nullable(), appUser: Id }).nullable(),
});
type Comment = z.infer<typeof Comment>;

export interface ShownAsk {
  askId: string;
  isQuestion: boolean;
  comment: Comment;
  closedAt: number | null;
}

/** What the factory has put on an issue so far. */
export interface Thread {
  status: Comment | undefined;
  /** Oldest first. */
  asks: ShownAsk[];
  /** The latest agent session with the factory. */
  sessionId: string | undefined;
}

export async function threadOf(linear: Linear, issueId: string): Promise<Thread> {
  const { me, isAgent } = await linear.workspace();
  const comments = await linear.api.listOf('issue', issueId, 'comments', Comment);
  comments.sort((one, other) => one.createdAt - other.createdAt);
  // Anybody can choose a comment's id, so only those from our account are believed.
  const ours = comments.filter(({ user }) => user?.id === me.id);
  const sessions = isAgent ? comments.map(({ agentSession }) => agentSession) : [];
  return {
    status: ours.find(({ id }) => isIdOf('status', id)),
    asks: ours.flatMap(askIn),
    sessionId: sessions.findLast((session) => session?.appUser.id === me.id && !session.dismissedAt)?.id,
  };
}

function askIn(comment: Comment): ShownAsk[] {
  const isQuestion = isIdOf('question', comment.id);
  const [, standing, askId] = ASK_HEADER.exec(comment.body) ?? [];
  if (!askId || !(isQuestion || isIdOf('ask', comment.id))) return [];
  const closedAt = standing === 'Closed' ? (comment.editedAt ?? comment.createdAt) : null;
  return [{ askId, isQuestion, comment, closedAt }];
}

export function openAsk({ asks }: Thread): ShownAsk | undefined {
  const last = asks.at(-1);
  return last?.closedAt === null ? last : undefined;
}

export function openAskBody(askId: string, text: string): string {
  return `Open ask \`${askId}\`\n\n${text}`;
}

export function closedAskBody({ askId, comment }: ShownAsk, how: string): string {
  return comment.body.replace(ASK_HEADER, () => `Closed ask \`${askId}\`: ${oneLine(how)}`);
}

export function endingOf({ status }: Thread): Ending | null {
  const stage = stageIn(status?.body);
  return stage && hasEnded(stage) ? stage : null;
}

/** Text that is safe to post. Linear turns the address of a profile into a mention. */
export function postable(markdown: string, key: string): string {
  return fitMarkdown(markdown.replace(/(linear\.app\/[\w-]+\/)(?=profiles\/)/gi, '$1\u200b'), COMMENT_LENGTH, key);
}

// Linear keeps rich text rather than Markdown, so a comment cannot hide a marker. It does let us choose ids: ours
// start with what the object is, and the rest follows from what it is about.

export type Kind = 'card' | 'status' | 'ask' | 'question' | 'note' | 'activity';

const sha256 = (...parts: unknown[]) => createHash('sha256').update(JSON.stringify(parts)).digest();
const tagOf = (kind: Kind) => sha256('jidoka', kind).subarray(0, 4);

/** The same id for the same arguments, in the UUID v4 form that Linear demands. */
export function idFor(kind: Kind, ...about: (string | number | undefined)[]): string {
  return v4({ random: Buffer.concat([tagOf(kind), sha256(about).subarray(0, 12)]) });
}

function isIdOf(kind: Kind, id: string): boolean {
  return id.startsWith(tagOf(kind).toString('hex'));
}

/** With a personal key, the factory's comments have a person for their author. */
export const isOwnComment = (id: string): boolean =>
  (['status', 'ask', 'question', 'note'] as const).some((kind) => isIdOf(kind, id));
