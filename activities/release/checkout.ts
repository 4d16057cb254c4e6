// Where release commands run: a checkout of one landed commit, which stays while that commit may be live.
import { randomUUID } from 'node:crypto';
import { type Failure, short } from '../../domain/card/work.ts';
import { hashOf } from '../../domain/hash.ts';
import { tail } from '../../domain/limits.ts';
import type { ProcessGroup } from '../../domain/ports/shell.ts';
import { durationText } from '../../domain/text/markdown.ts';
import { checkoutFor, setUpFresh } from '../workspace/checkouts.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';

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

export async function openReleaseCheckout(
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
export async function keepOnly(context: StepContext, commits: (string | null)[]): Promise<void> {
  const { workspaces } = context.host.releases;
  const kept = commits.flatMap((commit) => (commit ? `${prefixOf(context)}${short(commit)}` : []));
  for (const { name } of await workspaces.list()) {
    if (name.startsWith(prefixOf(context)) && !kept.includes(name)) await workspaces.open(name).remove();
  }
}
