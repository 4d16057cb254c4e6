import { confirm } from '@clack/prompts';
import { treeAt } from '../../activities/gate/definition.ts';
import { findGate } from '../../activities/turn/find-gate.ts';
import { charterAt } from '../../activities/workspace/checkouts.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { dollars } from '../../domain/budget/usage.ts';
import { type Proposal, proposalsFor } from '../../domain/detect/proposals.ts';
import { messageOf, UsageError } from '../../domain/faults.ts';
import { CHARTER_FILE } from '../../domain/gate/charter.ts';
import type { Tree } from '../../domain/gate/definition.ts';
import type { Registry } from '../../domain/ports/packages.ts';
import { wire } from '../../workers/projects.ts';
import { atTerminal } from '../attend.ts';
import { Interrupted, type LocalRun, withLocalContext } from '../doctor/local-context.ts';
import { complain } from '../output.ts';
import { chooseGate, type Tried, untried, withCommands } from './choose-gate.ts';
import type { Clone } from './clone.ts';

export const AGENT_CAP_USD = 5;
const NO_GATE = 'Jidoka found no gate commands in the CI files, manifests or makefile.';

export interface FindFlags {
  /** Let the agent work them out where the rules find nothing that works. A number is its cap. */
  agent?: boolean | number;
  quick?: boolean;
  json?: boolean;
}

export interface Found {
  commands: Tried | null;
  /** The repository has a charter, so the configuration needs no commands. */
  chartered: boolean;
  /** What kept the commands from being run at all. */
  failure: string | null;
  registries: Registry[];
  costUsd: number;
}

const hasCharter = ({ paths }: Tree): boolean => paths.includes(CHARTER_FILE);

/** Finds the set-up and the gate, and proves them on the base. `config` has to hold the clone's project. */
export async function findCommands(config: LoadedConfig, clone: Clone, flags: FindFlags): Promise<Found> {
  const { name, tree } = clone;
  const [guess] = hasCharter(tree) ? [] : await proposalsFor(tree);
  const commands = guess ? untried(guess, 'It was not run.') : null;
  const found: Found = { commands, chartered: hasCharter(tree), failure: null, registries: [], costUsd: 0 };
  let agreed = false;
  const agrees = async (why: string): Promise<boolean> => (agreed ||= await wantsAgent(flags, why));
  if (flags.quick || (!guess && !found.chartered && !(await agrees(NO_GATE)))) return found;

  const options = config.projects[name];
  if (!options) throw new UsageError(`The configuration has no project ${name}. Name it with --project.`);
  // Nobody has read these commands yet, so they run only in the sandbox. The vendors' secrets may not be set yet either.
  const sandbox = options.sandbox === 'off' ? 'off' : 'required';
  const local = { ...options, sandbox, codeHost: { kind: 'git' }, tracker: { kind: 'files', dir: '.' } } as const;
  const wiring = await wire({ ...config, projects: { [name]: local } });

  async function prove(run: LocalRun): Promise<void> {
    found.registries = await run.context.project.packages.allowRegistries(run.base);
    // The clone may be on another branch, or hold what is not pushed.
    const base = await treeAt(run.context.project.mirror, run.base);
    if (hasCharter(base)) {
      const { setup, gate } = await charterAt(run.context.project, run.base);
      found.chartered = true;
      found.commands = await chooseGate(run, [{ setup, gate, source: CHARTER_FILE }], true);
      return;
    }
    if (found.chartered)
      throw new Error(`${CHARTER_FILE} is not on ${clone.base} of ${clone.repo} yet. Push it there.`);
    const [first, ...others] = await proposalsFor(base);
    if (first) found.commands = await chooseGate(run, [first, ...others]);
    const problem = first ? found.commands?.problem : NO_GATE;
    if (!(problem && (await agrees(problem)))) return;
    const proposal = await askForCommands(run, flags, found);
    const tried = await chooseGate(run, [proposal], true);
    if (!tried.problem || !found.commands) found.commands = tried;
  }

  for (const project of wiring.projects) {
    await withLocalContext(wiring, project, complain, prove).catch((error) => {
      if (error instanceof Interrupted) throw error;
      found.failure = wiring.mask(messageOf(error));
    });
  }
  return found;
}

async function wantsAgent({ agent, json }: FindFlags, why: string): Promise<boolean> {
  if (agent || json || !atTerminal()) return Boolean(agent);
  complain(why);
  const message = `Let the agent work out the set-up and the gate, for at most ${dollars(AGENT_CAP_USD)}?`;
  return (await confirm({ message, initialValue: false })) === true;
}

function askForCommands(run: LocalRun, { agent }: FindFlags, found: Found): Promise<Proposal> {
  const capUsd = typeof agent === 'number' ? agent : AGENT_CAP_USD;
  const { setup = [], gate = [], problem = '' } = found.commands ?? {};
  const tried = problem ? `${[...setup, ...gate].map((command) => `$ ${command}\n`).join('')}${problem}` : '';
  complain(`The agent is looking for the commands, for at most ${dollars(capUsd)}.`);
  return findGate(withCommands(run, { setup, gate }), run.base, { capUsd, tried }, (usd) => {
    found.costUsd = usd;
  });
}
