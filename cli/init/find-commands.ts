import { confirm } from '@clack/prompts';
import { charterAt } from '../../activities/host/checkouts.ts';
import { findGate } from '../../activities/turn/find-gate.ts';
import { CHARTER_FILE } from '../../domain/charter.ts';
import { type Proposal, proposalsFor } from '../../domain/detect/proposals.ts';
import { messageOf, UsageError } from '../../domain/faults.ts';
import type { Registry } from '../../domain/ports/packages.ts';
import { dollars } from '../../domain/usage.ts';
import type { LoadedConfig } from '../../workers/config/load.ts';
import { type LocalRun, withLocalBench } from '../../workers/local-bench.ts';
import { wire } from '../../workers/projects.ts';
import { atTerminal } from '../attend.ts';
import { complain } from '../output.ts';
import { chooseGate, type Tried, untried, withCommands } from './choose-gate.ts';
import type { Clone } from './clone.ts';

export const AGENT_CAP_USD = 5;

export interface FindFlags {
  /** Let the agent work them out where the rules find nothing that works. A number is its cap. */
  agent?: boolean | number;
  quick?: boolean;
  json?: boolean;
}

export interface Found {
  commands: Tried | null;
  registries: Registry[];
  costUsd: number;
}

/** Finds the set-up and the gate, and proves them on the base. `config` has to hold the clone's project. */
export async function findCommands(config: LoadedConfig, { name, tree }: Clone, flags: FindFlags): Promise<Found> {
  const chartered = tree.paths.includes(CHARTER_FILE);
  const [first, ...others] = chartered ? [] : await proposalsFor(tree);
  const found: Found = { commands: first ? untried(first, 'It was not run.') : null, registries: [], costUsd: 0 };
  if (flags.quick || (!first && !chartered && !(await wantsAgent(flags, 'The rules find no gate here.')))) return found;

  const options = config.projects[name];
  if (!options) throw new UsageError(`The configuration has no project ${name}. Name it with --project.`);
  // Nobody has read these commands yet, so they run only in the sandbox. The vendors' secrets may not be set yet either.
  const sandbox = options.sandbox === 'off' ? 'off' : 'required';
  const local = { ...options, sandbox, codeHost: { kind: 'git' }, tracker: { kind: 'files', dir: '.' } } as const;
  const wiring = await wire({ ...config, projects: { [name]: local } });

  async function prove(run: LocalRun): Promise<void> {
    found.registries = await run.bench.project.packages.allowRegistries(run.base);
    if (chartered) {
      const { setup, gate } = await charterAt(run.bench.project, run.base);
      found.commands = await chooseGate(run, [{ setup, gate, source: CHARTER_FILE }], true);
      return;
    }
    if (first) found.commands = await chooseGate(run, [first, ...others]);
    const problem = found.commands?.problem;
    if (first && !(problem && (await wantsAgent(flags, problem)))) return;
    const proposal = await askForCommands(run, flags, found);
    const tried = await chooseGate(run, [proposal], true);
    if (!tried.problem || !found.commands) found.commands = tried;
  }

  for (const project of wiring.projects) {
    await withLocalBench(wiring, project, complain, prove).catch((error) => {
      complain(wiring.mask(messageOf(error)));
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
  complain(`The agent is working them out, for at most ${dollars(capUsd)}.`);
  return findGate(withCommands(run, { setup, gate }), run.base, { capUsd, tried }, (usd) => {
    found.costUsd = usd;
  });
}
