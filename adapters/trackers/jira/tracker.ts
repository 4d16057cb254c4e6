import { verify } from '@octokit/webhooks-methods';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import type { Tracker } from '../../../domain/ports/tracker.ts';
import { optionalSecret } from '../../http/secret.ts';
import { Cards } from './cards.ts';
import { diagnose } from './diagnose.ts';
import { ensureIssue } from './filing.ts';
import type { JiraOptions } from './options.ts';
import { Replies } from './replies.ts';
import { ensureNote, ensureReport } from './report.ts';
import { Site } from './site.ts';

export function createJiraTracker(options: JiraOptions, surroundings: Surroundings): Tracker {
  const site = new Site(options, surroundings);
  const cards = new Cards(site);
  const replies = new Replies(site);
  const webhookSecret = optionalSecret(surroundings, options.webhookSecretEnv);

  return {
    list: () => cards.list(),
    read: (key) => cards.read(key),
    async ensureCard(card) {
      const key = await ensureIssue(site, card);
      const filed = await cards.read(key);
      if (filed) return filed;
      throw new Error(`Jira does not show the new issue ${key} to the factory's account. Check its security level.`);
    },
    ensureReport: (report) => ensureReport(site, cards, report),
    conversation: {
      replies: (cursor) => replies.since(cursor),
      ensureComment: (key, comment) => ensureNote(site, key, comment),
    },
    async receive({ headers, body }) {
      const text = Buffer.from(body).toString();
      // Jira signs as GitHub does, under another header.
      const signature = headers['x-hub-signature'] ?? '';
      if (!webhookSecret || !(await verify(webhookSecret, text, signature).catch(() => false))) return 'forged';
      // The poll that follows would outrun Jira's index.
      const id = issueIdIn(text);
      if (id) site.changed.set(id, true);
      return 'genuine';
    },
    diagnose: () => diagnose(site, cards, webhookSecret !== null),
  };
}

function issueIdIn(delivery: string): string | undefined {
  try {
    const { webhookEvent, issue } = JSON.parse(delivery);
    return webhookEvent === 'jira:issue_deleted' ? undefined : /^\d{1,15}$/.exec(issue.id)?.[0];
  } catch {
    return undefined;
  }
}
