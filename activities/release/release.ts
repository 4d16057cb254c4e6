import { setTimeout as sleep } from 'node:timers/promises';
import { type Failure, short } from '../../domain/card/work.ts';
import { hashOf } from '../../domain/hash.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import {
  type DeployFailure,
  type DeployOrder,
  isTakenBack,
  type LiveStatus,
  type StatusQuery,
  type Versions,
} from '../../domain/release.ts';
import { code, fenced, paragraphs } from '../../domain/text/markdown.ts';
import { gateAlone } from '../gate/base.ts';
import { isRed } from '../gate/gate.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';
import { keepOnly, openReleaseCheckout, type ReleaseCheckout } from './checkout.ts';
import { hasBegun, runRecorded } from './progress.ts';

const HEALTH_POLL = 1000;
const HASH = /\b[0-9a-f]{7,64}\b/gi;

type Health = { live: string } | { live: null; text: string };

const failureText = ({ name, tail }: Failure): string => paragraphs(`${code(name)} failed:`, fenced(tail));

/** Each attempt has its own log, so a retry of the same commit is another run. */
const runId = (kind: 'release' | 'rollback', { commit, previous, log }: DeployOrder): string =>
  hashOf([kind, commit, previous, log], 16);

/** Null while the project is paused. */
export async function liveStatus(context: StepContext, query: StatusQuery): Promise<LiveStatus | null> {
  const { mirror } = context.project;
  if (await context.host.gateway.isPaused(query.project)) return null;
  const { tip } = await mirror.fetchBase();
  const inOrder = await oldestFirst(mirror, query.commits);
  // A mistake in the newest charter is no reason to stop the release of an earlier commit.
  const newest = await charterAt(context.project, tip).catch((error) => (query.withTip ? Promise.reject(error) : null));
  if (newest?.release.length === 0) return { live: null, contained: [], inOrder, turnedOff: true };
  if (query.withTip && !inOrder.includes(tip)) inOrder.push(tip);
  const redTip = query.withTip ? await gateAlone(context, tip, { rerun: isRed }) : null;
  const checkout = await openReleaseCheckout(context, inOrder.at(-1) ?? '', 'as it is');
  const { health } = await charterAt(context.project, checkout.commit);
  const { live: reported } = await healthOf(context, checkout, health);
  const live = reported && query.unfinished.includes(reported) ? query.live : reported;

  const contained: string[] = [];
  const undone: string[] = [];
  for (const commit of query.commits) {
    if (live && (await mirror.isAncestor(commit, live))) contained.push(commit);
    else if (commit !== checkout.commit && (await isUndone(mirror, commit, checkout.commit))) undone.push(commit);
  }
  // The gate and the health check may have taken minutes.
  if (await context.host.gateway.isPaused(query.project)) return null;
  return { live, contained, inOrder, undone, ...(query.withTip && { tip, redTip }) };
}

export async function deploy(context: StepContext, order: DeployOrder): Promise<DeployFailure | null> {
  const { commit, previous, interrupted } = order;
  const { mirror } = context.project;
  await mirror.fetchBase();
  const { release, health } = await charterAt(context.project, commit);
  if (previous && !(await mirror.isAncestor(previous, commit))) {
    const text = `${short(commit)} was not released: it does not contain ${short(previous)}, which is live. Merge that into the base.`;
    return { text, ran: false };
  }
  const id = runId('release', order);
  const isLive = (live: string): Promise<boolean> => mirror.isAncestor(commit, live);
  if (interrupted) {
    const checkout = await openReleaseCheckout(context, commit, 'as it is');
    // It may still be running on the host that was lost.
    if (!(await hasBegun(context, id))) await awaitHealth(context, checkout, health, isLive);
    const { live } = await healthOf(context, checkout, health);
    if (live && !(await mirror.isAncestor(live, commit))) {
      const text = `The release of ${short(commit)} was interrupted, and some of its commands may not have run. They were not run now, because ${short(live)} has been put live since.`;
      return { text, ran: false };
    }
  }

  const { checkout, failure } = await runRecorded(context, { id, commit, replaces: previous, commands: release });
  const unwell = failure ? failureText(failure) : await awaitHealth(context, checkout, health, isLive);
  if (unwell)
    return { text: paragraphs(`The release of ${short(commit)} failed.`, unwell), ran: !checkout.setUpFailure };
  await keepOnly(context, [commit, previous]);
  return null;
}

export async function rollBack(context: StepContext, order: DeployOrder): Promise<string> {
  const { commit, previous, interrupted } = order;
  if (!previous) return 'There is no earlier healthy release to go back to.';
  await context.project.mirror.fetchBase();
  const failed = await charterAt(context.project, commit);
  // The commands run in a checkout of the earlier commit, whose scripts may have other names.
  const earlier = await charterAt(context.project, previous).catch(() => null);
  const { rollback, health } = earlier?.rollback.length ? earlier : failed;
  const well = (live: string): string => `${short(live)} is live and healthy.`;
  const { live: found } = await healthOf(
    context,
    await openReleaseCheckout(context, commit, 'as it is'),
    failed.health,
  );
  // The first command of a rollback may have brought the old commit back, with more of them still to run.
  const halfDone = interrupted && found === previous && rollback.length > 0;
  if (found && found !== commit && !halfDone) return well(found);
  if (rollback.length === 0) return 'The charter has no `rollback`, so nothing was undone. Check what is live.';

  const run = { id: runId('rollback', order), commit: previous, replaces: commit, commands: rollback };
  const { checkout, failure } = await runRecorded(context, run);
  const unwell = failure
    ? failureText(failure)
    : await awaitHealth(context, checkout, health, async (live) => live === previous);
  return unwell
    ? paragraphs('The rollback failed too. Check what is live.', unwell)
    : `It was rolled back. ${well(previous)}`;
}

async function healthOf({ project }: StepContext, checkout: ReleaseCheckout, commands: string[]): Promise<Health> {
  const { failure, stdout } = await checkout.look(commands);
  if (failure) return { live: null, text: failureText(failure) };
  for (const hash of (stdout.match(HASH) ?? []).slice(0, 20)) {
    const live = await project.mirror.commitNamed(hash.toLowerCase());
    if (live) return { live };
  }
  return {
    live: null,
    text: paragraphs('The health check passes, but does not print a commit of this repository:', fenced(stdout)),
  };
}

/** Null once a commit that `fits` is live and well. Otherwise what the last check found. */
async function awaitHealth(
  context: StepContext,
  checkout: ReleaseCheckout,
  commands: string[],
  fits: (live: string) => Promise<boolean>,
): Promise<string | null> {
  const deadline = Date.now() + context.project.policy.timeouts.health;
  for (;;) {
    const health = await healthOf(context, checkout, commands);
    if (health.live !== null && (await fits(health.live))) return null;
    if (Date.now() >= deadline)
      return health.live === null ? health.text : `The health check reports ${short(health.live)}.`;
    await sleep(HEALTH_POLL, null, { signal: context.heartbeat.signal });
  }
}

async function oldestFirst(mirror: Mirror, commits: string[]): Promise<string[]> {
  const ordered: string[] = [];
  for (const commit of commits) {
    let index = ordered.length;
    while (index > 0 && !(await mirror.isAncestor(ordered[index - 1] ?? commit, commit))) index--;
    ordered.splice(index, 0, commit);
  }
  return ordered;
}

/** Whether `later` has nothing left of what `commit` changed, because that was reverted or wholly rewritten. */
async function isUndone(mirror: Mirror, commit: string, later: string): Promise<boolean> {
  const [parent = commit] = await mirror.firstParents(commit, 2);
  const files = await mirror.changes(parent, commit);
  const commits = [parent, commit, later];
  const trees = await Promise.all(commits.map((at) => mirror.filesByPath(at)));
  const standing = new Set((await mirror.listFiles(later)).map(({ id }) => id));
  for (const { path, lines } of files) {
    const [before, after, now] = trees.map((tree) => tree.get(path)?.id);
    // A new file that is gone may only have been moved.
    if (now === after || (!now && after && standing.has(after))) return false;
    if (now === before || !lines) continue;
    if (!isTakenBack((await Promise.all(commits.map((at) => mirror.readFile(at, path)))) as Versions)) return false;
  }
  return files.length > 0;
}
