import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Failure, short } from '../../domain/card/work.ts';
import { hashOf } from '../../domain/hash.ts';
import { tail } from '../../domain/limits.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { ProcessGroup } from '../../domain/ports/shell.ts';
import type { Deployment, LiveStatus, StatusQuery } from '../../domain/release.ts';
import { code, durationText, fenced, paragraphs } from '../../domain/text/markdown.ts';
import { checkoutFor } from '../workspace/checkouts.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';
import { setUpFresh } from '../workspace/set-up.ts';

const HEALTH_POLL = 1000;
const HASH = /\b[0-9a-f]{7,64}\b/gi;

type Health = { live: string } | { live: null; text: string };

const failureText = ({ name, tail }: Failure): string => paragraphs(`${code(name)} failed:`, fenced(tail));

/** Null while the project is paused, unless a release was under way. */
export async function liveStatus(
  context: StepContext,
  { project, commits, awaiting }: StatusQuery,
): Promise<LiveStatus | null> {
  const { mirror } = context.project;
  if (!awaiting && (await context.host.gateway.isPaused(project))) return null;
  await mirror.fetchBase();
  const inOrder = await oldestFirst(mirror, commits);
  const checkout = await openReleaseCheckout(context, inOrder.at(-1) ?? '', 'as it is');
  const { health } = await charterAt(context.project, checkout.commit);
  if (awaiting) await awaitHealth(context, checkout, health, (live) => mirror.isAncestor(awaiting, live));
  const { live } = await healthOf(context, checkout, health);
  const contained = [];
  for (const commit of commits) if (live && (await mirror.isAncestor(commit, live))) contained.push(commit);
  return { live, contained, inOrder };
}

export async function deploy(context: StepContext, { commit, previous }: Deployment): Promise<string | null> {
  const { mirror } = context.project;
  await mirror.fetchBase();
  const { release, health } = await charterAt(context.project, commit);
  if (previous && !(await mirror.isAncestor(previous, commit))) {
    return `${short(commit)} was not released: it does not contain ${short(previous)}, which is live. Merge that into the base.`;
  }
  const checkout = await openReleaseCheckout(context, commit, 'clean');
  const { failure } = await checkout.change(release, previous);
  const unwell = failure
    ? failureText(failure)
    : await awaitHealth(context, checkout, health, (live) => mirror.isAncestor(commit, live));
  if (unwell) return paragraphs(`The release of ${short(commit)} failed.`, unwell);
  await keepOnly(context, [commit, previous]);
  return null;
}

export async function rollBack(context: StepContext, { commit, previous }: Deployment): Promise<string> {
  if (!previous) return 'There is no earlier healthy release to go back to.';
  await context.project.mirror.fetchBase();
  const { rollback, health } = await charterAt(context.project, commit);
  const well = (live: string): string => `${short(live)} is live and healthy.`;
  const { live: found } = await healthOf(context, await openReleaseCheckout(context, commit, 'as it is'), health);
  if (found && found !== commit) return well(found);
  if (rollback.length === 0) return 'The charter has no `rollback`, so nothing was undone. Check what is live.';

  const checkout = await openReleaseCheckout(context, previous, 'clean');
  const { failure } = await checkout.change(rollback, commit);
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

// Where release commands run: a checkout of one landed commit, which stays while that commit may be live.

interface Ran {
  failure: Failure | null;
  stdout: string;
}

/** Commands run in order, up to the first that fails. */
export interface ReleaseCheckout {
  commit: string;
  /** Puts this commit live in place of `previous`. What the commands start stays running. */
  change(commands: string[], previous: string | null): Promise<Ran>;
  /** Leaves nothing running. */
  look(commands: string[]): Promise<Ran>;
}

const prefixOf = ({ step }: StepContext): string => `${hashOf(step.project, 8)}-`;

async function openReleaseCheckout(
  outer: StepContext,
  commit: string,
  state: 'clean' | 'as it is',
): Promise<ReleaseCheckout> {
  const { host, project, log, heartbeat } = outer;
  const { workspaces, processes } = host.releases;
  const context = { ...outer, workspace: workspaces.open(`${prefixOf(outer)}${short(commit)}`) };
  const opened = await checkoutFor(context, 'gate');
  let setUp: Failure | null = null;
  if (state === 'clean' || !opened.git.exists()) {
    setUp = await setUpFresh(context, opened, await charterAt(project, commit), { commit, base: commit });
  }

  async function run(command: string, group: ProcessGroup, timeout: number, previous: string | null): Promise<Ran> {
    const env = {
      ...opened.env,
      ...project.secrets(project.releasing.env),
      JIDOKA_COMMIT: commit,
      JIDOKA_PREVIOUS: previous ?? '',
    };
    log.line(`$ ${command}`);
    const order = { command, cwd: opened.git.dir, env, group, timeout, signal: heartbeat.signal, log: log.write };
    const result = await project.releasing.shell.run(order);

    const stdout = host.mask(result.stdout);
    if (result.kind === 'exited' && result.code === 0) return { failure: null, stdout };
    const ending =
      result.kind === 'exited'
        ? `It exited with code ${result.code}.`
        : `It was stopped within ${durationText(timeout)}.`;
    return { failure: { name: command, tail: `${tail(host.mask(result.tail), 2000)}\n${ending}` }, stdout };
  }

  async function inOrder(commands: string[], runOne: (command: string) => Promise<Ran>): Promise<Ran> {
    let all = { failure: setUp, stdout: '' };
    for (const command of commands) {
      if (all.failure) break;
      const { failure, stdout } = await runOne(command);
      all = { failure, stdout: all.stdout + stdout };
    }
    return all;
  }

  const { timeouts } = project.policy;
  return {
    commit,
    change: (commands, previous) =>
      inOrder(commands, async (command) => {
        // A release command that a killed host left running must not race with the next.
        const note = `${prefixOf(outer)}running`;
        const cutShort = await workspaces.notes.get<string>(note);
        if (cutShort) await processes.group(cutShort).end();
        const name = randomUUID();
        await workspaces.notes.set(note, name);
        const ran = await run(command, processes.group(name), timeouts.gate, previous);
        await workspaces.notes.set(note, null);
        return ran;
      }),
    look: (commands) =>
      inOrder(commands, (command) => {
        const group = processes.group(randomUUID());
        return run(command, group, timeouts.health, null).finally(() => group.end());
      }),
  };
}

/** Removes the project's other release checkouts. */
async function keepOnly(context: StepContext, commits: (string | null)[]): Promise<void> {
  const { workspaces } = context.host.releases;
  const kept = commits.flatMap((commit) => (commit ? `${prefixOf(context)}${short(commit)}` : []));
  for (const { name } of await workspaces.list()) {
    if (name.startsWith(prefixOf(context)) && !kept.includes(name)) await workspaces.open(name).remove();
  }
}
