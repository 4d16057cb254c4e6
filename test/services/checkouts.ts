import { join } from 'node:path';
import type { TestContext } from 'vitest';
import { inGateCheckout } from '../../activities/gate/gate.ts';
import { type CardCheckout, run } from '../../activities/workspace/checkouts.ts';
import { charterAt, type LocalContext } from '../../activities/workspace/context.ts';
import { removeUnwanted } from '../../adapters/local/containers/abandoned.ts';
import { argumentsOf, listProcesses } from '../../adapters/local/shell/process-table.ts';
import { withLocalContext } from '../../cli/doctor/local-context.ts';
import { checkConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import { sandboxStatus } from '../../workers/host-project.ts';
import { type Wiring, wire } from '../../workers/projects.ts';
import { need } from '../sandbox/site.ts';
import { type Files, Repository, scratch } from '../support/repository.ts';

type Project = Partial<Config['projects'][string]>;

export interface LocalHost {
  dir: string;
  base: string;
  repo: Repository;
  wiring: Wiring;
  /** The context of a step in this workspace. */
  step(workspace?: string): LocalContext;
  log(): string;
}

/** A host's part that runs commands, with no Temporal. */
export async function onHost(
  test: TestContext,
  { project, files, env }: { project: Project; files?: Files; env?: Record<string, string> },
  job: (host: LocalHost) => Promise<void>,
): Promise<void> {
  const dir = scratch();
  const repo = new Repository(dir, files);
  const shop = { repo: repo.origin, gate: [], tracker: { kind: 'files', dir: '.' }, ...project };
  const given = { stateDir: 'state', host: { gates: 4 }, projects: { shop } };
  const config = checkConfig(given, join(dir, 'temporal.config.ts'), { PATH: process.env.PATH, HOME: dir, ...env });
  if (project.sandbox !== 'off') need(test, await sandboxStatus(config, config.projects.shop));
  const wiring = await wire(config);
  await withLocalContext(wiring, wiring.projects[0], String, async ({ context, base }) => {
    const lines: string[] = [];
    const log = { ...context.log, line: (text) => void lines.push(text), write: (text) => void lines.push(text) };
    const step = (name = 'a') => ({ ...context, log, workspace: context.host.workspaces.open(name) });
    try {
      await job({ dir, base, repo, wiring, step, log: () => lines.join('\n') });
    } finally {
      for (const { name } of await context.host.workspaces.list()) await context.host.workspaces.open(name).remove();
      await removeUnwanted(config, []);
    }
  });
}

export type Sh = (command: string) => Promise<string>;

/** What a command prints, with its exit code where it fails. */
export const shIn =
  (context: LocalContext, checkout: CardCheckout): Sh =>
  async (command) => {
    const result = await run(context, checkout, { command, group: 'step', timeout: 60_000 });
    return result.kind === 'exited' && result.code === 0 ? result.stdout.trim() : `failed: ${result.tail}`;
  };

export async function inGate(context: LocalContext, base: string, job: (sh: Sh) => Promise<unknown>): Promise<void> {
  const order = { commit: base, base, checks: [], rank: 0 };
  const failure = await inGateCheckout(context, order, await charterAt(context.project, base), async (checkout) => {
    await job(shIn(context, checkout));
  });
  if (failure) throw new Error(failure.tail);
}

/**
 * The pids of the processes whose command line or variables name this folder, but for the `rm` that deletes a removed
 * checkout in the background. Only on Linux.
 */
export const processesIn = (dir: string): number[] =>
  listProcesses()
    .filter(({ pid, environmentHolds }) => {
      const command = argumentsOf(pid).join(' ');
      return !/^(nice )?rm -rf /.test(command) && (command.includes(dir) || environmentHolds(dir));
    })
    .map(({ pid }) => pid);
