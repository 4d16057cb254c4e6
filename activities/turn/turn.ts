import { setTimeout as sleep } from 'node:timers/promises';
import { PermanentError } from '../../domain/faults.ts';
import type { RedBase } from '../../domain/policy.ts';
import type { Admission } from '../../domain/purse.ts';
import { redBaseOf } from '../../domain/red-base.ts';
import { writes } from '../../domain/roles.ts';
import type { TurnOutcome, TurnResult, TurnStep } from '../../domain/steps.ts';
import { NO_USAGE, type Usage } from '../../domain/usage.ts';
import { say } from '../../domain/wording/asks.ts';
import { brokenSetUp } from '../host/base.ts';
import { type Bench, groupOf, inSlot } from '../host/bench.ts';
import { charterAt, placeFor } from '../host/checkouts.ts';
import { giveRoom, makeRoom } from '../host/sweep.ts';
import { type Answer, askAgent, type Start } from './agent.ts';
import { prepareCheckout } from './checkout.ts';
import { collectReading } from './collect-reading.ts';
import { collectWriting } from './collect-writing.ts';
import { promptFor } from './prompt.ts';

const ADMISSION_POLL = 1000;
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
export async function turn(bench: Bench, step: TurnStep): Promise<TurnResult> {
  const { name: agent, account } = bench.project.player(step.role, step.player);
  const resultOf = (outcome: TurnOutcome, usage: Usage): TurnResult => ({ outcome, usage, agent, account, work: null });
  // A worker that was killed may have left its agent running.
  await groupOf(bench, 'step').end();
  const earlier = await bench.desk.notes.get<Journal>('turn');

  const journal = earlier?.id === step.id ? earlier : await playInTurn(bench, step, earlier);
  if ('unplayed' in journal) return resultOf(journal.unplayed, NO_USAGE);
  if (journal.result) return journal.result;

  const { start, usage, answer = { ending: CRASHED, usage } } = journal;
  bench.pulse.details = answer.usage;
  const collect = writes(step.role) ? collectWriting : collectReading;
  const { outcome, work } = await collect(bench, step, start, answer.ending);
  const result = { ...resultOf(outcome, answer.usage), work };
  await bench.desk.notes.set('turn', { ...journal, editing: null, result });
  return result;
}

type Played = Journal | { unplayed: Extract<TurnOutcome, { kind: 'held' }> };

async function playInTurn(bench: Bench, step: TurnStep, earlier: Journal | null): Promise<Played> {
  const { agents } = bench.host.slots;
  await giveRoom(bench, agents);
  // Cards that have begun go before new ones, so that a big import does not push their checkouts out.
  return inSlot(bench, agents, step.priority + (step.contract ? 0 : 0.5), () => play(bench, step, earlier));
}

async function play(bench: Bench, step: TurnStep, earlier: Journal | null): Promise<Played> {
  // Asking takes a round trip through Temporal, so the base is fetched meanwhile. Both have to end first.
  const [admitted, fetched] = await Promise.allSettled([admission(bench, step), startOf(bench, step)]);
  if (admitted.status === 'rejected') throw admitted.reason;
  if (admitted.value.kind === 'hold') return { unplayed: { kind: 'held', hold: admitted.value.hold } };
  if (fetched.status === 'rejected') throw fetched.reason;

  const start = fetched.value;
  const redBase = await prepare(bench, step, start, earlier);
  if (redBase)
    return {
      unplayed: { kind: 'held', hold: { reason: null, text: say.awaitingSetUp(redBase), until: null }, redBase },
    };
  const prompt = await promptFor(bench.project, step, start);
  let journal: Journal = {
    id: step.id,
    start,
    editing: writes(step.role) ? editingAt(step, start) : null,
    usage: NO_USAGE,
  };
  let noted = Promise.resolve();
  const note = (changes: Partial<Journal>): Promise<void> => {
    journal = { ...journal, ...changes };
    const write = (): Promise<void> => bench.desk.notes.set('turn', journal);
    noted = noted.then(write, write);
    return noted;
  };
  await note({});
  const answer = await askAgent(bench, step, { prompt, ...admitted.value }, (usage) => {
    bench.pulse.details = usage;
    note({ usage }).catch(() => {});
  });
  await note({ answer });
  return journal;
}

async function admission(bench: Bench, step: TurnStep): Promise<Exclude<Admission, { kind: 'wait' }>> {
  const { key, id, capUsd, funds, probe } = step;
  const { account } = bench.project.player(step.role, step.player);
  for (;;) {
    const answer = await bench.host.switchboard.admit(step.project, { key, turn: id, account, capUsd, funds, probe });
    if (answer.kind !== 'wait') return answer;
    await sleep(ADMISSION_POLL, null, { signal: bench.pulse.signal });
  }
}

const editingAt = ({ ref }: TurnStep, { head }: Start): string => `${ref}:${head}`;

async function startOf({ project: { mirror } }: Bench, { work }: TurnStep): Promise<Start> {
  if (work) await mirror.ensureCommit(work.head, work.ref);
  const base = work?.base ?? (await mirror.fetchBase()).tip;
  return { base, head: work?.head ?? base };
}

/** Makes the checkout ready. Gives the base where set-up fails on that, so that no turn is paid for. */
async function prepare(bench: Bench, step: TurnStep, start: Start, earlier: Journal | null): Promise<RedBase | null> {
  const { project } = bench;
  const { base, head } = start;
  // Read before any turn, so that a project with no gate is refused before it spends.
  const charter = await charterAt(project, base);
  await makeRoom(bench);
  const interrupted = writes(step.role) && earlier?.editing === editingAt(step, start);
  if (interrupted && (await placeFor(bench, 'work')).checkout.exists()) {
    await project.packages.allowRegistries(base);
    return null;
  }

  const failure = await prepareCheckout(bench, step, charter, { commit: head, base });
  // The turn may be what mends it: the card is labelled for that, or begins an empty repository.
  if (!failure || step.mendsBase || (await project.mirror.listFiles(base)).length === 0) return null;
  const redBase = redBaseOf(base, { failure, inSetUp: true });
  if (!step.work) return redBase;
  if (!step.ref && head === base) throw new PermanentError(`Set-up failed. ${redBase?.text}`);
  // Where the base works, it is the card that has broken it.
  return brokenSetUp(bench, (await project.mirror.fetchBase()).tip);
}
