import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import { hashOf } from '../../../domain/hash.ts';
import { clip } from '../../../domain/limits.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { NewCard, Tracker } from '../../../domain/ports/tracker.ts';
import { oneLine, paragraphs } from '../../../domain/text/markdown.ts';
import { attempt } from '../../attempts.ts';
import { isSigned, optionalSecret } from '../../http/credential.ts';
import { download, uploadAt } from '../../http/download.ts';
import type { JiraOptions } from '../options.ts';
import { adfOf, LONGEST_DOCUMENT, lengthOf } from './adf.ts';
import { Cards } from './cards.ts';
import { parsed } from './client.ts';
import { diagnose } from './diagnose.ts';
import { issueWith, Labels, PROPERTY, search } from './issues.ts';
import { cardsQuery, Site } from './site.ts';
import { ensureNote, ensureReport } from './status-update.ts';
import { replyReader, reportedStage } from './thread.ts';

const Delivery = z.object({ issue: z.object({ key: z.string() }), comment: z.unknown() }).partial();
const ATTACHMENT = /\/secure\/attachment\/(\d+)\//;

export function createJiraTracker(options: JiraOptions, surroundings: Surroundings): Tracker {
  const site = new Site(options, surroundings);
  const cards = new Cards(site);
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
    ensureReport: (update) => ensureReport(site, cards, update),
    reportedStage: (key) => reportedStage(site, key),
    async download(link, key) {
      const url = uploadAt(link, options.url, ATTACHMENT);
      const id = url && ATTACHMENT.exec(url.pathname)?.[1];
      // Ids are counted up, so a link alone would open every file that the factory's account may see.
      if (!id || !(await cards.read(key))?.uploads?.includes(link)) return null;
      return download(site.client.http, new URL(site.edition.contentOf(url, id)));
    },
    conversation: {
      replies: replyReader(site),
      ensureComment: (key, comment) => ensureNote(site, key, comment),
    },
    async receive({ headers, body }) {
      if (!(await isSigned(body, webhookSecret, headers['x-hub-signature']))) return 'forged';
      // The poll that follows would outrun Jira's index.
      const id = attempt(() => issueIdIn(Buffer.from(body).toString()));
      if (id) site.changed.set(id, true);
      return 'genuine';
    },
    hintIn({ body }) {
      const { issue, comment } = Delivery.parse(JSON.parse(Buffer.from(body).toString()));
      if (!issue) return null;
      return issue.key.startsWith(`${options.project}-`) ? { keys: [issue.key], comments: Boolean(comment) } : {};
    },
    diagnose: () => diagnose(site, cards, webhookSecret !== null),
  };
}

function issueIdIn(delivery: string): string | undefined {
  const { webhookEvent, issue } = JSON.parse(delivery);
  return webhookEvent === 'jira:issue_deleted' ? undefined : /^\d{1,15}$/.exec(issue.id)?.[0];
}

const SUMMARY_LENGTH = 255;
const Filed = issueWith({ labels: Labels }, [PROPERTY]);

/** Files the card unless an issue has its id already, and gives the issue's key. */
async function ensureIssue(site: Site, { id, title, body, labels = [] }: NewCard): Promise<string> {
  const { project, issueType, label } = site.options;
  const summary = oneLine(title);
  const document = adfOf(paragraphs(summary.length > SUMMARY_LENGTH && title, body));
  const description = site.edition.written(document);
  if (lengthOf(description) > LONGEST_DOCUMENT) {
    throw new PermanentError(
      `The card's text takes ${lengthOf(description)} characters in Jira's format, and the limit there is ` +
        `${LONGEST_DOCUMENT}. Shorten it, or put it in the repository and name the file.`,
    );
  }
  await site.access();
  const filedAs = hashOf(id, 32);
  const earlier = await filedBefore(site, filedAs);
  if (earlier) return earlier;

  const data = {
    fields: {
      project: { key: project },
      issuetype: { name: issueType },
      summary: clip(summary, SUMMARY_LENGTH),
      labels: [label, ...labels],
      ...(document.content.length > 0 && { description }),
    },
    properties: [{ key: PROPERTY, value: { filedAs } }],
  };
  const answer = site.client.call('POST', 'issue', { data });
  const created = await parsed(z.object({ id: z.string(), key: z.string() }), answer);
  site.changed.set(created.id, true);
  return created.key;
}

/**
 * Jira takes no id of ours, and an issue whose answer was lost may be missing from searches still. Keys are counted
 * up, though, so those around the newest one that a search knows are read directly.
 */
async function filedBefore(site: Site, filedAs: string): Promise<string | undefined> {
  const { project } = site.options;
  const newest = await site.edition.firstKey(`project = "${project}" ORDER BY key DESC`);
  const issues = [
    ...(await search(site, cardsQuery(site.options, 'creator = currentUser() AND created >= -30d'), Filed)),
    ...(await site.edition.around(project, Number(newest?.split('-').at(-1) ?? 0), Filed)),
  ];
  return issues.find(({ properties }) => Object(properties[PROPERTY]).filedAs === filedAs)?.key;
}
