// Where release commands run: a checkout of one landed commit, which stays while that commit may be live.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Failure, short } from '../../domain/card/work.ts';
import { hashOf } from '../../domain/hash.ts';
import { tail } from '../../domain/limits.ts';
import type { ShellCommand } from '../../domain/ports/shell.ts';
import { shellWord } from '../../domain/text/commands.ts';
import { durationText } from '../../domain/text/markdown.ts';
import { type CardCheckout, checkoutFor } from '../workspace/checkouts.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';
import { asSetUpFailure } from '../workspace/service-faults.ts';
import { setUpFresh } from '../workspace/set-up.ts';

interface Ran {
  failure: Failure | null;
  stdout: string;
}

export interface ReleaseCheckout {
  commit: string;
  setUpFailure: Failure | null;
  /** Runs a command that puts this commit live in place of `previous`. What it starts stays in the group `name`. */
  change(command: string, name: string, previous: string | null): Promise<Failure | null>;
  /** Whether the command of that name has exited with 0, although the host may not have been there to see it. */
  hasSucceeded(name: string): boolean;
  /** Runs commands in order, up to the first that fails, and leaves nothing running. */
  look(commands: string[]): Promise<Ran>;
}

export const prefixOf = ({ step }: StepContext): string => `${hashOf(step.project, 8)}-`;

/** Set-up may need the services. A release command must never take one for the real thing. */
async function setUp(context: StepContext, checkout: CardCheckout, commit: string): Promise<Failure | null> {
  const charter = await charterAt(context.project, commit);
  const needed = Object.entries(charter.services).filter(
    ([, { afterSetup }]) => charter.setup.length > 0 && !afterSetup,
  );
  return setUpFresh(context, checkout, { ...charter, services: Object.fromEntries(needed) }, { commit, base: commit })
    .catch(asSetUpFailure)
    .finally(() => checkout.services.discard(context));
}

export async function openReleaseCheckout(
  outer: StepContext,
  commit: string,
  state: 'clean' | 'as it is',
): Promise<ReleaseCheckout> {
  const { host, project, log, heartbeat } = outer;
  const { workspaces, processes } = host.releases;
  const { timeouts } = project.policy;
  const context = { ...outer, workspace: workspaces.open(`${prefixOf(outer)}${short(commit)}`) };
  const opened = await checkoutFor(context, 'gate');
  const fresh = state === 'clean' || !opened.git.exists();
  const setUpFailure = fresh ? await setUp(context, opened, commit) : null;
  const markOf = (name: string): string => join(opened.tmp, `succeeded-${name}`);

  async function run(
    command: string,
    name: string,
    timeout: number,
    previous: string | null,
    more?: Partial<ShellCommand>,
  ) {
    const env = {
      ...opened.env,
      ...project.secrets(project.releasing.env),
      JIDOKA_COMMIT: commit,
      JIDOKA_PREVIOUS: previous ?? '',
    };
    log.line(`$ ${command}`);
    const order = { cwd: opened.git.dir, env, timeout, signal: heartbeat.signal, log: log.write };
    const result = await project.releasing.shell.run({ ...order, command, group: processes.group(name), ...more });

    const stdout = host.mask(result.stdout);
    if (result.kind === 'exited' && result.code === 0) return { failure: null, stdout };
    const ending =
      result.kind === 'exited'
        ? `It exited with code ${result.code}.`
        : `It was stopped within ${durationText(timeout)}.`;
    return { failure: { name: command, tail: `${tail(host.mask(result.tail), 2000)}\n${ending}` }, stdout };
  }

  return {
    commit,
    setUpFailure,
    async change(command, name, previous) {
      const script = `/bin/sh -c ${shellWord(command)} && { true >${shellWord(markOf(name))}; true; }`;
      // It may be a migration, so a stop of the host leaves it running.
      return (await run(command, name, timeouts.gate, previous, { command: script, shutdown: heartbeat.shutdown }))
        .failure;
    },
    hasSucceeded: (name) => existsSync(markOf(name)),
    async look(commands) {
      let all: Ran = { failure: setUpFailure, stdout: '' };
      for (const command of commands) {
        if (all.failure) break;
        const name = randomUUID();
        const ran = await run(command, name, timeouts.health, null).finally(() => processes.group(name).end());
        all = { failure: ran.failure, stdout: all.stdout + ran.stdout };
      }
      return all;
    },
  };
}

/** Removes the project's other release checkouts. */
export async function keepOnly(context: StepContext, commits: (string | null)[]): Promise<void> {
  const { workspaces } = context.host.releases;
  const kept = commits.flatMap((commit) => (commit ? `${prefixOf(context)}${short(commit)}` : []));
  for (const { name } of await workspaces.list()) {
    if (name.startsWith(prefixOf(context)) && !kept.includes(name)) await workspaces.open(name).remove();
  }
}
