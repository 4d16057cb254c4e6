// The host's record of each command of a release or a rollback, so that one that was interrupted goes on where it was.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Failure } from '../../domain/card/work.ts';
import { code } from '../../domain/text/markdown.ts';
import type { StepContext } from '../workspace/context.ts';
import { openReleaseCheckout, prefixOf, type ReleaseCheckout } from './checkout.ts';

const POLL = 200;

/** The commands that put `commit` live. */
interface Run {
  id: string;
  commit: string;
  replaces: string | null;
  commands: string[];
}

/** Of the project's latest run. It is written before each command starts, and when that has ended. */
interface Progress {
  id: string;
  /** How many commands have succeeded. */
  finished: number;
  /** The next one, once it has begun. `group` names its processes. */
  running: { group: string; deadline: number } | null;
  failure: Failure | null;
}

const noteOf = (context: StepContext): string => `${prefixOf(context)}progress`;

const recorded = (context: StepContext): Promise<Progress | null> =>
  context.host.releases.workspaces.notes.get<Progress>(noteOf(context));

export const hasBegun = async (context: StepContext, id: string): Promise<boolean> =>
  (await recorded(context))?.id === id;

/** Runs the commands that have not yet succeeded in this run, in order, up to the first that fails. */
export async function runRecorded(
  context: StepContext,
  { id, commit, replaces, commands }: Run,
): Promise<{ checkout: ReleaseCheckout; failure: Failure | null }> {
  const { workspaces, processes } = context.host.releases;
  const earlier = await recorded(context);
  const resumed = earlier?.id === id ? earlier : null;
  // A command that a killed host left running must not race with those of another run.
  if (earlier?.running && !resumed) await processes.group(earlier.running.group).end();
  // A later command may need what an earlier one has built, so a run goes on in its checkout as it is.
  const checkout = await openReleaseCheckout(context, commit, resumed ? 'as it is' : 'clean');
  if (checkout.setUpFailure) return { checkout, failure: checkout.setUpFailure };

  let progress: Progress = resumed ?? { id, finished: 0, running: null, failure: null };
  async function note(changes: Partial<Progress>): Promise<void> {
    progress = { ...progress, ...changes };
    await workspaces.notes.set(noteOf(context), progress);
  }

  if (progress.running) {
    const succeeded = await outcomeOf(context, checkout, progress.running);
    const fate = succeeded ? 'succeeded meanwhile' : 'did not succeed, so it runs again';
    context.log.line(`Jidoka was stopped during ${code(commands[progress.finished] ?? '')}, which ${fate}.`);
    await note({ finished: progress.finished + Number(succeeded), running: null });
  }
  for (const command of commands.slice(progress.finished)) {
    if (progress.failure) break;
    const group = randomUUID();
    await note({ running: { group, deadline: Date.now() + context.project.policy.timeouts.gate } });
    const failure = await checkout.change(command, group, replaces);
    await note({ finished: progress.finished + Number(!failure), running: null, failure });
  }
  return { checkout, failure: progress.failure };
}

/** A command outlives its host. It may be a migration, so it gets the rest of its time before it is ended. */
async function outcomeOf(
  { host, heartbeat }: StepContext,
  checkout: ReleaseCheckout,
  { group: name, deadline }: NonNullable<Progress['running']>,
): Promise<boolean> {
  const group = host.releases.processes.group(name);
  while (group.isRunning() && Date.now() < deadline) await sleep(POLL, null, { signal: heartbeat.signal });
  if (checkout.hasSucceeded(name)) return true;
  await group.end();
  return false;
}
