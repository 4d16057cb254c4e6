import { NO_USAGE, type Usage } from '../../domain/budget/usage.ts';
import type { Failure } from '../../domain/card/work.ts';
import { PermanentError } from '../../domain/faults.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { redBaseOf } from '../../domain/gate/red-base.ts';
import type { RedBase } from '../../domain/policy.ts';
import { rankOf, type TurnOutcome, type TurnResult, type TurnStep } from '../../domain/steps.ts';
import { say } from '../../domain/text/asks.ts';
import { explores, writes } from '../../domain/turn/roles.ts';
import { brokenSetUp } from '../gate/base.ts';
import {
  type CardCheckout,
  checkoutFor,
  noteSetUp,
  type Revision,
  type SetUp,
  setUpFresh,
  setUpHash,
  setUpOf,
  tearDownCheckout,
  unlessJustFailed,
} from '../workspace/checkouts.ts';
import { charterAt, groupOf, inSlot, type StepContext } from '../workspace/context.ts';
import { giveRoom, makeRoom } from '../workspace/sweep.ts';
import { type Answer, askAgent, type Start } from './agent.ts';
import { collectReading, collectWriting } from './collect.ts';
import { promptFor } from './prompt.ts';

const CRASHED: Answer['ending'] = { kind: 'failed', message: 'The host stopped during the turn.' };

/** The card's latest turn. It is written before the agent starts, when it has answered, and when its work is pushed. */
interface Journal {
  id: string;
  start: Start;
  /** Where a writer's edits, still in the checkout, may be taken up. */
  editing: string | null;
  usage: Usage;
  answer?: Answer;
  result?: TurnResult;
}

/** Runs one turn of an agent, or answers from the journal when this host has been asked for it before. */
export async function turn(context: StepContext, step: TurnStep): Promise<TurnResult> {
  const { name: agent, account } = context.project.agentFor(step.role, step.agentName);
  const resultOf = (outcome: TurnOutcome, usage: Usage): TurnResult => ({ outcome, usage, agent, account, work: null });
  // A worker that was killed may have left its agent running.
  await groupOf(context, 'step').end();
  const earlier = await context.workspace.notes.get<Journal>('turn');

  const journal = earlier?.id === step.id ? earlier : await runInSlot(context, step, earlier);
  if ('kind' in journal) return resultOf(journal, NO_USAGE);
  if (journal.result) return journal.result;

  const { start, usage, answer = { ending: CRASHED, usage } } = journal;
  context.heartbeat.details = answer.usage;
  const collect = writes(step.role) ? collectWriting : collectReading;
  const { outcome, work } = await collect(context, step, start, answer.ending);
  const result = { ...resultOf(outcome, answer.usage), work };
  await context.workspace.notes.set('turn', { ...journal, editing: null, result });
  return result;
}

type Held = Extract<TurnOutcome, { kind: 'held' }>;

async function runInSlot(context: StepContext, step: TurnStep, earlier: Journal | null): Promise<Journal | Held> {
  await giveRoom(context, 'agent');
  return inSlot(context, 'agent', rankOf(step), () => runAgent(context, step, earlier));
}

async function runAgent(context: StepContext, step: TurnStep, earlier: Journal | null): Promise<Journal | Held> {
  const start = await startOf(context, step);
  const redBase = await prepare(context, step, start, earlier);
  if (redBase) return { kind: 'held', hold: { reason: null, text: say.awaitingSetUp(redBase), until: null }, redBase };
  const prompt = await promptFor(context.project, step, start);
  let journal: Journal = {
    id: step.id,
    start,
    editing: writes(step.role) ? editingAt(step, start) : null,
    usage: NO_USAGE,
  };
  let noted = Promise.resolve();
  const note = (changes: Partial<Journal>): Promise<void> => {
    journal = { ...journal, ...changes };
    const write = (): Promise<void> => context.workspace.notes.set('turn', journal);
    noted = noted.then(write, write);
    return noted;
  };
  await note({});
  const answer = await askAgent(context, { ...step, prompt }, (usage) => {
    context.heartbeat.details = usage;
    note({ usage }).catch(() => {});
  });
  await note({ answer });
  return journal;
}

const editingAt = ({ ref }: TurnStep, { head }: Start): string => `${ref}:${head}`;

async function startOf({ project: { mirror } }: StepContext, { work }: TurnStep): Promise<Start> {
  if (work) await mirror.ensureCommit(work.head, work.ref);
  const base = work?.base ?? (await mirror.fetchBase()).tip;
  return { base, head: work?.head ?? base };
}

/** Makes the checkout ready. Gives the base where set-up fails on that, so that no turn is paid for. */
async function prepare(
  context: StepContext,
  step: TurnStep,
  start: Start,
  earlier: Journal | null,
): Promise<RedBase | null> {
  const { project } = context;
  const { base, head } = start;
  // Read before any turn, so that a project with no gate is refused before it spends.
  const charter = await charterAt(project, base);
  await makeRoom(context);
  const interrupted = writes(step.role) && earlier?.editing === editingAt(step, start);
  if (interrupted && (await checkoutFor(context, 'work')).git.exists()) {
    await project.packages.allowRegistries(base);
    return null;
  }

  const failure = await prepareCheckout(context, step, charter, { commit: head, base });
  // The turn may be what mends it: the card is labelled for that, or begins an empty repository.
  if (!failure || step.mendsBase || (await project.mirror.listFiles(base)).length === 0) return null;
  const redBase = redBaseOf(base, { failure, inSetUp: true });
  if (!step.work) return redBase;
  if (!step.ref && head === base) throw new PermanentError(`Set-up failed. ${redBase?.text}`);
  // Where the base works, it is the card that has broken it.
  return brokenSetUp(context, (await project.mirror.fetchBase()).tip);
}

// The agents' checkout. It is set up once, and again only when what set-up made can no longer be trusted.

/** Makes the checkout hold the commit, and what set-up made where the role runs commands. Gives set-up's failure. */
export async function prepareCheckout(
  context: StepContext,
  { role, probe }: TurnStep,
  charter: Charter,
  at: Revision,
): Promise<Failure | null> {
  const { project, workspace } = context;
  const checkout = await checkoutFor(context, 'work');
  // A plan's cards could not begin without it.
  const needsSetUp = writes(role) || explores(role) || role === 'plan';
  const [earlier, of] = await Promise.all([
    setUpOf(context, checkout),
    setUpHash(project, charter, at.commit),
    project.packages.allowRegistries(at.base),
  ]);
  const intact = !earlier?.explored || (await isIntact(context, checkout, earlier));
  let failure: Failure | null = null;

  if (needsSetUp && !(intact && earlier?.of === of)) {
    const setUp = (): Promise<Failure | null> => setUpAnew(context, checkout, charter, at, of);
    const once = (): Promise<Failure | null> =>
      at.commit === at.base ? unlessJustFailed(context, { base: at.base, retry: probe }, setUp) : setUp();
    failure = await (charter.setup.length > 0 ? inSlot(context, 'gate', context.step.priority, once) : once());
  } else await reuse(context, checkout, at, earlier && { ...earlier, of: intact ? earlier.of : null });

  const current = await setUpOf(context, checkout);
  if (current && explores(role)) {
    await noteSetUp(context, checkout, { ...current, explored: true });
    await workspace.startWatching('work');
  }
  return failure;
}

async function setUpAnew(
  context: StepContext,
  checkout: CardCheckout,
  charter: Charter,
  at: Revision,
  of: string,
): Promise<Failure | null> {
  await tearDownCheckout(context, checkout);
  const failure = await setUpFresh(context, checkout, charter, at);
  const ran = charter.setup.length > 0;
  // What set-up did to tracked files is no part of the card's change.
  if (ran) await checkout.git.reset(at.commit, at.base);
  const products = ran ? await checkout.git.untracked() : [];
  await noteSetUp(context, checkout, { of: failure ? null : of, products, teardown: charter.teardown });
  return failure;
}

/** A writer's ignored files stay, as caches. An explorer's go. */
async function reuse(context: StepContext, checkout: CardCheckout, at: Revision, earlier: SetUp | null): Promise<void> {
  if (!earlier) await noteSetUp(context, checkout, null);
  await checkout.git.reset(at.commit, at.base);
  await checkout.git.clean(earlier?.products ?? [], { ignoredToo: earlier?.explored ?? false });
  if (earlier?.explored) await noteSetUp(context, checkout, { ...earlier, explored: false });
}

/** Whether an explorer has left alone all that set-up made. */
async function isIntact({ workspace }: StepContext, { purpose }: CardCheckout, { products }: SetUp): Promise<boolean> {
  return products.length === 0 || !(await workspace.hasChanged(purpose, products));
}
