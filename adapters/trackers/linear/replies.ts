import * as z from 'zod';
import { normalAccount } from '../../../domain/access/identity.ts';
import type { TrackerReply } from '../../../domain/ports/tracker.ts';
import { hasMisplacedCommand, parseComment } from '../../../domain/text/commands.ts';
import { type Intent, intentOf } from '../../../domain/work-item/reply.ts';
import { unless } from '../../http/answer.ts';
import { isCut } from '../comments.ts';
import { Id, Time } from './api.ts';
import { offeredFilter } from './issues.ts';
import { isOwnComment, type ShownAsk, type Thread, threadOf } from './thread.ts';
import { type Linear, Person, type Workspace } from './workspace.ts';

/** A comment can turn up in lists later than its time says, so each reading goes back this far. */
const OVERLAP_MS = 120_000;

/** `heard` holds the replies since `since` that have been given, so that the overlap costs no requests. */
const Cursor = z.object({ since: z.number(), heard: z.array(z.string()) });

const IssueRef = Id.extend({ identifier: z.string(), team: Id });

const Comment = Id.extend({
  body: z.string(),
  createdAt: Time,
  user: Person.nullable(),
  botActor: z.object({ type: z.string() }).nullable(),
  issue: IssueRef.nullable(),
});

const Prompt = Id.extend({
  createdAt: Time,
  signal: z.string().nullable(),
  user: Person,
  sourceComment: Id.nullable(),
  agentSession: z.object({ appUser: Id, issue: IssueRef.nullable() }),
  content: z.object({ body: z.string().default('').describe('... on AgentActivityPromptContent { body }') }),
});

/** Something that a person said to the factory. */
interface Remark {
  id: string;
  at: number;
  issue: z.infer<typeof IssueRef>;
  person: Person;
  intent(showing: ShownAsk | undefined): Intent | null;
}

export async function repliesSince(linear: Linear, cursor: string | null) {
  const workspace = await (cursor === null ? linear.refresh() : linear.workspace());
  const now = linear.api.http.serverTime;
  if (cursor === null) return { replies: [], cursor: JSON.stringify({ since: now, heard: [] }) };

  const { since, heard } = Cursor.parse(JSON.parse(cursor));
  const createdAt = { gte: new Date(since).toISOString() };
  const said = [...(await commands(linear, workspace, createdAt)), ...(await prompts(linear, workspace, createdAt))];
  // A command in a session is both a comment and a prompt, under one id.
  const remarks = [...new Map(said.map((remark) => [remark.id, remark])).values()].sort((a, b) => a.at - b.at);

  const replies: TrackerReply[] = [];
  const threads = new Map<string, Thread | null>();
  for (const { id, at, issue, person, intent } of remarks.filter(({ id }) => !heard.includes(id))) {
    const thread = threads.get(issue.id) ?? (await unless([404], threadOf(linear, issue.id)));
    threads.set(issue.id, thread);
    if (!thread) continue;
    const ask = thread.asks.findLast(({ comment }) => comment.createdAt < at);
    replies.push({
      id,
      key: issue.identifier,
      intent: intent(ask && (ask.closedAt ?? Number.POSITIVE_INFINITY) > at ? ask : undefined),
      askId: ask?.askId ?? null,
      ...(ask && isCut(ask.comment) && { cut: true }),
      author: person.displayName,
      account: normalAccount(person.email),
      allowed: workspace.mayApprove(person),
    });
  }

  const next = Math.max(since, now - OVERLAP_MS);
  const given = remarks.filter(({ at }) => at >= next).map(({ id }) => id);
  return { replies, cursor: JSON.stringify({ since: next, heard: given }) };
}

/** A command that is copied from an ask keeps its code formatting in Linear's editor. */
function commandIn(body: string) {
  return parseComment(body.trim().replace(/^`([^`]+)`$/, '$1'));
}

async function commands(linear: Linear, workspace: Workspace, createdAt: { gte: string }): Promise<Remark[]> {
  const comments = await linear.api.find(
    'comments',
    { createdAt, body: { containsIgnoreCase: '/jidoka' }, issue: offeredFilter(linear, workspace) },
    Comment,
  );
  return comments.flatMap(({ id, body, createdAt: at, user: person, botActor, issue }) => {
    if (!issue || !person || person.app || botActor || isOwnComment(id)) return [];
    const command = commandIn(body);
    return command || hasMisplacedCommand(body) ? { id, at, issue, person, intent: () => command?.intent ?? null } : [];
  });
}

async function prompts(
  linear: Linear,
  { me, team, isAgent }: Workspace,
  createdAt: { gte: string },
): Promise<Remark[]> {
  if (!isAgent) return [];
  const found = await linear.api.find('agentActivities', { createdAt, type: { eq: 'prompt' } }, Prompt);
  return found.flatMap(({ id, createdAt: at, signal, user: person, sourceComment, agentSession, content }) => {
    const { issue, appUser } = agentSession;
    if (appUser.id !== me.id || issue?.team.id !== team.id || person.app) return [];
    const intent: Remark['intent'] = (showing) =>
      signal === 'stop' ? intentOf('cancel') : intentOfPrompt(content.body.trim(), showing);
    return [{ id: sourceComment?.id ?? id, at, issue, person, intent }];
  });
}

/** Everything in a session is said to the factory, so it needs no `/jidoka`. */
function intentOfPrompt(text: string, showing: ShownAsk | undefined): Intent | null {
  const command = commandIn(text);
  if (command) return command.intent;
  if (showing?.isQuestion) return intentOf('answer', text);
  const word = /^(approve|retry|cancel)[.!]?$/i.exec(text)?.[1];
  return word ? (parseComment(`/jidoka ${word}`)?.intent ?? null) : intentOf('feedback', text);
}
