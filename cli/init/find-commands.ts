import { confirm } from '@clack/prompts';
import { treeAt } from '../../activities/gate/check-changes.ts';
import { withoutSetUp } from '../../activities/gate/proof.ts';
import { askAgent, read } from '../../activities/turn/agent.ts';
import { render } from '../../activities/turn/prompt.ts';
import { checkoutFor } from '../../activities/workspace/checkouts.ts';
import { charterAt, type LocalContext } from '../../activities/workspace/context.ts';
import { setUpFresh, tearDownCheckout } from '../../activities/workspace/set-up.ts';
import { attempt } from '../../adapters/attempts.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { dollars } from '../../domain/budget/usage.ts';
import { conventionsOf } from '../../domain/detect/conventions.ts';
import { checksNotTaken, type Proposal, proposalsFor } from '../../domain/detect/proposals.ts';
import { servicesOf } from '../../domain/detect/services.ts';
import { messageOf, PermanentError, UsageError } from '../../domain/faults.ts';
import { CHARTER_FILE, charterKeysIn } from '../../domain/gate/charter.ts';
import type { CharterKeys } from '../../domain/gate/charter-keys.ts';
import type { Services } from '../../domain/gate/services.ts';
import type { Tree } from '../../domain/gate/tree.ts';
import type { Registry } from '../../domain/ports/host.ts';
import { Commands } from '../../domain/schemas/outputs.ts';
import { fenced } from '../../domain/text/markdown.ts';
import { wire } from '../../workers/projects.ts';
import { atTerminal } from '../attend.ts';
import { Interrupted, type LocalRun, withLocalContext } from '../doctor/local-context.ts';
import { complain } from '../output.ts';
import { chooseGate, type Tried, untried, withCharter, withCommands } from './choose-gate.ts';
import type { Clone } from './clone.ts';
import { type TriedConventions, tryConventions, untriedConventions } from './conventions.ts';
import { usableServices } from './find-services.ts';

export const AGENT_CAP_USD = 5;
const NO_GATE = 'Jidoka found no gate commands in the CI files, manifests or makefile.';

export interface FindFlags {
  /** Let the agent work them out where the rules find nothing that works. A number is its cap. */
  agent?: boolean | number;
  quick?: boolean;
  /** The configuration is a person's, and has the services that they want. */
  again?: boolean;
  json?: boolean;
  /** The team's own set-up, which is tried before the one that the repository's files suggest. */
  setup?: string[];
}

export interface Found {
  commands: Tried | null;
  /** The repository has a charter with a gate, so the configuration needs no commands. */
  chartered: boolean;
  /** What kept the commands from being run at all. */
  failure: string | null;
  /** The CI's checks that are not in the gate, and were not tried. */
  notTaken: string[];
  conventions: TriedConventions;
  registries: Registry[];
  services: Services;
  /** For each service that could not run as it is named, what was done instead. */
  serviceNotes: string[];
  costUsd: number;
}

/** A charter may name only an image, say, and leave the rest to be found. Running one that cannot be read shows its fault. */
async function charterIn(tree: Tree): Promise<CharterKeys> {
  const text = await tree.read(CHARTER_FILE);
  return attempt(() => charterKeysIn(text)) ?? { gate: [] };
}

const checksBeside = async (tree: Tree, found: Tried | null): Promise<string[]> =>
  found ? checksNotTaken(tree, [...found.gate, ...found.leftOut.map(({ command }) => command)]) : [];

/** Finds the set-up and the gate, and proves them on the base. `config` has to hold the clone's project. */
export async function findCommands(config: LoadedConfig, clone: Clone, flags: FindFlags): Promise<Found> {
  const { name, tree } = clone;
  const own = await charterIn(tree);
  const chartered = Boolean(own.gate);
  const [guess] = chartered ? [] : await proposalsFor(tree);
  const commands = guess
    ? untried({ ...guess, setup: own.setup ?? flags.setup ?? guess.setup }, 'It was not run.')
    : null;
  const services = chartered || own.services || flags.again ? {} : await servicesOf(tree);
  const detected = await conventionsOf(tree, clone.messages);
  const conventions = untriedConventions(detected);
  const found: Found = {
    commands,
    chartered,
    conventions,
    failure: null,
    notTaken: await checksBeside(tree, commands),
    registries: [],
    services,
    serviceNotes: [],
    costUsd: 0,
  };
  let agreed = false;
  const agrees = async (why: string): Promise<boolean> => (agreed ||= await wantsAgent(flags, why));
  if (flags.quick || (!guess && !found.chartered && !(await agrees(NO_GATE)))) return found;

  const options = config.projects[name];
  if (!options) throw new UsageError(`The configuration has no project ${name}. Name it with --project.`);
  // The vendors' secrets may not be set yet.
  const local = { ...options, codeHost: { kind: 'git' }, tracker: { kind: 'files', dir: '.' } } as const;
  const wiring = await wire({ ...config, projects: { [name]: local } });

  async function prove(given: LocalRun): Promise<void> {
    let run = given;
    found.registries = await run.context.project.packages.allowRegistries(run.base);
    // The clone may be on another branch, or hold what is not pushed.
    const base = await treeAt(run.context.project.mirror, run.base);
    const onBase = await charterIn(base);
    if (onBase.gate) {
      const { setup, gate } = await charterAt(run.context.project, run.base);
      found.chartered = true;
      found.services = {};
      found.commands = await chooseGate(run, [{ setup, gate, required: gate, source: CHARTER_FILE }]);
      return;
    }
    if (found.chartered)
      throw new Error(`${CHARTER_FILE} is not on ${clone.base} of ${clone.repo} yet. Push it there.`);
    if (!flags.again && !onBase.services) {
      const bare = { ...run, context: withCommands(run, { setup: [], gate: [] }) };
      const { services, notes } = await usableServices(bare, await servicesOf(base));
      [found.services, found.serviceNotes] = [services, notes];
      run = { ...run, context: withCharter(run, { services }) };
    }
    const [first, ...others] = await proposalsFor(base);
    for (const setup of onBase.setup ? [onBase.setup] : [flags.setup, first?.setup]) {
      if (!first || !setup || found.commands?.problem === null) continue;
      found.commands = await chooseGate(run, [{ ...first, setup }, ...others.map((other) => ({ ...other, setup }))]);
    }
    const problem = first ? found.commands?.problem : NO_GATE;
    if (!(problem && (await agrees(problem)))) return;
    const proposal = await askForCommands(run, flags, found);
    const tried = await chooseGate(run, [proposal]);
    if (!tried.problem || !found.commands) found.commands = tried;
  }

  async function proveAll(run: LocalRun): Promise<void> {
    await prove(run);
    found.notTaken = await checksBeside(
      await treeAt(run.context.project.mirror, run.base),
      found.chartered ? null : found.commands,
    );
    if (found.commands?.problem === null)
      found.conventions = await tryConventions(withCommands(run, found.commands), run.base, detected);
  }

  for (const project of wiring.projects) {
    await withLocalContext(wiring, project, complain, proveAll).catch((error) => {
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

/** One turn, in which an agent works out the set-up and the gate. `tried` says what the rules found, and how that went. */
async function findGate(
  context: LocalContext,
  base: string,
  { capUsd, tried }: { capUsd: number; tried: string },
  spent: (usd: number) => void,
): Promise<Proposal> {
  const checkout = await checkoutFor(context, 'work');
  const { charter, at } = await withoutSetUp(context, base);
  await setUpFresh(context, checkout, charter, at);
  const turn = { role: 'setup', key: 'init', title: 'Find the set-up and the gate', body: '' } as const;
  const prompt = render('setup', { tried: tried && fenced(tried) });
  const { ending, usage } = await askAgent(context, { ...turn, prompt, capUsd }, { spent() {} });
  spent(usage.costUsd);
  await tearDownCheckout(context, checkout);

  const said = read(Commands, ending);
  if (said.kind === 'fits') return { ...said.value, required: said.value.gate, source: 'the agent' };
  const why =
    said.kind === 'failed' ? said.message : said.kind === 'accountStopped' ? said.stop.text : `It was ${said.kind}.`;
  throw new PermanentError(`The agent gave no commands. ${why}`);
}
