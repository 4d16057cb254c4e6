// Runs the proposals on the base, until one passes there and fails on broken source.

import { alone, runEach } from '../../activities/gate/gate.ts';
import { type Breakage, breakSources, gateOnBase, wrongVersions } from '../../activities/gate/proof.ts';
import { charterAt, type LocalContext } from '../../activities/workspace/context.ts';
import type { Failure } from '../../domain/card/work.ts';
import type { Proposal } from '../../domain/detect/proposals.ts';
import type { CharterKeys } from '../../domain/gate/charter-keys.ts';
import { failureExcerpt } from '../../domain/gate/failure-lines.ts';
import { excerpt } from '../../domain/limits.ts';
import { code } from '../../domain/text/markdown.ts';
import { causeOf } from '../doctor/gate-check.ts';
import type { LocalRun } from '../doctor/local-context.ts';

export interface LeftOut {
  command: string;
  why: string;
}

export const leftOutFor = (failure: Failure): LeftOut => ({
  command: failure.name,
  why: causeOf(failure)?.text ?? 'it fails on the base',
});

export interface Tried extends Proposal {
  /** Checks that fail on the base, and that the gate does without. */
  leftOut: LeftOut[];
  breakages: Breakage[];
  /** Why it cannot be relied on. */
  problem: string | null;
}

export const untried = (proposal: Proposal, problem: string): Tried => ({
  ...proposal,
  leftOut: [],
  breakages: [],
  problem,
});

export function withCharter({ context }: LocalRun, keys: CharterKeys): LocalContext {
  const { project } = context;
  return { ...context, project: { ...project, charter: { ...project.charter, ...keys } } };
}

export const withCommands = (run: LocalRun, { setup, gate }: Pick<Proposal, 'setup' | 'gate'>): LocalContext =>
  withCharter(run, { setup, gate });

function failureText(failure: Failure): string {
  const cause = causeOf(failure);
  const ending = cause ? `: ${cause.text}. ${cause.fix}` : ':';
  return `${code(failure.name)} fails on the base${ending}\n${failureExcerpt(failure.tail.trim(), 800, excerpt)}`;
}

async function tryOne(run: LocalRun, proposal: Proposal): Promise<Tried & { inSetUp?: boolean }> {
  run.context.log.line(`# Trying the commands from ${proposal.source}.`);
  const order = { ...alone(run.base), checks: proposal.gate, keepPackages: true };
  const { setUp, failures: results } = await runEach(withCommands(run, proposal), order);
  const failures = results.filter((failure) => failure !== null);
  if (setUp) return { ...untried(proposal, failureText(setUp)), inSetUp: true };
  const leftOut = failures.map(leftOutFor);
  const gate = proposal.gate.filter((command) => !failures.some(({ name }) => name === command));
  // A gate without its tests would be green for the wrong reason.
  const vital = gate.length === 0 ? failures[0] : failures.find(({ name }) => proposal.required.includes(name));
  if (vital) return untried(proposal, failureText(vital));

  // The final gate has to be green on the base first. One that is always red would seem to notice broken source.
  const context = withCommands(run, { ...proposal, gate });
  const differs = leftOut.length > 0 || (await charterAt(context.project, run.base)).stopHooks.length > 0;
  const red = differs && (await gateOnBase(context, run.base)).failure;
  if (red) return untried(proposal, failureText(red));

  const breakages = await breakSources(context, run.base);
  const blind = breakages.length > 0 && !breakages.some(({ noticed }) => noticed);
  return { ...proposal, gate, leftOut, breakages, problem: blind ? 'It stays green when the source is broken.' : null };
}

/** The one that notices the most. Where none works, the likeliest, with its problem. */
export async function chooseGate(run: LocalRun, proposals: [Proposal, ...Proposal[]]): Promise<Tried> {
  const noticed = ({ breakages, problem }: Tried): number =>
    problem ? -1 : breakages.filter((each) => each.noticed).length;
  let best: Tried | undefined;
  for (const proposal of proposals) {
    const { inSetUp, ...tried } = await tryOne(run, proposal);
    if (!best || noticed(tried) > noticed(best)) best = tried;
    // They all have the same set-up.
    if (inSetUp || noticed(tried) === tried.breakages.length) break;
  }
  const chosen = best ?? untried(proposals[0], 'It was not run.');
  if (!chosen.problem) return chosen;
  const versions = await wrongVersions(withCommands(run, chosen), run.base);
  return { ...chosen, problem: [...versions, chosen.problem].join('\n') };
}
