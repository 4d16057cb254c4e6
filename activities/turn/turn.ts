import { NO_USAGE, type Usage } from '../../domain/budget/usage.ts';
import type { EarlierLanding } from '../../domain/card/identity.ts';
import { PermanentError } from '../../domain/faults.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { redBaseOf } from '../../domain/gate/red-base.ts';
import type { Dossier } from '../../domain/plan/dossier.ts';
import type { RedBase } from '../../domain/policy.ts';
import { say } from '../../domain/text/asks.ts';
import { reports, writes } from '../../domain/turn/roles.ts';
import { fromJournal, rankOf, type TurnOutcome, type TurnResult, type TurnStep } from '../../domain/turn/step.ts';
import { brokenSetUp } from '../gate/base.ts';
import { fetchUnlessLanded, landedBefore } from '../merge/landed.ts';
import { checkoutFor } from '../workspace/checkouts.ts';
import { charterAt, groupOf, type StepContext } from '../workspace/context.ts';
import { imageOf, useImage } from '../workspace/image.ts';
import { maskedTexts } from '../workspace/mask.ts';
import { inSlotGivingRoom, makeRoom } from '../workspace/sweep.ts';
import { needsSetUp, prepareCheckout } from '../workspace/work-checkout.ts';
import { type Answer, askAgent, type Start, type Watchers } from './agent.ts';
import { Attachments } from './attachments.ts';
import { collectReading, collectWriting } from './collect.ts';
import { takeBack } from './conversation-store.ts';
import { copyProjects, removeCopies } from './other-projects.ts';
import { openTranscript } from './progress.ts';
import { promptFor } from './prompt.ts';
import { factsFor, recalledAfter, searchFor } from './recall.ts';
import { askReporter, dossierFor, reportPrompt, revisedReport } from './report.ts';
import { askWriter } from './writer.ts';

const CRASHED: Answer['ending'] = { kind: 'failed', message: 'The host stopped during the turn.' };

/** The card's latest turn. It is written before the agent starts, when it has answered, and when its work is pushed. */
interface Journal {
  id: string;
  start: Start;
  /** Where a writer's edits, still in the checkout, may be taken up. */
  editing: string | null;
  usage: Usage;
  leftOut?: string[];
  facts?: string[];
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
  if (earlier?.id !== step.id) await takeBack(context, null);

  const running = earlier?.id === step.id ? Promise.resolve(earlier) : runInSlot(context, step, earlier);
  const journal = await running.finally(() => context.host.mailboxes.close(step.log));
  if ('kind' in journal) return resultOf(journal, NO_USAGE);
  if (journal.result) return fromJournal(journal.result);
  // The mirror may have been replaced since the agent ran.
  if (journal === earlier) await startOf(context, step);

  const { start, usage, answer = { ending: CRASHED, usage } } = journal;
  context.heartbeat.details = answer.usage;
  const { outcome, work } = await (writes(step.role)
    ? collectWriting(context, step, start, answer.ending)
    : collectReading(context, step, start, answer));
  await takeBack(context, outcome.kind === 'hazard' ? null : (work?.head ?? start.head));
  const { leftOut, facts } = journal;
  const recalled = await recalledAfter(context, step, start.base, outcome);
  const result = { ...resultOf(outcome, answer.usage), work, heard: answer.heard, leftOut, facts, recalled };
  await context.workspace.notes.set('turn', { ...journal, editing: null, result });
  return journal === earlier ? fromJournal(result) : result;
}

/** The files of a writing turn whose result the card never got, since its host was killed or could not push them. */
export async function unreported(
  context: StepContext,
  step: TurnStep,
): Promise<Pick<TurnResult, 'outcome' | 'work'> | null> {
  await groupOf(context, 'step').end();
  const journal = await context.workspace.notes.get<Journal>('turn');
  if (!journal || journal.start.head !== (step.work?.head ?? journal.start.base)) return null;
  const { start, usage, result } = journal;
  // Work that a restart or a person has put aside stays there.
  const isWanted = result?.work?.ref.startsWith(step.ref) && !step.work?.replaces?.includes(result.work.head);
  if (journal.editing !== editingAt(step, start)) return result && isWanted ? result : null;

  const { name: agent, account } = context.project.agentFor(step.role, step.agentName);
  const collected = await collectWriting(context, step, start, { kind: 'interrupted' });
  await takeBack(context, collected.outcome.kind === 'hazard' ? null : (collected.work?.head ?? start.head));
  const interrupted = { outcome: { kind: 'interrupted' }, work: collected.work, usage, agent, account };
  await context.workspace.notes.set('turn', { ...journal, editing: null, result: interrupted });
  return collected;
}

type Held = Extract<TurnOutcome, { kind: 'held' }>;

const endsAs = (earlier: EarlierLanding): Held => ({
  kind: 'held',
  hold: { reason: null, text: say.landedBefore(earlier), until: null },
  earlier,
});

async function runInSlot(context: StepContext, step: TurnStep, earlier: Journal | null): Promise<Journal | Held> {
  const { host } = context;
  // No card waits for a slot that a steward has.
  const slots = step.role === 'steward' ? { ...host.slots, agent: host.slots.steward } : host.slots;
  return inSlotGivingRoom({ ...context, host: { ...host, slots } }, 'agent', rankOf(step), () =>
    runAgent(context, step, earlier).finally(async () => {
      await (await checkoutFor(context, 'work')).services.stop();
    }),
  );
}

/** A turn that takes up edits, or that mends set-up, has had no set-up to start them. It may be what mends one, too. */
async function keepServicesRunning(context: StepContext, base: string): Promise<void> {
  const checkout = await checkoutFor(context, 'work');
  await checkout.services.startIfPossible(context, (await charterAt(context.project, base)).services);
  context.heartbeat.signal.throwIfAborted();
  checkout.services.restartOnDeath();
}

async function runAgent(context: StepContext, given: TurnStep, earlier: Journal | null): Promise<Journal | Held> {
  const forgotten = given.work && (await fetchUnlessLanded(context, given, given.work));
  if (forgotten) return endsAs(forgotten);
  const dossier = await dossierFor(context, given);
  const start: Start = { ...(await startOf(context, given)), revised: await revisedReport(context, given) };
  const [facts, recall] = await Promise.all([factsFor(context, given, start.base), searchFor(context, given)]);
  const { mask } = context.host;
  const [guidance, decisions] = [given.guidance, given.decisions].map((said) => said && maskedTexts(said, mask));
  const step = { ...given, guidance, decisions, facts: maskedTexts(facts, mask), recall };
  const landed = step.work ? null : await landedBefore(context, step, start.base);
  if (landed) return endsAs(landed);
  const redBase = await prepare(context, step, start, earlier);
  if (redBase) return { kind: 'held', hold: { reason: null, text: say.awaitingSetUp(redBase), until: null }, redBase };
  if (needsSetUp(step.role)) await keepServicesRunning(context, start.base);
  const others = dossier ? Object.fromEntries(dossier.otherProjects.map((name) => [name, null])) : step.otherProjects;
  if (others) start.others = await copyProjects(context, others);
  let journal: Journal = {
    id: step.id,
    start,
    editing: writes(step.role) ? editingAt(step, start) : null,
    usage: NO_USAGE,
    facts: facts.map(({ id }) => id),
  };
  let noted = Promise.resolve();
  const note = (changes: Partial<Journal>): Promise<void> => {
    journal = { ...journal, ...changes };
    const write = (): Promise<void> => context.workspace.notes.set('turn', journal);
    noted = noted.then(write, write);
    return noted;
  };
  const prompt = await readersPrompt(context, step, start, dossier);
  const attachments = await Attachments.of(context, step);
  const pictures = step.pictures ? await attachments.addPictures(step.pictures) : '';
  await note({});
  const transcript = openTranscript(context);
  const watchers: Watchers = {
    step: transcript.step,
    spent(usage) {
      context.heartbeat.details = usage;
      transcript.spent(usage);
      note({ usage }).catch(() => {});
    },
  };
  const askReader = reports(step.role) ? askReporter : askAgent;
  const asking =
    prompt === null
      ? askWriter(context, step, { ...start, attachments }, watchers)
      : askReader(context, { ...step, ...attachments.withPrompt(prompt + pictures) }, watchers);
  const answer = await asking.finally(transcript.close);
  await note({ answer, leftOut: attachments.problems });
  if (others) await removeCopies(context);
  return journal;
}

/** Null for a writer, whose prompt depends on its conversation. */
async function readersPrompt(
  context: StepContext,
  step: TurnStep,
  start: Start,
  dossier: Dossier | null,
): Promise<string | null> {
  if (writes(step.role)) return null;
  return reports(step.role) ? reportPrompt(context, step, start, dossier) : promptFor(context.project, step, start);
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
  const charter = await withWorkingImage(context, base);
  if (!('gate' in charter)) return charter;
  await makeRoom(context);
  const interrupted = writes(step.role) && earlier?.editing === editingAt(step, start);
  const checkout = await checkoutFor(context, 'work');
  if (interrupted && checkout.git.exists()) {
    await useImage(context, checkout, charter);
    await project.packages.allowRegistries(base);
    return null;
  }

  // The change's commits carry the card's title, and who explains it is to see only the diff.
  const commit = step.role === 'explain' ? base : head;
  const failure = await prepareCheckout(context, step, charter, { commit, base });
  // The turn may be what mends it: the card is labelled for that, or begins an empty repository.
  if (!failure || step.mendsBase || (await project.mirror.listFiles(base)).length === 0) return null;
  const redBase = redBaseOf(base, { failure, inSetUp: true });
  if (!step.work) return redBase;
  if (!step.ref && head === base) throw new PermanentError(`Set-up failed. ${redBase?.text}`);
  // Where the base works, it is the card that has broken it.
  return brokenSetUp(context, (await project.mirror.fetchBase()).tip);
}

/** The base's charter. A card that began before its image was mended gets the mended one. */
async function withWorkingImage(context: StepContext, base: string): Promise<Charter | RedBase> {
  const { project } = context;
  const charter = await charterAt(project, base);
  if (!(await imageOf(context, charter)).failure) return charter;
  // Also where the tip is the base: a registry may be away for a moment.
  const { tip } = await project.mirror.fetchBase();
  const { image } = await charterAt(project, tip);
  const { failure = null } = await imageOf(context, { image });
  return redBaseOf(tip, { failure, inSetUp: true }) ?? { ...charter, image };
}
