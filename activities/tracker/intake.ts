import { log } from '@temporalio/activity';
import { startDenial } from '../../domain/access/cards.ts';
import { judgedAgainst } from '../../domain/card/pull-request.ts';
import type { CardOrPlan } from '../../domain/card-or-plan.ts';
import { PermanentError } from '../../domain/faults.ts';
import { hashOf } from '../../domain/hash.ts';
import { type CardRecord, recordOf } from '../../domain/overview/record.ts';
import { statusUpdateOfRecord, viewOfRecord } from '../../domain/overview/record-views.ts';
import { latestRecord, readRecordOrNull } from '../../domain/overview/records.ts';
import { viewOf } from '../../domain/overview/views.ts';
import { stillWants } from '../../domain/plan/members.ts';
import type { PullRequest } from '../../domain/ports/code-host.ts';
import type { Listed } from '../../domain/ports/gateway.ts';
import type { Conversation, TrackerCard, TrackerReply } from '../../domain/ports/tracker.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { refusal } from '../../domain/text/asks.ts';
import { COMMENT_HELP } from '../../domain/text/commands.ts';
import { withWholeHistory } from '../../domain/work-item/archive.ts';
import { type Assignment, planOf } from '../../domain/work-item/assignment.ts';
import { judgeLate } from '../../domain/work-item/follow-up.ts';
import { labelled } from '../../domain/work-item/labels.ts';
import { type CardId, isLiveCheck } from '../../domain/work-item/names.ts';
import { wasCancelled } from '../../domain/work-item/replies.ts';
import type { Intent, Reply } from '../../domain/work-item/reply.ts';
import { hasEnded } from '../../domain/work-item/stage.ts';
import { mergeOf, sourceOf, textHash } from '../../domain/work-item/state.ts';
import type { WatchOrder } from '../types.ts';
import { fileFollowUp, startIfAllowed } from './access.ts';
import { backlogStarts, type NextStart } from './backlog.ts';
import { type Control, runJobs } from './control.ts';

export function tellSettings({ gateway }: Control, { settings }: WatchOrder, running: Listed[]): Promise<void> {
  const mark = hashOf(settings, 16);
  const behind = running.filter(({ watch }) => watch.settings !== mark);
  return runJobs(behind.map((card) => () => gateway.inform(card.view, [{ kind: 'settings', settings }])));
}

/** Makes the running cards match the tracker's open ones. False when it has ended some of those itself. */
export async function takeIn(
  control: Control,
  order: WatchOrder,
  open: TrackerCard[],
  running: Listed[],
): Promise<boolean> {
  let settled = true;
  const known = new Map(running.map((listed) => [listed.view.key, listed]));
  const listed = new Set(open.map(({ key }) => key));
  const missing = running.filter(({ view }) => !listed.has(view.key) && view.stage !== 'in_staging');
  const byPriority = open.toSorted((a, b) => a.priority - b.priority);
  const nextStart = backlogStarts(control, order, open.filter(({ key }) => !known.has(key)).length);
  await runJobs([
    () => tellSettings(control, order, running),
    ...missing.map((card) => () => confirmGone(control, card)),
    ...byPriority.map((card) => async () => {
      if (await takeOne(control, order, card, known.get(card.key), nextStart)) settled = false;
    }),
  ]);
  return settled;
}

/** Starts an open card, or tells it what has changed. True when it wrote the card's ending instead. */
async function takeOne(
  control: Control,
  { project, settings }: WatchOrder,
  card: TrackerCard,
  listed?: Listed,
  nextStart?: NextStart,
): Promise<boolean> {
  const { gateway } = control;
  const id = { project, key: card.key };
  const source = sourceOf(card);
  const known = listed ?? (await gateway.look(id));
  if (known?.running) {
    const edited = known.watch.source !== hashOf(source.problem ?? source, 16);
    const events = [
      ...(edited ? [{ kind: 'source', source } as const] : []),
      ...(!listed && known.watch.settings !== hashOf(settings, 16) ? [{ kind: 'settings', settings } as const] : []),
    ];
    if (events.length > 0) await gateway.inform(id, events);
    return false;
  }
  if (isLiveCheck(card)) return false;
  const { tracker, standsOnBase } = control.project(project);
  const last = await lastRun(control, id, known);
  // The list may be older than the card's ending.
  if ((known || last) && (await tracker.read(card.key))?.state !== 'open') return false;
  if (last?.stage === 'done') {
    // A file that was emptied or cut off has lost its ending, and nobody has reopened it.
    if (card.problem) return false;
    const commit = mergeOf(last)?.commit;
    // The same text was merged already, so its ending was overwritten, as by an editor that had the file open.
    const isSame =
      textHash(last.source) === textHash(card) && labelled(last.source, 'report') === labelled(card, 'report');
    if (isSame && (!commit || (await standsOnBase(commit)))) {
      await tracker.ensureReport(statusUpdateOfRecord(last));
      return true;
    }
  }
  // Read before the new run writes its own status. The card's host then asks the base whether it has landed.
  const reported = await tracker.reportedStage?.(card.key);
  // Reopening a card does not bring back a status from before its cancel. An editor that had the file open does.
  if (last && wasCancelled(last) && reported && !hasEnded(reported)) {
    await tracker.ensureReport(statusUpdateOfRecord(last));
    return true;
  }
  const assignment = known && labelled(source, 'planned') ? await standingAssignment(control, id) : null;
  await startIfAllowed(control, { ...id, source, settings, assignment, reported }, nextStart);
  return false;
}

/** The record of a card that is not running. It outlives the workflow, which stands in for one that is lost. */
async function lastRun({ artifacts, gateway }: Control, id: CardId, known: Listed | null): Promise<CardRecord | null> {
  if (!known) return latestRecord(artifacts, id);
  if (!hasEnded(known.view.stage)) return null;
  const stored = await readRecordOrNull(artifacts, { ...id, runId: known.view.life });
  return stored ?? recordOf(await withWholeHistory(artifacts, await gateway.state(id)));
}

/** A plan's card that begins again spends the plan's money, for as long as the plan wants it. */
async function standingAssignment({ gateway }: Control, id: CardId): Promise<Assignment | null> {
  const { assignment } = await gateway.state(id);
  const plan = assignment && planOf(id, assignment);
  const state = plan && (await gateway.look(plan))?.running ? await gateway.state(plan) : null;
  return state?.kind === 'plan' && stillWants(state, id) ? assignment : null;
}

/** A list can lag behind a write, so a card is dropped only on the word of a direct read. */
async function confirmGone(control: Control, { view, watch }: Listed): Promise<void> {
  const { tracker, codeHost, baseBranch } = control.project(view.project);
  const card = await tracker.read(view.key);
  if (card?.state === 'open') return;
  // Trackers close an issue when its pull request merges. If the code host is down, the card asks it before it ends.
  const pull =
    watch.pull &&
    (await codeHost.pullRequests
      ?.read(watch.pull.number)
      .then((read) => judgedAgainst(read, baseBranch))
      .catch(() => null));
  if (pull?.mergedCommit) return void (await control.gateway.inform(view, [{ kind: 'pull', pull }]));
  await control.gateway.inform(view, [{ kind: 'withdrawn', why: whyGone(card) }]);
}

function whyGone(card: TrackerCard | null): string {
  if (!card) return 'It was deleted from the tracker.';
  if (card.state === 'withdrawn') return 'It was closed in the tracker, or its label was removed.';
  return `The tracker shows it as ${card.state}.`;
}

/** Turns people's comments into signals, each card's in order, and tells each whose comment did nothing. */
export async function relayComments(
  control: Control,
  order: WatchOrder,
  conversation: Pick<Conversation, 'ensureComment'>,
  replies: Command[],
): Promise<void> {
  async function relayCard(key: string): Promise<void> {
    const notes = new Map<string, string>();
    for (const reply of replies.filter((each) => each.key === key)) {
      const text = await relay(control, order, reply);
      // A stranger is told once on each card, so that nobody can make the factory spend its quota on answers.
      if (text) notes.set(reply.allowed || reply.edited ? reply.id : `stranger ${reply.author}`, text);
    }
    for (const [id, text] of notes) {
      await conversation.ensureComment(key, { id, text }).catch((error: unknown) => {
        // A note that will never be taken, as on a locked issue, must not hold the cursor back for ever.
        if (!(error instanceof PermanentError)) throw error;
        log.warn(`${order.project}: could not answer a comment on ${key}: ${control.mask(error.message)}`);
      });
    }
  }
  await runJobs([...new Set(replies.map(({ key }) => key))].map((key) => () => relayCard(key)));
}

async function relay(control: Control, order: WatchOrder, comment: Command): Promise<string | null> {
  const { gateway } = control;
  const { project } = order;
  const { key, intent, author } = comment;
  const card = await gateway.look({ project, key });
  if (!comment.allowed) return card?.running ? (comment.edited ? refusal.edited : refusal.stranger(author)) : null;
  const record = card ? null : await latestRecord(control.artifacts, { project, key });
  if (!card) {
    const source = await control.project(project).tracker.read(key);
    if (source?.unauthorized) return refusal.unauthorized;
    // An issue that was never handed to this project may be another's.
    if (!source || source.state === 'withdrawn' || isLiveCheck(source)) return null;
    if (source.state !== 'open' && !record) return refusal.forgotten(key);
    const unstarted = source.state === 'open' && startDenial(project, order.settings.policy.access, source);
    if (unstarted) return `Jidoka has not started this card. ${unstarted}`;
    // The tracker's list can lag behind its comments.
    if (source.state === 'open') await takeOne(control, order, source);
  }
  if (!intent) return COMMENT_HELP;
  if (intent.kind === 'approve' && comment.cut) return refusal.cut(key);

  const reply = replyIn(comment, intent);
  const outcome = await gateway.reply({ project, key }, reply);
  // Throwing keeps the cursor where it is. The card takes the same id only once.
  if (outcome?.status === 'queued') throw new Error(`${key} has not processed a comment yet.`);
  if (outcome) return outcome.status === 'refused' ? outcome.text : null;

  const judged = (ended: CardOrPlan) => judgeLate(viewOf(ended), ended.replies, reply);
  const late = record
    ? judgeLate(viewOfRecord(record), record.replies, reply)
    : judged(await gateway.state({ project, key }));
  if ('status' in late) return late.status === 'refused' ? late.text : null;
  return fileFollowUp(control, order, late.followUp, reply.by);
}

type Command = TrackerReply & { onPull?: boolean };

/** A pull request shows no ask, so a command there answers the one that was open when it was written. It approves only what it shows. */
export function commandsOn({ commands = [], head }: PullRequest, { key, ask, askedAt }: CardView): Command[] {
  return commands.map(({ writtenAt, commit = head, ...command }) => {
    const wasOpen = ask && askedAt !== null && writtenAt >= askedAt;
    const isUnseen = command.intent?.kind === 'approve' && (ask?.kind !== 'merge' || commit !== head);
    return { ...command, key, askId: wasOpen && !isUnseen ? ask.id : null, onPull: true };
  });
}

/** A comment's command as a reply. It has the comment's id, so it may be relayed any number of times. */
export function replyIn(
  { id, author, account = `tracker:${author}`, askId: shown, onPull }: Command,
  intent: Intent,
): Reply {
  // Feedback and a cancel are about the card, whatever it was asking when they were written.
  const aboutTheCard = intent.kind === 'feedback' || (intent.kind === 'control' && intent.action === 'cancel');
  const askId = aboutTheCard ? null : (shown ?? (intent.kind === 'control' ? 'none' : null));
  const place = onPull
    ? ({ via: 'pull request', identifiedBy: 'code-host' } as const)
    : ({ via: 'tracker', identifiedBy: 'tracker' } as const);
  return { ...intent, id, askId, by: { name: author, ...place, account } };
}
