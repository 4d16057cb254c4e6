import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import type { TrackerReply } from '../../../domain/ports/tracker.ts';
import { unless } from '../../http/answer.ts';
import { type Command, commandsIn } from '../commands.ts';
import { Time } from './client.ts';
import { issueWith, search } from './issues.ts';
import { cardsQuery } from './jql.ts';
import type { Site } from './site.ts';
import { type JiraComment, threadOf } from './thread.ts';

/** A search can lag behind a comment by minutes, so each reading goes back this far. */
const OVERLAP_MS = 3_600_000;

/** `heard` holds the replies since `since` that have been given. */
const Cursor = z.object({ since: z.number(), heard: z.array(z.string()) });
const Touched = issueWith({ updated: Time });

/** Jira has no list of recent comments. A comment changes its issue, and changed issues can be searched for. */
export class Replies {
  readonly #known = new LRUCache<string, Command<JiraComment>[]>({ max: 20_000 });

  constructor(private readonly site: Site) {}

  async since(cursor: string | null): Promise<{ replies: TrackerReply[]; cursor: string }> {
    const { site } = this;
    if (cursor === null) {
      await site.confirmAccess();
      return { replies: [], cursor: JSON.stringify({ since: site.client.http.serverTime, heard: [] }) };
    }
    const { since, heard } = Cursor.parse(JSON.parse(cursor));
    // A bare number is milliseconds since 1970. A date would be read in the account's time zone.
    const touched = await search(site, cardsQuery(site.options, `updated >= ${since}`), Touched);
    const next = Math.max(since, site.client.http.serverTime - OVERLAP_MS);

    const said: (Command<JiraComment> & { key: string })[] = [];
    for (const { id, key, fields } of touched) {
      const commands = await this.#commandsOn(id, fields.updated);
      said.push(...commands.filter(({ comment }) => comment.created >= since).map((command) => ({ ...command, key })));
    }
    said.sort((one, other) => one.comment.created - other.comment.created);

    const replies: TrackerReply[] = [];
    for (const { comment, key, intent, askId } of said.filter(({ comment }) => !heard.includes(comment.id))) {
      // Some people may edit others' comments, so both have to be allowed.
      let allowed = true;
      for (const writer of comment.writers) allowed &&= await site.mayApprove(writer);
      replies.push({ id: comment.id, key, intent, askId, author: comment.author, allowed });
    }
    const given = said.filter(({ comment }) => comment.created >= next).map(({ comment }) => comment.id);
    return { replies, cursor: JSON.stringify({ since: next, heard: given }) };
  }

  async #commandsOn(id: string, updated: number): Promise<Command<JiraComment>[]> {
    const version = `${id} ${updated}`;
    const commands = this.#known.get(version) ?? commandsIn((await unless([404], threadOf(this.site, id))) ?? []);
    this.#known.set(version, commands);
    return commands;
  }
}
