// Where release commands run: a checkout of one landed commit, which stays while that commit may be live.
import { randomUUID } from 'node:crypto';
import { digest } from '../../domain/digest.ts';
import { tail } from '../../domain/limits.ts';
import type { ProcessGroup } from '../../domain/ports/shell.ts';
import { durationText } from '../../domain/wording/time.ts';
import { type Failure, short } from '../../domain/work.ts';
import type { Bench } from './bench.ts';
import { charterAt, placeFor } from './checkouts.ts';
import { setUpFresh } from './set-up.ts';

interface Ran {
  failure: Failure | null;
  stdout: string;
}

/** Commands run in order, up to the first that fails. */
export interface Site {
  commit: string;
  /** Puts this commit live in place of `previous`. What the commands start stays running. */
  change(commands: string[], previous: string | null): Promise<Ran>;
  /** Leaves nothing running. */
  look(commands: string[]): Promise<Ran>;
}

const prefixOf = ({ step }: Bench): string => `${digest(step.project, 8)}-`;

export async function openSite(outer: Bench, commit: string, state: 'clean' | 'as it is'): Promise<Site> {
  const { host, project, log, pulse } = outer;
  const { desks, processes } = host.releases;
  const bench = { ...outer, desk: desks.open(`${prefixOf(outer)}${short(commit)}`) };
  const place = await placeFor(bench, 'gate');
  let setUp: Failure | null = null;
  if (state === 'clean' || !place.checkout.exists()) {
    setUp = await setUpFresh(bench, place, await charterAt(project, commit), { commit, base: commit });
  }

  async function run(command: string, group: ProcessGroup, timeout: number, previous: string | null): Promise<Ran> {
    const env = {
      ...place.env,
      ...project.secrets(project.releasing.env),
      JIDOKA_COMMIT: commit,
      JIDOKA_PREVIOUS: previous ?? '',
    };
    log.line(`$ ${command}`);
    const order = { command, cwd: place.checkout.dir, env, group, timeout, signal: pulse.signal, log: log.write };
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
        const cutShort = await desks.notes.get<string>(note);
        if (cutShort) await processes.group(cutShort).end();
        const name = randomUUID();
        await desks.notes.set(note, name);
        const ran = await run(command, processes.group(name), timeouts.gate, previous);
        await desks.notes.set(note, null);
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
export async function keepOnly(bench: Bench, commits: (string | null)[]): Promise<void> {
  const { desks } = bench.host.releases;
  const kept = commits.flatMap((commit) => (commit ? `${prefixOf(bench)}${short(commit)}` : []));
  for (const { name } of await desks.list()) {
    if (name.startsWith(prefixOf(bench)) && !kept.includes(name)) await desks.open(name).remove();
  }
}
