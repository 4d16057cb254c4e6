import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { activityInfo, log } from '@temporalio/activity';
import { judgedAgainst } from '../../domain/card/pull-request.ts';
import { hasMoved, isBranch } from '../../domain/card/refs.ts';
import { messageOf } from '../../domain/faults.ts';
import { judgeChecks, namedChecks } from '../../domain/gate/hosted-checks.ts';
import { hashOf } from '../../domain/hash.ts';
import { tail } from '../../domain/limits.ts';
import type { Watch } from '../../domain/overview/views.ts';
import { POLL_SHIFT } from '../../domain/policy.ts';
import type { PullRequests } from '../../domain/ports/code-host.ts';
import type { Listed } from '../../domain/ports/gateway.ts';
import type { WatchOrder } from '../types.ts';
import { withBlockers } from './blockers.ts';
import { type Control, runJobs } from './control.ts';
import { commandsOn, relayComments, takeIn, tellSettings } from './intake.ts';
import { type OpenCards, openCardsIn } from './open-cards.ts';
import { offerSwap } from './swaps.ts';
import { watchWaits } from './waits.ts';

/** Temporal Cloud bills the heartbeats that would bring a cancel, but not a look at the workflow. */
const LOOK_EVERY = 1000;
/** A pass takes longer with more cards, so the rest between passes grows with them. */
const REST_PER_CARD = 10;
/** A merge looks at the card's refs itself, so the poll only spares a person an approval that comes to nothing. */
const REFS_EVERY = 30_000;
const BRANCHES = 'refs/heads/jidoka/';

/** This process's last poll of each project. A workflow may begin the next before that one has ended. */
const latest = new Map<string | undefined, Promise<unknown>>();

/** The project's one poll. A cancel ends it after the pass that is under way. */
export function watch(control: Control, order: WatchOrder, signal: AbortSignal): Promise<string | null> {
  const id = activityInfo().workflowExecution?.workflowId;
  const polling = Promise.allSettled([latest.get(id)]).then(() => poll(control, order, signal));
  latest.set(id, polling);
  return polling;
}

async function poll(control: Control, order: WatchOrder, signal: AbortSignal): Promise<string | null> {
  const { project, settings } = order;
  const { tracker, codeHost } = control.project(project);
  const complaints = new Map<string, string>();
  const open = openCardsIn(tracker);
  const passDue = (): number => open.passedAt + Math.max(settings.policy.poll, open.all.length * REST_PER_CARD);
  let { cursor, hint } = order;
  let seen: string | undefined;
  let told = false;
  let refsDue = 0;

  /** A vendor that is down must not stop the parts that do not need it, or fill the log. */
  async function part(name: string, job: () => Promise<void>): Promise<void> {
    try {
      await job();
      complaints.delete(name);
    } catch (error) {
      const message = control.mask(messageOf(error));
      if (complaints.get(name) !== message) log.warn(`${project}: could not ${name}: ${message}`);
      complaints.set(name, message);
    }
  }

  for (const end = Date.now() + POLL_SHIFT; ; ) {
    let listing: Promise<Listed[]> | undefined;
    const running = (): Promise<Listed[]> => (listing ??= control.gateway.running(project));
    let relayed = 0;
    // However many webhooks come, a whole pass is made as often as without them, and no more often.
    const whole = !hint || Date.now() >= passDue();
    const { keys = [], comments = false, pulls = false } = hint ?? {};

    await part('tell the cards their settings', async () => {
      if (told || !whole) return;
      await tellSettings(control, order, await running());
      told = true;
    });
    await part('read the tracker', async () => {
      if (keys.length > 0) await takeHinted(control, order, open, keys);
      if (!whole) return;
      const cards = await withBlockers(control, project, await open.list());
      // The count tells of a card that has ended and is open again, which the tracker alone does not.
      const mark = hashOf([cards, await control.gateway.countRunning(project)]);
      if (mark === seen) return;
      // Listed after the tracker was read, so that a card that has just been added is known to be running.
      listing = undefined;
      // An ending may be overwritten again before the next pass, which then has the same list.
      seen = (await takeIn(control, order, cards, await running())) ? mark : undefined;
    });
    await part('read the comments', async () => {
      if (!tracker.conversation || !(whole || comments)) return;
      const read = await tracker.conversation.replies(cursor);
      await relayComments(control, order, tracker.conversation, read.replies);
      cursor = read.cursor;
      relayed = read.replies.length;
    });
    await part('read the pull requests', async () => {
      if (codeHost.pullRequests && (whole || pulls))
        await watchPulls(control, order, codeHost.pullRequests, await running());
    });
    await part("read the cards' refs", async () => {
      if (open.all.length === 0 || !(whole || pulls) || Date.now() < refsDue) return;
      refsDue = Date.now() + REFS_EVERY;
      await watchRefs(control, order, await running());
    });
    // It lists nothing itself. The part above does so twice a minute.
    await part('look at what the cards wait for', async () => listing && watchWaits(control, project, await listing));
    await part('compare the reviewers', async () => (seen ? offerSwap(control, order, open.all) : undefined));

    if (whole) open.passedAt = Date.now();
    hint = null;

    // The workflow keeps the cursor, so it is handed over as soon as losing it would matter.
    if (relayed > 0 || (cursor !== null && order.cursor === null) || Date.now() > end) return cursor;
    const due = passDue();
    do {
      await sleep(Math.max(0, Math.min(LOOK_EVERY, due - Date.now())), null, { signal }).catch(() => {});
      if (signal.aborted || !(await control.gateway.awaits(activityInfo()).catch(() => true))) return cursor;
    } while (Date.now() < due);
  }
}

async function takeHinted(control: Control, order: WatchOrder, cards: OpenCards, hinted: string[]): Promise<void> {
  const keys = await cards.read(hinted);
  const open = (await withBlockers(control, order.project, cards.all)).filter(({ key }) => keys.includes(key));
  const known = await Promise.all(keys.map((key) => control.gateway.look({ project: order.project, key })));
  await takeIn(
    control,
    order,
    open,
    known.flatMap((card) => (card?.running ? card : [])),
  );
}

/** Tells the cards that wait for a person of pushes to their refs. One request serves them all. */
async function watchRefs(control: Control, { project }: WatchOrder, running: Listed[]): Promise<void> {
  const watched = running.flatMap(({ view, watch: { refs } }) => (refs ? { view, refs } : []));
  if (watched.length === 0) return;
  const named = watched.flatMap(({ refs }) =>
    Object.keys(refs.seen).filter((ref) => isBranch(ref) && !ref.startsWith(BRANCHES)),
  );
  const tips = [...(await control.project(project).listRefs(['refs/jidoka/work/', BRANCHES, ...named]))];
  await runJobs(
    watched.map(({ view, refs }) => async () => {
      const moved = tips.filter(([ref, tip]) => hasMoved(refs, ref, tip));
      if (moved.length > 0) await control.gateway.inform(view, [{ kind: 'refs', tips: Object.fromEntries(moved) }]);
    }),
  );
}

/** A card that waits for hosted checks. */
type Awaiting = Pick<Listed, 'view'> & NonNullable<Watch['checks']>;

/** Tells each card what has become of its pull request, and of the checks that it waits for. */
async function watchPulls(control: Control, order: WatchOrder, pulls: PullRequests, running: Listed[]): Promise<void> {
  const watched = running.filter(({ watch, view }) => watch.pull && !view.mergedCommit);
  if (watched.length === 0) return;
  const { baseBranch } = control.project(order.project);
  const listed = await pulls.readAll(watched.flatMap(({ watch }) => watch.pull?.number ?? []));
  const read = await Promise.all(listed.map((pull) => judgedAgainst(pull, baseBranch)));
  const byNumber = new Map(read.map((pull) => [pull.number, pull]));

  const awaited = watched.flatMap(({ view, watch }) => {
    const pull = byNumber.get(watch.pull?.number ?? 0);
    return watch.checks && pull?.state === 'open' ? { view, ...watch.checks, target: pull.baseBranch } : [];
  });

  await runJobs([
    ...watched.map(({ view, watch }) => async () => {
      const pull = byNumber.get(watch.pull?.number ?? 0);
      if (!pull || hashOf(pull, 16) === watch.pull?.seen) return;
      // The list may lag behind the card, whose ask decides what a command answers.
      const now = pull.commands && (await control.gateway.look(view));
      const answers = {
        ensureComment: async (_: string, comment: { id: string; text: string }) =>
          pulls.ensureComment?.(pull.number, comment),
      };
      if (now) await relayComments(control, order, answers, commandsOn(pull, now.view));
      await control.gateway.inform(view, [{ kind: 'pull', pull }]);
    }),
    ...[...new Set(awaited.map(({ target }) => target))].map((branch) => async () => {
      const cards = awaited.filter(({ target }) => target === branch);
      const named = await namedChecks(pulls, order.settings.policy, branch ?? (await baseBranch()));
      await watchChecks(control, order, pulls, named, cards);
    }),
  ]);
}

async function watchChecks(
  control: Control,
  { settings: { policy } }: WatchOrder,
  pulls: PullRequests,
  named: string[],
  awaited: Awaiting[],
): Promise<void> {
  /** Gives whether there was anything to tell. */
  async function tell({ view, head, since }: Awaiting): Promise<boolean> {
    const verdict = judgeChecks(await pulls.checks(head), named, Date.now() >= since + policy.timeouts.grace);
    if (verdict.kind === 'pending') return false;
    const failure =
      verdict.kind === 'red'
        ? { name: verdict.name, tail: tail(control.mask(await pulls.failureLog(head, verdict.name))) }
        : null;
    await control.gateway.inform(view, [{ kind: 'checks', head, failure }]);
    return true;
  }

  await runJobs(awaited.filter(({ view }) => !view.ask).map((card) => () => tell(card)));
  // Cards that wait for a person must not add to an idle poll. One is drawn, and the next only when that had news.
  const parked = awaited.filter(({ view }) => view.ask);
  while (parked.length > 0) {
    const [drawn] = parked.splice(randomInt(parked.length), 1);
    if (!drawn || !(await tell(drawn))) return;
  }
}
