// What the factory's messages look like. A message's first block names it, so that it is found again.
import type { ActionsBlock, Button, ContextBlock, KnownBlock } from '@slack/web-api';
import { dollars } from '../../../domain/budget/usage.ts';
import { hashOf } from '../../../domain/hash.ts';
import { clip } from '../../../domain/limits.ts';
import type { Digest } from '../../../domain/overview/digest.ts';
import { cardCommand } from '../../../domain/text/commands.ts';
import { digestParts, NOTHING_NEEDED } from '../../../domain/text/digest.ts';
import { bullets, code } from '../../../domain/text/markdown.ts';
import { askTitle } from '../../../domain/text/status-update.ts';
import { APPROVAL_LABELS, type Ask, type Choice, choicesFor } from '../../../domain/work-item/ask.ts';
import type { CardId } from '../../../domain/work-item/names.ts';
import type { StatusUpdate } from '../../../domain/work-item/status-update.ts';
import type { SlackOptions } from './options.ts';
import { escaped, link, plain, richPages, richText } from './text.ts';

const HEADER = 150;
const MOST_MENTIONS = 20;
/** More messages than this for one text would flood the thread. */
const MOST_PARTS = 10;

export interface Message {
  /** What a notification shows. */
  text: string;
  blocks: KnownBlock[];
}

/** What a button does. `raise` retries under a higher cap. */
export type Press = Choice | 'raise';

/** A button's value. It names the ask that was shown, so that a click cannot settle a later one. */
export interface Target extends CardId {
  askId: string;
}

export const nameOf = {
  head: ({ project, key, life }: StatusUpdate): string => `jidoka:card:${hashOf([project, key, life], 24)}`,
  ask: (askId: string): string => `jidoka:ask:${askId}`,
  /** A message that leads up to an ask's own, or holds a part of the report. */
  part: (of: string, index: number | ''): string => `jidoka:part:${of}:${index}`,
  refusal: (id: string): string => `jidoka:refusal:${hashOf(id, 24)}`,
  digest: (id: string): string => `jidoka:digest:${hashOf(id, 24)}`,
};

const header = (text: string, name?: string): KnownBlock => ({
  type: 'header',
  block_id: name,
  text: plain(text, HEADER),
});
const context = (parts: string[]): ContextBlock => ({
  type: 'context',
  elements: [{ type: 'mrkdwn', text: parts.join('  ·  '), verbatim: true }],
});
const wholeIn = (key: string): string => `${code(cardCommand('status', key))} shows all of it.`;

/** The last block's id tells what the message shows, since Slack gives blocks back with additions of its own. */
function versioned(text: string, blocks: KnownBlock[], last: KnownBlock): Message {
  return { text, blocks: [...blocks, { ...last, block_id: `jidoka:shows:${hashOf([blocks, last], 16)}` }] };
}

export function headMessage(update: StatusUpdate): Message {
  const { project, key, title, stage, status, costUsd, url, pullRequest } = update;
  const facts = [escaped(project), `\`${stage}\``, dollars(costUsd)];
  return versioned(
    escaped(clip(`${key}: ${title}`, 300)),
    [header(`${key}: ${title}`, nameOf.head(update)), richText(status, wholeIn(key))],
    context([...facts, ...link(url, 'Card'), ...link(pullRequest?.url, 'Pull request')]),
  );
}

function labelOf(press: Press, { kind, reason }: Ask): string {
  const approve = (reason && APPROVAL_LABELS[reason]) ?? `Approve the ${kind}`;
  const labels: Record<Press, string> = {
    approve,
    answer: 'Answer',
    feedback: 'Give feedback',
    retry: 'Retry',
    raise: 'Raise the cap',
    redraft: 'Redraft the contract',
    cancel: 'Cancel the card',
  };
  return labels[press];
}

function buttons({ project, key }: CardId, ask: Ask, presses: Press[]): ActionsBlock {
  const confirm = {
    title: plain('Cancel the card?', 100),
    text: plain(`This drops ${key} and throws its work away.`, 300),
    confirm: plain('Drop it', 30),
    deny: plain('Keep it', 30),
  };
  const button = (press: Press, index: number): Button => ({
    type: 'button',
    action_id: `jidoka:${press}`,
    text: plain(labelOf(press, ask), 75),
    value: JSON.stringify({ project, key, askId: ask.id } satisfies Target),
    ...(index === 0 && { style: 'primary' }),
    ...(press === 'cancel' && { style: 'danger', confirm }),
  });
  return {
    type: 'actions',
    elements: (ask.reason === 'budget' ? presses.toSpliced(1, 0, 'raise') : presses).map(button),
  };
}

/** Null where they would be too many. */
function wholePages(markdown: string): KnownBlock[] | null {
  const pages = richPages(markdown);
  return pages.length <= MOST_PARTS ? pages : null;
}

const partTitle = (title: string, index: number, count: number): string =>
  count > 1 ? `${title} (${index + 1} of ${count})` : title;

function partMessage(key: string, title: string, name: string, page: KnownBlock): Message {
  return versioned(`${escaped(clip(key, 300))}: ${title}`, [header(title, name)], page);
}

/** What is approved has to be shown whole, so a long ask takes several messages. The last has the buttons. */
export function askMessages(update: StatusUpdate, ask: Ask, { mention, approvers }: SlackOptions): Message[] {
  // A usage limit stops every card at once, and ends by itself.
  const called = mention && ask.reason !== 'usage_limit' ? approvers.slice(0, MOST_MENTIONS) : [];
  const mentions = called.map((id) => `<@${id}>`).join(' ');
  const notes = [...(mentions ? [`For ${mentions}`] : []), ...link(update.pullRequest?.url, 'Pull request')];
  const isApprovable = choicesFor(ask).includes('approve');
  const whole = isApprovable ? wholePages(ask.text) : null;
  const rest = `${wholeIn(update.key)}${isApprovable ? ' Approve it there or on the board.' : ''}`;
  const pages = whole ?? [richText(ask.text, rest)];
  const presses = choicesFor(ask).filter((choice) => whole || choice !== 'approve');
  return pages.map((page, index) => {
    const title = partTitle(askTitle(ask), index, pages.length);
    if (index < pages.length - 1) return partMessage(update.key, title, nameOf.part(ask.id, index), page);
    return versioned(
      `${escaped(clip(update.key, 300))}: ${askTitle(ask)} ${mentions}`.trim(),
      [header(title, nameOf.ask(ask.id)), page, ...(notes.length > 0 ? [context(notes)] : [])],
      buttons(update, ask, presses),
    );
  });
}

export function reportMessages({ key, report }: StatusUpdate): Message[] {
  if (!report) return [];
  const text = report.replace(/^#### /gm, '');
  const pages = wholePages(text) ?? [richText(text, wholeIn(key))];
  return pages.map((page, index) =>
    partMessage(key, partTitle('Report', index, pages.length), nameOf.part('report', index), page),
  );
}

/** The mention notifies someone who was told that their reply was queued, and has gone on to other things. */
export function refusalMessages({ key, refusals = [] }: StatusUpdate): Message[] {
  return refusals.flatMap(({ id, account, text }) => {
    const member = /^slack:(\w+)$/.exec(account)?.[1];
    if (!member) return [];
    return versioned(
      `${escaped(clip(key, 300))}: your queued reply was refused, <@${member}>`,
      [header('A queued reply was refused', nameOf.refusal(id)), richText(text, wholeIn(key))],
      context([`For <@${member}>`]),
    );
  });
}

/** For a part that is left over when an ask has become shorter. */
export const emptiedPart = (name: string): Message =>
  partMessage('Jidoka', 'No longer part of the ask', name, context(['The other messages have all of it.']));

/** An ask's message keeps its title and its text. How it ended takes the place of the rest. */
export function endedMessage(blocks: KnownBlock[], settled: string | undefined): Message {
  const ending = settled ?? 'This is no longer asked.';
  return {
    text: escaped(ending),
    blocks: [
      ...blocks.slice(0, 2),
      { type: 'context', block_id: `jidoka:shows:${hashOf(ending, 16)}`, elements: [plain(ending, 500)] },
    ],
  };
}

export function digestMessage(shown: Digest, id?: string): Message {
  const rest = `${code('jidoka digest')} shows all of it.`;
  return {
    text: `Jidoka's digest. Needs you: ${shown.needsYou.length}.`,
    blocks: digestParts(shown).flatMap(({ heading, items }, index) => [
      header(heading, index === 0 && id ? nameOf.digest(id) : undefined),
      richText(bullets(items) || NOTHING_NEEDED, rest, index === 0 ? 7000 : 4000),
    ]),
  };
}

/** Words for one person. */
export function noteMessage(markdown: string): Message {
  return {
    text: escaped(clip(markdown, 300)) || '…',
    blocks: [richText(markdown, `${code('jidoka status')} shows more.`)],
  };
}
