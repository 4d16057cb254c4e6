import * as z from 'zod';
import { code } from '../../../domain/text/markdown.ts';
import { unless } from '../../http/answer.ts';
import { Id } from './api.ts';
import type { Cards } from './cards.ts';
import { idFor, openAsk, threadOf } from './thread.ts';
import type { Linear } from './workspace.ts';

/** Linear takes a session's state from its last activity: working, waiting for a person, complete or failed. */
export interface Activity {
  type: 'thought' | 'elicitation' | 'response' | 'error';
  body: string;
}

// Sessions cannot be filtered. The newest come first, and one that is missed here wakes at its card's first report.
const NEWEST = `query AgentSessions {
  agentSessions(first: 50, orderBy: createdAt) { nodes { id status appUser { id } issue { id identifier team { id } } } }
}`;
const Session = Id.extend({
  status: z.string(),
  appUser: Id,
  issue: Id.extend({ identifier: z.string(), team: Id }).nullable(),
});
const Newest = z.object({ agentSessions: z.object({ nodes: z.array(Session) }) });

/** Adds an activity to a session, once for each `about`. */
export async function ensureActivity({ api }: Linear, sessionId: string, about: string, content: Activity) {
  const input = { id: idFor('activity', sessionId, about), agentSessionId: sessionId, content };
  await unless([404], api.ensure('agentActivity', input));
}

/** Answers the team's new sessions. Linear calls an agent unresponsive after ten seconds. */
export async function acknowledgeSessions(linear: Linear, cards: Cards): Promise<void> {
  const { me, team, isAgent } = await linear.workspace();
  if (!isAgent) return;
  const { agentSessions } = await linear.api.request(NEWEST, {}, Newest);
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
