import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import type { Tracker } from '../../../domain/ports/tracker.ts';
import { attempt } from '../../attempts.ts';
import { isSigned, optionalSecret } from '../../http/credential.ts';
import type { JiraOptions } from '../options.ts';
import { Cards } from './cards.ts';
import { diagnose } from './diagnose.ts';
import { ensureIssue } from './filing.ts';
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
      if (!(await isSigned(body, webhookSecret, headers['x-hub-signature']))) return 'forged';
      // The poll that follows would outrun Jira's index.
      const id = attempt(() => issueIdIn(Buffer.from(body).toString()));
      if (id) site.changed.set(id, true);
      return 'genuine';
    },
    diagnose: () => diagnose(site, cards, webhookSecret !== null),
  };
}

function issueIdIn(delivery: string): string | undefined {
  const { webhookEvent, issue } = JSON.parse(delivery);
  return webhookEvent === 'jira:issue_deleted' ? undefined : /^\d{1,15}$/.exec(issue.id)?.[0];
}
