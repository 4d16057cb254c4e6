import { setTimeout as sleep } from 'node:timers/promises';
import type { Mirror } from '../../domain/ports/git.ts';
import type { Move, Survey, SurveyOrder } from '../../domain/release.ts';
import { code, fenced, paragraphs } from '../../domain/wording/markdown.ts';
import { type Failure, short } from '../../domain/work.ts';
import type { Bench } from './bench.ts';
import { charterAt } from './checkouts.ts';
import { keepOnly, openSite, type Site } from './release-site.ts';

const HEALTH_POLL = 1000;
const HASH = /\b[0-9a-f]{7,64}\b/gi;

type Health = { live: string } | { live: null; text: string };

const failureText = ({ name, tail }: Failure): string => paragraphs(`${code(name)} failed:`, fenced(tail));

/** Null while the project is paused, unless a release was under way. */
export async function survey(bench: Bench, { project, commits, awaiting }: SurveyOrder): Promise<Survey | null> {
  const { mirror } = bench.project;
  if (!awaiting && (await bench.host.switchboard.isPaused(project))) return null;
  await mirror.fetchBase();
  const inOrder = await oldestFirst(mirror, commits);
  const site = await openSite(bench, inOrder.at(-1) ?? '', 'as it is');
  const { health } = await charterAt(bench.project, site.commit);
  if (awaiting) await awaitHealth(bench, site, health, (live) => mirror.isAncestor(awaiting, live));
  const { live } = await healthOf(bench, site, health);
  const contained = [];
  for (const commit of commits) if (live && (await mirror.isAncestor(commit, live))) contained.push(commit);
  return { live, contained, inOrder };
}

export async function deploy(bench: Bench, { commit, previous }: Move): Promise<string | null> {
  const { mirror } = bench.project;
  await mirror.fetchBase();
  const { release, health } = await charterAt(bench.project, commit);
  if (previous && !(await mirror.isAncestor(previous, commit))) {
    return `${short(commit)} was not released: it does not contain ${short(previous)}, which is live. Merge that into the base.`;
  }
  const site = await openSite(bench, commit, 'clean');
  const { failure } = await site.change(release, previous);
  const unwell = failure
    ? failureText(failure)
    : await awaitHealth(bench, site, health, (live) => mirror.isAncestor(commit, live));
  if (unwell) return paragraphs(`The release of ${short(commit)} failed.`, unwell);
  await keepOnly(bench, [commit, previous]);
  return null;
}

export async function rollBack(bench: Bench, { commit, previous }: Move): Promise<string> {
  if (!previous) return 'There is no earlier healthy release to go back to.';
  await bench.project.mirror.fetchBase();
  const { rollback, health } = await charterAt(bench.project, commit);
  const well = (live: string): string => `${short(live)} is live and healthy.`;
  const { live: found } = await healthOf(bench, await openSite(bench, commit, 'as it is'), health);
  if (found && found !== commit) return well(found);
  if (rollback.length === 0) return 'The charter has no `rollback`, so nothing was undone. Look at what is live.';

  const site = await openSite(bench, previous, 'clean');
  const { failure } = await site.change(rollback, commit);
  const unwell = failure
    ? failureText(failure)
    : await awaitHealth(bench, site, health, async (live) => live === previous);
  return unwell
    ? paragraphs('The rollback failed too. Look at what is live.', unwell)
    : `It was rolled back. ${well(previous)}`;
}

async function healthOf({ project }: Bench, site: Site, commands: string[]): Promise<Health> {
  const { failure, stdout } = await site.look(commands);
  if (failure) return { live: null, text: failureText(failure) };
  for (const hash of (stdout.match(HASH) ?? []).slice(0, 20)) {
    const live = await project.mirror.commitNamed(hash.toLowerCase());
    if (live) return { live };
  }
  return {
    live: null,
    text: paragraphs('The health check passes, but prints no commit of the repository:', fenced(stdout)),
  };
}

/** Null once a commit that `fits` is live and well. Otherwise what the last check found. */
async function awaitHealth(
  bench: Bench,
  site: Site,
  commands: string[],
  fits: (live: string) => Promise<boolean>,
): Promise<string | null> {
  const deadline = Date.now() + bench.project.policy.timeouts.health;
  for (;;) {
    const health = await healthOf(bench, site, commands);
    if (health.live !== null && (await fits(health.live))) return null;
    if (Date.now() >= deadline)
      return health.live === null ? health.text : `The health check reports ${short(health.live)}.`;
    await sleep(HEALTH_POLL, null, { signal: bench.pulse.signal });
  }
}

async function oldestFirst(mirror: Mirror, commits: string[]): Promise<string[]> {
  const ordered: string[] = [];
  for (const commit of commits) {
    let place = ordered.length;
    while (place > 0 && !(await mirror.isAncestor(ordered[place - 1] ?? commit, commit))) place--;
    ordered.splice(place, 0, commit);
  }
  return ordered;
}
