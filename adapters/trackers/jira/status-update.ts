import { PermanentError } from '../../../domain/faults.ts';
import { commentCommands } from '../../../domain/text/commands.ts';
import { inertText } from '../../../domain/text/markdown.ts';
import { askMarkdown, stageIn, statusMarkdown } from '../../../domain/text/status-update.ts';
import { type Ending, hasEnded, type Stage } from '../../../domain/work-item/stage.ts';
import type { StatusUpdate } from '../../../domain/work-item/status-update.ts';
import { Refusal, unless } from '../../http/answer.ts';
import { RateLimitError } from '../../http/back-off.ts';
import { askMark, hasMark, lastAskId } from '../comments.ts';
import { type AdfDocument, documentOf, plainText } from './adf.ts';
import type { Cards } from './cards.ts';
import { RichText } from './edition.ts';
import { findLabel, type Issue, isKey, issueByKey } from './issues.ts';
import { ENDINGS, endingLabel, type Site } from './site.ts';
import { moveTo } from './statuses.ts';
import { bodyOf, commentOf, type JiraComment, STATUS, statusIn, threadOf } from './thread.ts';

/** How Jira refuses a write in a status that forbids it. */
const FORBIDDEN = [400, 403];

/** A status can make an issue read-only, or forbid comments. So the transition comes last. */
export async function ensureReport(site: Site, cards: Cards, update: StatusUpdate): Promise<void> {
  const { key, stage } = update;
  if (!isKey(key)) return;
  const refusal = await ensureComments(site, update).catch((error: unknown) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
  // Read after the comments, so as not to reopen an issue that a person closes meanwhile.
  const issue = await issueByKey(site, key);
  if (!issue) return;
  site.changed.set(issue.id, true);
  if (hasEnded(stage)) return ensureEnding(site, cards, issue, key, stage);

  // An issue that a person has closed or taken back stays where they put it.
  if (!(await cards.isOpen(issue, key))) return;
  // Without the label it stays too, since the transition may take it out of the query that found it.
  if (await keepOnlyLabel(site, issue, site.options.label)) await tryMove(site, issue, stage);
  if (refusal) throw refusal;
}

/** The issue has to leave the list of open cards, by its label or by its status, or its card would start again. */
async function ensureEnding(site: Site, cards: Cards, issue: Issue, key: string, ending: Ending): Promise<void> {
  const label = endingLabel(site.options, ending);
  const isOurs = (await cards.isOpen(issue, key)) || (await cards.isEnding(issue));
  const labelled = await keepOnlyLabel(site, issue, label);
  if (!isOurs) return;
  await tryMove(site, issue, ending);
  const moved = !labelled && (await issueByKey(site, key));
  if (!moved || (await keepOnlyLabel(site, moved, label)) || !(await cards.isOpen(moved, key))) return;
  throw new PermanentError(
    `Jira lets the factory's account neither edit nor close ${key} in the status ${moved.fields.status.name}. ` +
      'Close the issue, or give that account the permission Edit Issues there.',
  );
}

/** A workflow's conditions and validators may refuse anything. That stops no card, and `doctor` looks for them. */
async function tryMove(site: Site, issue: Issue, stage: Stage): Promise<void> {
  await moveTo(site, issue, stage).catch((error: unknown) => {
    if (error instanceof RateLimitError) throw error;
  });
}

export async function ensureNote(site: Site, key: string, { id, text }: { id: string; text: string }): Promise<void> {
  const mark = { kind: 'note', id };
  const thread = await unless([404], threadOf(site, key));
  if (thread && !thread.some((comment) => hasMark(comment, mark)))
    await post(site, key, commentOf(site, mark, text, key));
}

/** The ending is kept in a label, since a workflow may have no transition for it. False when Jira forbids the edit. */
async function keepOnlyLabel(site: Site, { id, fields }: Issue, wanted: string): Promise<boolean> {
  const { options } = site;
  const others = [options.label, ...ENDINGS.map((ending) => endingLabel(options, ending))].filter((l) => l !== wanted);
  const labels = [
    ...fields.labels.filter((label) => findLabel(others, label)).map((remove) => ({ remove })),
    ...(findLabel(fields.labels, wanted) ? [] : [{ add: wanted }]),
  ];
  if (labels.length === 0) return true;
  return (await unless(FORBIDDEN, site.editQuietly('issue', `issue/${id}`, { update: { labels } }))) !== null;
}

async function ensureComments(site: Site, update: StatusUpdate): Promise<void> {
  const thread = await threadOf(site, update.key);
  await ensureStatus(site, thread, update);
  await ensureAsk(site, thread, update);
}

async function ensureStatus(site: Site, thread: JiraComment[], update: StatusUpdate): Promise<void> {
  const { key, stage, pullRequest } = update;
  const status = statusIn(thread);
  if (pullRequest && !status?.body.includes(pullRequest.url)) {
    // Jira updates a link whose global id it has. Linking can be switched off, and the comment has the address too.
    const object = { url: pullRequest.url, title: `Pull request ${pullRequest.number}` };
    const link = { issueIdOrKey: key, globalId: pullRequest.url, object };
    await unless('refused', site.client.issueRemoteLinks.createOrUpdateRemoteIssueLink(link));
  }
  // The ask has a comment of its own, which ties each reply to the ask above it.
  const body = commentOf(site, STATUS, statusMarkdown({ ...update, ask: null }, commentCommands), key);
  if (status?.body === bodyOf(RichText.parse(site.edition.written(body)))) return;
  // Where it cannot be edited, a new one is posted. That notifies the watchers, so only a new stage is worth it.
  if (!status || (!(await edit(site, key, status.id, body)) && stageIn(status.body) !== stage))
    await post(site, key, body);
}

async function ensureAsk(site: Site, thread: JiraComment[], update: StatusUpdate): Promise<void> {
  const { key, ask, settled } = update;
  const lastId = lastAskId(thread);
  const last = lastId === null ? undefined : thread.findLast((comment) => hasMark(comment, askMark(lastId)));
  const content = last?.document.content ?? [];
  const isShowing = content.length > 0 && content.at(-1)?.type !== 'panel';
  if (isShowing && lastId === ask?.id) return;

  if (last && isShowing) {
    const how = settled.findLast(({ askId }) => askId === lastId)?.text ?? 'No longer asked.';
    const paragraph = { type: 'paragraph', content: [{ type: 'text', text: inertText(how) }] };
    // Our Markdown never makes a panel, so one at the end can only be this.
    const panel = { type: 'panel', attrs: { panelType: 'note' }, content: [paragraph] };
    const asked = content.filter((node) => node !== content.at(-1) || !plainText(node).startsWith('Reply with'));
    await edit(site, key, last.id, documentOf([...asked, panel]));
  }
  if (ask) await post(site, key, commentOf(site, askMark(ask.id), askMarkdown(ask, commentCommands(ask)), key));
}

async function post(site: Site, key: string, comment: AdfDocument): Promise<void> {
  await site.client.call('POST', `issue/${key}/comment`, { data: await payloadOf(site, comment) });
}

/** False when Jira forbids it. */
async function edit(site: Site, key: string, id: string, comment: AdfDocument): Promise<boolean> {
  const editing = site.editQuietly('comment', `issue/${key}/comment/${id}`, await payloadOf(site, comment));
  return (await unless(FORBIDDEN, editing)) !== null;
}

/** A service desk shows a comment to the customer, unless it is marked as an internal note. */
async function payloadOf(site: Site, comment: AdfDocument): Promise<object> {
  const internal = [{ key: 'sd.public.comment', value: { internal: true } }];
  return { body: site.edition.written(comment), ...((await site.access()).isServiceDesk && { properties: internal }) };
}
