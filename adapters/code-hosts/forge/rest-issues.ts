// Issues through the REST API that GitHub and Gitea share.
import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { failure } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import type { AccessOptions } from '../options.ts';
import { cardUrlIn } from '../pull-text.ts';
import { fullName, sameName, webUrl } from '../repository-name.ts';
import { diagnoseAccess } from './diagnosis.ts';
import {
  Account,
  type Forge,
  hintIn,
  listOf,
  People,
  type Query,
  readRepository,
  Text,
  Time,
  timestamp,
  webhookReceiver,
} from './forge.ts';
import { type Issue, type Issues, type Label, withoutRepeats } from './issues.ts';
import { listComments, restComments } from './rest-comments.ts';

export const RestLabel = z.object({ id: z.number(), name: z.string() });

const Field = z.object({
  issue_field_name: z.string().optional(),
  single_select_option: z.object({ name: z.string() }).nullish(),
});

export const RestIssue = z
  .object({
    number: z.number(),
    title: Text,
    body: Text,
    html_url: z.string(),
    state: z.string(),
    user: Account,
    labels: listOf(RestLabel),
    updated_at: Time,
    pull_request: z.unknown().optional(),
    /** On Gitea, an issue that was imported from elsewhere belongs to whoever imported it. */
    original_author: z.string().optional(),
    /** On Gitea, the files that are attached beside the text. */
    assets: z.array(z.object({ browser_download_url: z.string() })).nullish(),
    // Only GitHub has these.
    state_reason: z.string().nullish(),
    issue_field_values: z.array(Field).nullish(),
    issue_dependencies_summary: z.object({ blocked_by: z.number(), total_blocked_by: z.number() }).nullish(),
  })
  .transform((issue) => ({
    number: issue.number,
    repository: issue.html_url.split('/').slice(-4, -2).join('/'),
    title: issue.title,
    body: issue.body,
    url: issue.html_url,
    author: issue.user,
    imported: Boolean(issue.original_author),
    labels: issue.labels,
    uploads: issue.assets?.map((asset) => asset.browser_download_url) ?? [],
    updatedAt: issue.updated_at,
    isPullRequest: Boolean(issue.pull_request),
    closed: issue.state === 'closed',
    abandoned: issue.state_reason === 'not_planned' || issue.state_reason === 'duplicate',
    priorityField: issue.issue_field_values?.find((field) => sameName(field.issue_field_name ?? '', 'priority'))
      ?.single_select_option?.name,
    dependencies: issue.issue_dependencies_summary,
  }));

/** What differs between the two. */
export interface IssueDialect extends Pick<Issues, 'events' | 'blockers' | 'download' | 'findLabel' | 'closeAsDone'> {
  /** The filter for issues that this account opened. */
  openedBy(login: string): Query;
  /** A filter that lets every issue with this label through, and perhaps others. */
  labelled(name: string): Promise<Query>;
  /** How a label is named in a request. */
  labelRef(label: Label): string | number;
}

export function restIssues(
  forge: Forge,
  dialect: IssueDialect,
  options: AccessOptions,
  surroundings: Surroundings,
): Issues {
  const { vendor, rest, path } = forge;
  const { openedBy, labelled, labelRef, ...own } = dialect;
  const people = new People(forge, options);

  async function list(filter: Query): Promise<Issue[]> {
    const issues = await rest.all(`${path}/issues`, RestIssue, filter);
    return withoutRepeats(issues.filter((issue) => !issue.isPullRequest));
  }

  return {
    ...own,
    vendor,
    people,
    comments: restComments(forge, people),
    labelsUrl: `${webUrl(forge.repo)}/labels`,
    async serverTime(afresh) {
      if (afresh) await readRepository(forge);
      return rest.http.serverTime;
    },
    labelled: async (name) => list({ state: 'open', ...(await labelled(name)) }),
    changedSince: (time) => list({ state: 'all', since: timestamp(time) }),
    openedByFactory: async () => list({ state: 'all', ...openedBy(await forge.me()) }),
    read: (number) => readIssue(forge, number),
    async commentsSince(time) {
      const comments = await listComments(forge, people, 'issues/comments', { since: timestamp(time) });
      const latest = comments.reduce((newest, { updatedAt }) => Math.max(newest, updatedAt), 0);
      // An imported comment can carry any date, and one in the future must not carry the cursor with it.
      return { comments, upTo: Math.min(latest, rest.http.serverTime) };
    },
    async cardOfClosedPull(number) {
      const pull = await unless([404, 410], rest.get(`${path}/issues/${number}`, RestIssue));
      const url = pull?.isPullRequest && pull.closed && (await people.isFactory(pull.author)) && cardUrlIn(pull.body);
      const [, key] = (url && /\/issues\/(\d{1,9})$/.exec(url)) || [];
      const issue = key ? await readIssue(forge, Number(key)) : null;
      return issue?.url === url ? issue : null;
    },
    create: (text, labels) => rest.create(`${path}/issues`, { ...text, labels: labels.map(labelRef) }, RestIssue),
    createLabel: (label) => rest.create(`${path}/labels`, label, RestLabel),
    deleteLabel: (label) => rest.write('DELETE', `${path}/labels/${encodeURIComponent(labelRef(label))}`),
    async relabel({ number }, add, remove) {
      const labels = `${path}/issues/${number}/labels`;
      if (add) await rest.write('POST', labels, { labels: [labelRef(add)] });
      for (const label of remove)
        await unless([404], rest.write('DELETE', `${labels}/${encodeURIComponent(labelRef(label))}`));
    },
    receive: webhookReceiver(options, surroundings),
    hintIn,
    diagnose: (more) =>
      diagnoseAccess(forge, 'tracker', options, surroundings, async ({ has_issues }) =>
        has_issues
          ? more()
          : [
              failure(
                `${vendor} label`,
                'The repository has its issues switched off.',
                'Switch them on in its settings.',
              ),
            ],
      ),
  };
}

async function readIssue(forge: Forge, number: number): Promise<Issue | null> {
  const issue = await unless([404, 410], forge.rest.get(`${forge.path}/issues/${number}`, RestIssue));
  if (issue?.isPullRequest) return null;
  if (issue && sameName(issue.repository, fullName(forge.repo))) return issue;
  // A credential that has lost the repository gets 404 too, and that must not read as a deleted card.
  const repository = await readRepository(forge);
  if (!repository.has_issues) {
    throw new PermanentError(`${repository.full_name} has its issues switched off. Switch them on in its settings.`);
  }
  // The server redirects both for a renamed repository and for an issue that was moved to another.
  return issue && sameName(issue.repository, repository.full_name) ? issue : null;
}
