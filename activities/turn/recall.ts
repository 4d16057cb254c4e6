// What a turn is told of its project's past, and what it adds to that.

import { setImmediate as pause } from 'node:timers/promises';
import { messageOf } from '../../domain/faults.ts';
import { readRecords } from '../../domain/overview/records.ts';
import type { Artifacts } from '../../domain/ports/artifacts.ts';
import { chooseFacts, earlierAnswers } from '../../domain/recall/choice.ts';
import { changeThatEnds, markFact, newFact, standingFacts, storeFact } from '../../domain/recall/facts.ts';
import { cardEntry, factEntry, Past, reportEntry } from '../../domain/recall/past.ts';
import type { Recalled } from '../../domain/recall/recalled.ts';
import { readLibrary } from '../../domain/report/library.ts';
import type { Fact } from '../../domain/schemas/fact.ts';
import { BY_CHECK } from '../../domain/text/fact.ts';
import { code } from '../../domain/text/markdown.ts';
import type { Role } from '../../domain/turn/roles.ts';
import type { TurnOutcome, TurnStep } from '../../domain/turn/step.ts';
import { alone, runEach } from '../gate/gate.ts';
import type { StepContext } from '../workspace/context.ts';

const JUDGES: Role[] = ['review', 'explain', 'judge', 'steward'];
/** Reading every record takes a while in a large project, so the rest between two readings is this many times as long. */
const REST = 30;
/** A project with fewer cards, reports and facts is read each time. */
const SMALL = 25;

/** Ends the facts whose paths have changed up to `base`, and gives the others. */
export async function factsAt({ host, project, step }: StepContext, base: string): Promise<Fact[]> {
  const facts = await standingFacts(host.artifacts, step.project, Date.now());
  const oldest = facts.findLast(({ until }) => until === null);
  const changes = oldest ? await project.mirror.changesSince(base, oldest.at) : [];
  const standing: Fact[] = [];
  for (const fact of facts) {
    const change = changeThatEnds(fact, changes);
    if (change) await markFact(host.artifacts, fact, 'ended', `the commit ${change.commit}`);
    else standing.push(fact);
  }
  return standing;
}

export async function factsFor(context: StepContext, step: TurnStep, base: string): Promise<Fact[]> {
  // The explainer sees the diff and nothing else.
  if (!step.recalls || step.role === 'explain') return [];
  const { runId, title, body, contract, role } = step;
  const text = [title, body, contract?.outcome].join('\n');
  return chooseFacts(await factsAt(context, base), {
    runId,
    text,
    scope: contract?.scope.in ?? null,
    judges: JUDGES.includes(role),
  });
}

/** A project's index, which stays in the host's memory and is brought up to date as it is used. */
class Recall {
  private readonly past = new Past();
  private reading?: Promise<void>;
  private first?: Promise<void>;
  private dueAt = 0;

  constructor(
    private readonly artifacts: Artifacts,
    private readonly project: string,
  ) {}

  /** As it was last read. Only the first call waits. */
  async known(): Promise<Past> {
    const reading = this.read();
    this.first ??= reading;
    reading.catch(() => {
      if (this.first === reading) this.first = undefined;
    });
    await this.first;
    return this.past;
  }

  /** As it is now, unless it has only just been read. */
  async latest(): Promise<Past> {
    await this.read();
    return this.past;
  }

  private async read(): Promise<void> {
    if (Date.now() < this.dueAt) return;
    const began = Date.now();
    this.reading ??= this.index()
      .then((size) => {
        this.dueAt = size < SMALL ? 0 : Date.now() + (Date.now() - began) * REST;
      })
      .finally(() => {
        this.reading = undefined;
      });
    return this.reading;
  }

  /** Gives the number of entries. */
  private async index(): Promise<number> {
    const { artifacts, project } = this;
    const [cards, library, facts] = await Promise.all([
      readRecords(artifacts, project),
      readLibrary(artifacts),
      standingFacts(artifacts, project, Date.now()),
    ]);
    const revised = new Set(library.map(({ revises }) => revises));
    const reports = library.filter(
      (report) => report.project === project && !revised.has(report.id) && !report.backtest,
    );
    // A tracker holds a card back with a problem also when it is confidential.
    const hidden = new Set(cards.flatMap(({ key, source }) => (source.problem ? key : [])));
    const entries = [...cards.map(cardEntry), ...reports.map(reportEntry), ...facts.map(factEntry)].filter(
      ({ key }) => !hidden.has(key),
    );
    let count = 0;
    // The host's heartbeats must not wait for ten thousand cards.
    for (const _ of this.past.become(entries)) if (++count % 100 === 0) await pause();
    return entries.length;
  }
}

const recalls = new WeakMap<object, Recall>();

function recallOf({ host, project, step }: StepContext): Recall {
  const recall = recalls.get(project) ?? new Recall(host.artifacts, step.project);
  recalls.set(project, recall);
  return recall;
}

/** The search for an agent that may have one, once the project has a past. */
export async function searchFor(
  context: StepContext,
  step: TurnStep,
): Promise<((query: string) => Promise<string>) | undefined> {
  if (!step.recalls || JUDGES.includes(step.role)) return undefined;
  const recall = recallOf(context);
  const past = await (step.contract ? recall.known() : recall.latest()).catch(() => null);
  return past?.hasMoreThan(step.key) ? async (query) => (await recall.known()).search(query, step.key) : undefined;
}

/** Keeps a turn's dead ends, and looks up what its asks should mention. A turn that has been paid for never fails of this. */
export async function recalledAfter(
  context: StepContext,
  step: TurnStep,
  base: string,
  outcome: TurnOutcome,
): Promise<Recalled | undefined> {
  if (!step.recalls || (outcome.kind !== 'drafted' && outcome.kind !== 'claimed')) return undefined;
  try {
    const claim = outcome.kind === 'claimed' ? outcome.claim : null;
    if (claim && 'deadEnds' in claim)
      for (const deadEnd of claim.deadEnds ?? []) await keepDeadEnd(context, step, base, deadEnd);
    const questions =
      outcome.kind === 'drafted' ? outcome.draft.questions : claim && 'question' in claim ? [claim.question] : [];
    const facts = questions.length > 0 ? await standingFacts(context.host.artifacts, step.project, Date.now()) : [];
    const repeats = outcome.kind === 'drafted' ? (await recallOf(context).known()).repeatsOf(step) : [];
    return { repeats, answers: earlierAnswers(facts, step.runId, questions) };
  } catch (error) {
    context.log.line(`The project's past could not be read or added to: ${messageOf(error)}`);
    return undefined;
  }
}

async function keepDeadEnd(
  context: StepContext,
  step: TurnStep,
  base: string,
  { text, paths, check }: { text: string; paths: string[]; check?: string | null },
): Promise<void> {
  const { host, project } = context;
  const { key, runId, role, agentName } = step;
  const fact = newFact({
    project: step.project,
    text,
    paths,
    source: 'agent',
    by: project.agentFor(role, agentName).name,
    card: { key, runId },
    at: Date.now(),
  });
  await storeFact(host.artifacts, fact);
  if (!check) return;
  // One that passes in an empty folder too says nothing about the repository.
  const elsewhere = `cd "$(mktemp -d)" && (\n${check}\n)`;
  const { failures } = await runEach(context, { ...alone(base), checks: [check, elsewhere], rank: step.priority });
  if (failures[0] === null && failures[1])
    await markFact(host.artifacts, fact, 'confirmed', `${BY_CHECK}${code(check)}`);
}
