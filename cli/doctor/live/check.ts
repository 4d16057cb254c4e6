// Runs one throwaway card through a project's real tracker, code host and chat, in a factory of its own.
import { rmSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { attempt } from '../../../adapters/attempts.ts';
import { examine, failure, warning } from '../../../adapters/diagnosis.ts';
import { createWorkspaces } from '../../../adapters/local/disk/workspaces.ts';
import { isRunning } from '../../../adapters/local/shell/process-table.ts';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import type { Charter } from '../../../domain/gate/charter.ts';
import type { Diagnosis } from '../../../domain/ports/adapter.ts';
import { type Factory, startFactory } from '../../../workers/factory.ts';
import { lookUp, type Wiring, wire } from '../../../workers/projects.ts';
import { type EmbeddedRecord, runningServer } from '../../../workers/temporal/embedded-record.ts';
import { complain } from '../../output.ts';
import { clientOf } from '../../session.ts';
import { lookAtRepository } from '../repository-check.ts';
import { type Leftover, leftoversOf, remove } from './clean-up.ts';
import { configFor, type Plan } from './plan.ts';
import { Ports } from './ports.ts';
import { ScratchBranch } from './scratch-branch.ts';
import { type Observer, Steps, Stopped, step } from './steps.ts';

export async function runLiveCheck(real: Wiring, plan: Plan, given: Observer): Promise<void> {
  const report = (line: Diagnosis): void => given.report({ ...line, text: real.mask(line.text) });
  const observer = { ...given, report };
  const dir = await mkdtemp(join(tmpdir(), 'jidoka-live-'));
  try {
    await mkdir(join(dir, 'cards'));
    await runCard(real, plan, await checkConnections(real, plan, observer), dir, observer);
  } catch (error) {
    if (given.signal.aborted) report(failure('check', 'It was interrupted.', 'Run it again.'));
    else if (!(error instanceof Stopped)) report(failure('check', messageOf(error), 'Run `jidoka doctor`.'));
  } finally {
    await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Only reads, so that nothing is created where a credential is wrong. */
async function checkConnections({ config }: Wiring, { project }: Plan, observer: Observer): Promise<Charter> {
  const ports = { tracker: project.tracker, 'code host': project.codeHost, chat: project.chat };
  const found = await Promise.all(
    Object.entries(ports).map(([name, open]) => examine(name, async () => (await (await open())?.diagnose?.()) ?? [])),
  );
  const errors = found.flat().filter(({ level }) => level === 'error');
  for (const line of errors) observer.report(line);
  if (errors.length > 0) throw new Stopped();
  if (project.options.tracker.kind === 'own') {
    const text = 'Your own tracker is left out, since Jidoka cannot keep a card in it from a running factory.';
    observer.report(warning('tracker', text, 'Test it with the suite in `jidoka/testing`.'));
  }
  let charter!: Charter;
  await step(observer, 'connections', 'Correct that, then run the check again.', async () => {
    const looked = await lookAtRepository(project, config);
    // The first branch that is pushed would become its default branch.
    if (!looked.branch) throw new PermanentError('The repository is empty. It needs a first commit.');
    charter = looked.charter();
    return 'The credentials are accepted.';
  });
  return charter;
}

async function runCard(real: Wiring, plan: Plan, charter: Charter, dir: string, observer: Observer): Promise<void> {
  const wired = await wire(configFor(plan, real.config, charter, dir));
  const project = lookUp(new Map(wired.projects.map((each) => [each.name, each])))(plan.name);
  const ports = new Ports(await project.tracker(), await project.codeHost(), await project.chat(), plan.branch);
  const scratch = new ScratchBranch(plan.branch, wired.config, project.options, ports.codeHost);
  const wiring = { ...wired, mask: real.mask, projects: [ports.confine(project)] };

  let left: Leftover[] | undefined;
  let server: EmbeddedRecord | null = null;
  // A second Ctrl-C ends the process at once. No later start would find this server and end it.
  const abandon = (): void => {
    if (server && isRunning(server)) process.kill(server.pid, 'SIGKILL');
    attempt(() => rmSync(dir, { recursive: true, force: true }));
    for (const { name, byHand } of left ?? leftoversOf(plan, ports, scratch))
      complain(`Not removed: ${name}. ${byHand}`);
  };
  process.once('exit', abandon);
  let factory: Factory | undefined;
  try {
    const mayPush = `Let Jidoka's account push ${plan.branch}, then run the check again.`;
    await step(observer, 'scratch branch', mayPush, () => scratch.create().then(() => `Pushed ${plan.branch}.`));
    // Without the API and the Slack bot: Slack hands each click to any one of an app's sockets, so a second one would
    // take clicks that are meant for the team's factory.
    await step(observer, 'factory', 'Run `jidoka doctor`.', async () => {
      factory = await startFactory(wiring);
      server = await runningServer(wiring.config.stateDir);
      return 'Started one for this card alone.';
    });
    if (factory) await new Steps(plan, clientOf(wiring, factory.gateway), ports, scratch, observer).run();
  } finally {
    await factory?.stop().catch((error) => observer.report(warning('factory', messageOf(error))));
    await ports.settled();
    left = leftoversOf(plan, ports, scratch);
    for (const leftover of [...left]) {
      for (const line of await remove(leftover)) observer.report(line);
      left.shift();
    }
    process.off('exit', abandon);
    // A checkout's temporary folder lies outside the state folder.
    const workspaces = createWorkspaces(join(wiring.config.stateDir, 'host'));
    for (const { name } of await workspaces.list()) await workspaces.open(name).remove();
  }
}
