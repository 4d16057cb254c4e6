import type { TrackerReply } from '../../../domain/ports/tracker.ts';
import { commandsIn, isCommand } from '../../trackers/commands.ts';
import { LIST_LAG } from './cards.ts';
import { type Forge, readRepository } from './forge.ts';
import { readIssue } from './issues.ts';
import type { Labels } from './labels.ts';
import type { People } from './people.ts';
import type { Threads } from './threads.ts';

/**
 * A cursor is a time a little before the latest comment, and the commands seen since that time. It moves only when
 * comments do, so an idle poll repeats its last request and can be answered with 304.
 */
interface Cursor {
  since: number;
  seen: string[];
}

function parseCursor(cursor: string | null): Cursor | null {
  const [since, ...seen] = cursor && /^\d+( \d+)*$/.test(cursor) ? cursor.split(' ') : [];
  return since ? { since: Number(since), seen } : null;
}

/** Hears commands through one list of the whole repository's new comments. */
export function replyReader(forge: Forge, threads: Threads, labels: Labels, people: People) {
  async function serverTime(): Promise<number> {
    await readRepository(forge);
    return forge.rest.http.serverTime;
  }

  async function repliesAmong(ids: string[], keys: Set<string>): Promise<TrackerReply[]> {
    const mayApprove = people.judge();
    const replies: TrackerReply[] = [];
    for (const key of keys) {
      const issue = await readIssue(forge, key);
      if (!issue || !labels.concernsFactory(issue)) continue;
      for (const { comment, intent, askId } of commandsIn(await threads.read(issue.number))) {
        if (!ids.includes(comment.id)) continue;
        const allowed = await mayApprove(comment.account);
        replies.push({ id: comment.id, key, intent, askId, author: comment.author, allowed });
      }
    }
    return replies.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
  }

  return async (text: string | null): Promise<{ replies: TrackerReply[]; cursor: string }> => {
    const cursor = parseCursor(text);
    const from = cursor?.since ?? (await serverTime()) - LIST_LAG;
    const comments = await threads.since(from);
    const commands = comments.filter((comment) => comment.createdAt >= from && isCommand(comment));
    const fresh = cursor ? commands.filter(({ id }) => !cursor.seen.includes(id)) : [];
    const replies = await repliesAmong(
      fresh.map(({ id }) => id),
      new Set(fresh.map(({ key }) => key)),
    );
    const latest = comments.reduce((time, { updatedAt }) => Math.max(time, updatedAt), 0);
    // An imported comment can carry any date, and one in the future must not carry the cursor with it.
    const since = Math.max(from, Math.min(latest, forge.rest.http.serverTime) - LIST_LAG);
    const seen = commands.filter(({ createdAt }) => createdAt >= since).map(({ id }) => id);
    return { replies, cursor: [since, ...seen].join(' ') };
  };
}
