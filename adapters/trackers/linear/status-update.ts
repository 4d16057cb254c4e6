import * as z from 'zod';
import { commentCommands } from '../../../domain/text/commands.ts';
import { code, paragraphs } from '../../../domain/text/markdown.ts';
import { askMarkdown, statusMarkdown } from '../../../domain/text/status-update.ts';
import { hasEnded } from '../../../domain/work-item/stage.ts';
import type { StatusUpdate } from '../../../domain/work-item/status-update.ts';
import { unless } from '../../http/answer.ts';
import { Id, Time } from './api.ts';
import type { Cards } from './cards.ts';
import { type Issue, isClosed, isOnOffer, issueByKey } from './issues.ts';
import { closedAskBody, endingOf, idFor, openAsk, openAskBody, postable, type Thread, threadOf } from './thread.ts';
import { CLOSING, type Linear, stateFor } from './workspace.ts';

export async function ensureReport(linear: Linear, update: StatusUpdate): Promise<void> {
  const issue = await issueByKey(linear, update.key);
  if (!issue) return;
  const ended = hasEnded(update.stage);
  // At once after the read, so as not to reopen an issue that a person closes meanwhile.
  if (!ended) await ensureState(linear, issue, update);

  const thread = await threadOf(linear, issue.id);
  // A run that has come back from a backup may not know yet that its card has ended.
  if (!ended && isClosed(issue) && endingOf(thread)) return;
  await ensureAsk(linear, issue, thread, update);
  await ensureStatus(linear, issue, thread, update);
  // After the status, without which a closed issue reads as withdrawn.
  if (ended) await ensureState(linear, issue, update);

  if (thread.sessionId && !update.ask) {
    const body = postable(paragraphs(update.status, update.pullRequest?.url), update.key);
    const about = `${update.stage} ${update.costUsd} ${thread.asks.length} ${body}`;
    await ensureActivity(linear, thread.sessionId, about, { type: ended ? 'response' : 'thought', body });
  }
}

export async function ensureNote(linear: Linear, key: string, { id, text }: { id: string; text: string }) {
  const issue = await issueByKey(linear, key);
  if (!issue) return;
  // The prefix keeps it from reading as a command where a person shares the factory's account.
  const body = postable(`#### Jidoka\n\n${text}`, key);
  await linear.api.ensure('comment', { id: idFor('note', issue.id, id), issueId: issue.id, body });

  if (!(await linear.workspace()).isAgent) return;
  const thread = await threadOf(linear, issue.id);
  if (!thread.sessionId) return;
  const type = openAsk(thread) ? 'elicitation' : 'response';
  await ensureActivity(linear, thread.sessionId, `note ${id}`, { type, body: postable(text, key) });
}

/** An issue that a person has closed or taken back stays where they put it. */
async function ensureState(linear: Linear, issue: Issue, { key, stage }: StatusUpdate): Promise<void> {
  const workspace = await linear.workspace();
  const state = stateFor(stage, workspace.states, linear.options.states);
  if (!state || state.id === issue.state.id || !isOnOffer(issue, key, workspace)) return;
  await linear.api.update('issue', issue.id, { stateId: state.id });
  if (!hasEnded(stage)) await restoreClosed(linear, issue, state.id);
}

const StateChange = z.object({ updatedAt: Time, toState: Id.extend({ type: z.string() }).nullable() });

/** An update cannot depend on the state that we read, so ours may have reopened what a person had just closed. */
async function restoreClosed({ api }: Linear, issue: Issue, ours: string): Promise<void> {
  const theirs = (await api.listOf('issue', issue.id, 'history', StateChange))
    .filter(({ updatedAt }) => updatedAt > Date.parse(issue.updatedAt))
    .toSorted((one, other) => one.updatedAt - other.updatedAt)
    .findLast(({ toState }) => toState && toState.id !== ours)?.toState;
  if (theirs && theirs.type in CLOSING) await api.update('issue', issue.id, { stateId: theirs.id });
}

async function ensureAsk(
  linear: Linear,
  issue: Issue,
  thread: Thread,
  { key, ask, settled }: StatusUpdate,
): Promise<void> {
  const showing = openAsk(thread);
  if (showing && showing.askId !== ask?.id) {
    const how = settled.findLast(({ askId }) => askId === showing.askId)?.text ?? 'No longer asked.';
    await linear.api.update('comment', showing.comment.id, { body: closedAskBody(showing, postable(how, key)) });
  }
  if (!ask) return;

  const isShowing = showing?.askId === ask.id;
  // The comment before it is part of its id, so an ask that comes back is posted again, below the newer ones.
  const id = isShowing
    ? showing.comment.id
    : idFor(ask.kind === 'question' ? 'question' : 'ask', issue.id, ask.id, thread.asks.at(-1)?.comment.id);
  const body = openAskBody(ask.id, postable(askMarkdown(ask, commentCommands(ask)), key));
  // The session first: replies are tied to the comment, and must not count for an ask that the session lacks.
  if (thread.sessionId) await ensureActivity(linear, thread.sessionId, id, { type: 'elicitation', body });
  if (!isShowing) await linear.api.ensure('comment', { id, issueId: issue.id, body });
}

async function ensureStatus({ api }: Linear, issue: Issue, { status }: Thread, update: StatusUpdate): Promise<void> {
  const { pullRequest } = update;
  if (pullRequest && !status?.body.includes(pullRequest.url)) {
    // Linear updates an attachment whose address it already has.
    const title = `Pull request ${pullRequest.number}`;
    await api.ensure('attachment', { issueId: issue.id, url: pullRequest.url, title });
  }
  // The ask has a comment of its own, since an edit notifies nobody.
  const body = postable(statusMarkdown({ ...update, ask: null }, commentCommands), update.key);
  if (!status) await api.ensure('comment', { id: idFor('status', issue.id), issueId: issue.id, body });
  else if (status.body !== body) await api.update('comment', status.id, { body });
}

/** Linear takes a session's state from its last activity: working, waiting for a person, complete or failed. */
export interface Activity {
  type: 'thought' | 'elicitation' | 'response' | 'error';
  body: string;
}

const Session = Id.extend({
  status: z.string(),
  appUser: Id,
  issue: Id.extend({ identifier: z.string(), team: Id }).nullable(),
});
// Sessions cannot be filtered. The newest come first, and one that is missed here wakes at its card's first update.
const Newest = z.object({
  agentSessions: z.object({ nodes: z.array(Session) }).describe('agentSessions(first: 50, orderBy: createdAt)'),
});

/** Adds an activity to a session, once for each `about`. */
async function ensureActivity({ api }: Linear, sessionId: string, about: string, content: Activity) {
  const input = { id: idFor('activity', sessionId, about), agentSessionId: sessionId, content };
  await unless([404], api.ensure('agentActivity', input));
}

/** Answers the team's new sessions. Linear calls an agent unresponsive after ten seconds. */
export async function acknowledgeSessions(linear: Linear, cards: Cards): Promise<void> {
  const { me, team, isAgent } = await linear.workspace();
  if (!isAgent) return;
  const { agentSessions } = await linear.api.request('query AgentSessions', {}, Newest);
  const waiting = agentSessions.nodes.flatMap(({ id, status, appUser, issue }) =>
    status === 'pending' && appUser.id === me.id && issue?.team.id === team.id ? [{ id, issue }] : [],
  );
  const received: Activity = { type: 'thought', body: 'Jidoka is reading the issue.' };
  await Promise.all(waiting.map(({ id }) => ensureActivity(linear, id, 'received', received)));

  for (const { id, issue } of waiting) {
    if ((await cards.read(issue.identifier))?.state === 'open') {
      const ask = openAsk(await threadOf(linear, issue.id))?.comment;
      if (ask) await ensureActivity(linear, id, ask.id, { type: 'elicitation', body: ask.body });
    } else {
      const body =
        'Jidoka has not started. It takes an open issue once one of its approvers delegates it or adds the label ' +
        `${code(linear.options.label)}.`;
      await ensureActivity(linear, id, 'declined', { type: 'error', body });
    }
  }
}
