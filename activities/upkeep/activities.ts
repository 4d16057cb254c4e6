import { startRequested } from '../../domain/access/requesters.ts';
import { reportBacktest } from '../../domain/backtest/store.ts';
import { PermanentError } from '../../domain/faults.ts';
import { hashOf } from '../../domain/hash.ts';
import { clip } from '../../domain/limits.ts';
import { digestFrom } from '../../domain/overview/digest.ts';
import type { CardRecord } from '../../domain/overview/record.ts';
import { readRecord, readRecords, trialRef } from '../../domain/overview/records.ts';
import type { Occasion } from '../../domain/ports/chat.ts';
import type { Tracker } from '../../domain/ports/tracker.ts';
import { firstLine, oneLine, paragraphs } from '../../domain/text/markdown.ts';
import { chainNote } from '../../domain/upkeep/chain.ts';
import type { FireResult } from '../../domain/upkeep/fire.ts';
import { cardFor, type Lesson, type Study } from '../../domain/upkeep/lessons.ts';
import { boundAlarms } from '../../domain/upkeep/reactions.ts';
import type { Values } from '../../domain/upkeep/routine-inputs.ts';
import { alarmsIn, type BaseHealth, repairSignal, signalsIn } from '../../domain/upkeep/signals.ts';
import { type FiledFor, type RoutineState, upkeepStateOf, type WatchdogState } from '../../domain/upkeep/state.ts';
import { caseOf, standingOf, studiesFor } from '../../domain/upkeep/studies.ts';
import { fill } from '../../domain/upkeep/template.ts';
import { readStoredTrial, storedTrialRef } from '../../domain/upkeep/trial-card.ts';
import { LABELS } from '../../domain/work-item/labels.ts';
import { mergeOf, sourceOf } from '../../domain/work-item/state.ts';
import { withHeartbeat } from '../heartbeat.ts';
import { type Control, type ControlledProject, fileCard, settingsOf } from '../tracker/control.ts';
import type { Firing, UpkeepActivities } from '../types.ts';
import { nextEvent, noteReaction } from './reactions.ts';

interface Upkeep extends Control {
  pauseRoutine(project: string, routine: string, why: string): Promise<void>;
}

export function createUpkeepActivities(upkeep: Upkeep): UpkeepActivities {
  const { artifacts, gateway, mask } = upkeep;
  const beating =
    <Given extends unknown[], T>(job: (upkeep: Upkeep, ...given: Given) => Promise<T>) =>
    (...given: Given): Promise<T> =>
      withHeartbeat(mask, () => job(upkeep, ...given));

  return {
    reasonToSkip: beating(reasonToSkip),
    fileFor: beating(fileFor),
    nextEvent: beating(nextEvent),
    noteReaction: beating(noteReaction),
    noteFire: beating(noteFire),
    finishRound: beating(finishRound),
    postDigest: beating(postDigest),
    studies: beating(studies),
    noteLesson: beating(noteLesson),
    noteTrial: beating((_, record) => artifacts.put(trialRef(record), JSON.stringify(record))),
    storedTrial: beating((_, id) => readStoredTrial(artifacts, id)),
    storeTrial: beating((_, id, stored) => artifacts.put(storedTrialRef(id), JSON.stringify(stored))),
    reportBacktest: beating((_, order, ending) => reportBacktest(artifacts, order, ending, Date.now())),
    lastRound: beating(async (_, project) => {
      const { lastGreen, red } = await upkeepStateOf(artifacts, project).watchdog.read();
      return { lastGreen, red, suspect: Boolean((await gateway.project(project)).settings?.redBase) };
    }),
    caseFor: beating(async (_, ref) => {
      const record = await readRecord(artifacts, ref);
      return record && caseOf(record);
    }),
  };
}

async function postDigest({ gateway, project }: Upkeep, name: string, occasion: Occasion): Promise<void> {
  const { policy, chat } = project(name);
  const [listed, view, hosts] = await Promise.all([
    gateway.list(),
    gateway.projectView({ name, policy }),
    gateway.fleet.hosts(),
  ]);
  const digest = digestFrom({ cards: listed.map((card) => card.view), projects: [view], hosts }, Date.now());
  await chat?.ensureDigest?.(digest, occasion);
}

async function studies({ artifacts, project }: Upkeep, name: string): Promise<Study[]> {
  const [records, lessons] = await Promise.all([
    readRecords(artifacts, name),
    upkeepStateOf(artifacts, name).lessons.read(),
  ]);
  return studiesFor(records, standingOf(lessons, records), project(name).learning, Date.now());
}

async function noteLesson({ artifacts, project }: Upkeep, name: string, given: Lesson): Promise<Lesson> {
  const card = cardFor(given);
  const lesson = card ? { ...given, filedAs: (await project(name).tracker.ensureCard(card)).key } : given;
  const stored = upkeepStateOf(artifacts, name).lessons;
  await stored.write([...(await stored.read()).filter(({ id }) => id !== lesson.id), lesson]);
  return lesson;
}

/** In a row, before a routine pauses itself. */
const FAILURES = 3;
const CARDS_KEPT = 200;

function routineOf({ project }: Upkeep, name: string, routine: string): ControlledProject['routines'][string] {
  const found = project(name).routines[routine];
  if (!found) throw new PermanentError(`This worker's configuration has no routine ${routine}.`);
  return found;
}

/** The last card that a routine has filed for each set of inputs, the newest first. */
function lastCards({ card, inputs = {}, earlier = [] }: RoutineState): FiledFor[] {
  const hash = hashOf(inputs);
  return card ? [{ card, inputs: hash }, ...earlier.filter((filed) => filed.inputs !== hash)] : [];
}

async function reasonToSkip(
  upkeep: Upkeep,
  project: string,
  routine: string,
  given: Values = {},
): Promise<string | null> {
  if (await upkeep.gateway.isPaused(project)) return 'The project is paused.';
  const state = await upkeepStateOf(upkeep.artifacts, project).routine(routine).read();
  // Other inputs ask for other work.
  const card = lastCards(state).find(({ inputs }) => inputs === hashOf(given))?.card;
  if (!card || routineOf(upkeep, project, routine).overlap === 'allow') return null;
  const last = await upkeep.project(project).tracker.read(card);
  return last?.state === 'open' ? `${card} is still open.` : null;
}

async function fileFor(upkeep: Upkeep, project: string, routine: string, fire: Firing): Promise<string> {
  const template = routineOf(upkeep, project, routine);
  const labels = [LABELS.upkeep, ...(template.plan ? [LABELS.plan] : []), ...(template.report ? [LABELS.report] : [])];
  const { title, body } = fill(template, fire);
  const noted = fire.event ? paragraphs(body, chainNote(routine, fire.event.depth + 1)) : body;
  const card = { title, body: noted, id: `routine-${hashOf(fire.id, 24)}`, labels };
  const filed = await fileCard(upkeep, project, card);
  // Whoever gave the inputs wrote a part of the card, which matters where nobody may approve their own.
  if (fire.requesters && filed.state === 'open') {
    const settings = await settingsOf(upkeep, project);
    await startRequested(upkeep, {
      project,
      key: filed.key,
      source: sourceOf(filed),
      settings,
      requesters: fire.requesters,
    });
  }
  return filed.key;
}

async function noteFire(upkeep: Upkeep, project: string, routine: string, result: FireResult): Promise<string[]> {
  const stored = upkeepStateOf(upkeep.artifacts, project).routine(routine);
  const before = await stored.read();
  const text = clip(oneLine(result.text), 500);
  const failures = result.failed ? before.failures + 1 : 0;
  const card = result.card ?? before.card;
  const cards = [...new Set([result.cards ?? [], card ?? [], before.card ?? [], before.cards ?? []].flat())].slice(
    0,
    CARDS_KEPT,
  );
  await stored.write({
    last: text ? { at: Date.now(), text } : before.last,
    card,
    cards,
    inputs: result.card ? result.inputs : before.inputs,
    earlier: lastCards(before).slice(0, CARDS_KEPT),
    failures,
  });
  if (failures < FAILURES)
    return boundAlarms(routine, await upkeepStateOf(upkeep.artifacts, project).reactions(routine).read(), Date.now());
  const alarm = `The routine ${routine} has paused itself after ${FAILURES} failures. Fix it, then run \`jidoka routines resume ${routine}\`. ${text}`;
  await upkeep.pauseRoutine(project, routine, alarm);
  // Once it is resumed, it gets as many tries again.
  await stored.write({ ...(await stored.read()), failures: 0 });
  return [alarm];
}

async function finishRound(upkeep: Upkeep, project: string, base: BaseHealth | null): Promise<string[]> {
  const { artifacts, gateway } = upkeep;
  const { watchdog, tracker } = upkeep.project(project);
  if (!watchdog) return [];
  const now = Date.now();
  const stored = upkeepStateOf(artifacts, project).watchdog;
  const [records, running, before] = await Promise.all([
    readRecords(artifacts, project),
    gateway.running(project),
    stored.read(),
  ]);
  const filed = await withEndings(before.filed, tracker, records);
  const { lastGreen, red } = baseSeen(before, base, now);

  const fixedAt = (key: string): number => (filed[key] ? (filed[key].endedAt ?? Number.POSITIVE_INFINITY) : 0);
  const signals = [
    ...(red && red.since > fixedAt('base') ? [repairSignal(red)] : []),
    ...signalsIn(records, base?.kind === 'green' && base.flaky ? base.commit : null, fixedAt, now),
  ].filter(({ key }) => fixedAt(key) <= now);
  const paused = await gateway.isPaused(project);
  for (const { key, card } of paused ? [] : signals.slice(0, watchdog.maxCards)) {
    const count = (filed[key]?.count ?? 0) + 1;
    const made = await fileCard(upkeep, project, { ...card, id: `watchdog-${hashOf([project, key, count], 24)}` });
    filed[key] = { card: made.key, count, endedAt: null };
  }
  if (base?.kind === 'green' && filed.base?.endedAt === null) {
    await gateway.inform({ project, key: filed.base.card }, [{ kind: 'withdrawn', why: 'The base is green again.' }]);
  }
  await stored.write({ lastGreen, red, filed });

  const views = paused ? [] : running.map(({ view }) => view);
  const alarms = alarmsIn(records, views, watchdog.stuckAfter, now);
  if (base?.kind !== 'environment') return alarms;
  return [
    `The gate fails on a commit that was green, so the cause is on the host or in an outside service. ${firstLine(base.redBase.text)}`,
    ...alarms,
  ];
}

function baseSeen(
  { lastGreen, red }: WatchdogState,
  base: BaseHealth | null,
  now: number,
): Omit<WatchdogState, 'filed'> {
  if (!base) return { lastGreen, red };
  if (base.kind !== 'red') return { lastGreen: base.kind === 'green' ? base.commit : lastGreen, red: null };
  const { redBase, cause } = base;
  return { lastGreen, red: { redBase, cause, since: red?.cause === cause ? red.since : now } };
}

async function withEndings(
  filed: WatchdogState['filed'],
  tracker: Tracker,
  records: CardRecord[],
): Promise<WatchdogState['filed']> {
  const entries = Object.entries(filed).map(async ([key, entry]) => {
    if (entry.endedAt !== null || (await tracker.read(entry.card))?.state === 'open') return [key, entry];
    const record = records.findLast((card) => card.key === entry.card);
    return [key, { ...entry, endedAt: (record && mergeOf(record)?.at) ?? record?.endedAt ?? Date.now() }];
  });
  return Object.fromEntries(await Promise.all(entries));
}
