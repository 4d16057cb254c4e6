// The steps that both cards and plans take: finding a host, and closing.
import { say } from '../text/asks.ts';
import { tell } from './history.ts';
import { held } from './holds.ts';
import { isDone, update, type WorkItem } from './state.ts';
import { type Next, type RunningStep, step } from './step.ts';
import { STALLED, turnFailed } from './turns.ts';

export const SHARED_STEPS = {
  findHost: { status: 'Finding a host.', fold: placed },
  followUp: { status: 'Filing a follow-up.', fold: followedUp },
  end: { status: 'Writing the result to the tracker.', fold: ended },
};

/** The steps after an outcome. `release` is a card's, and comes between clearing up and the end. */
export function closing<Name extends string = never>(
  item: WorkItem,
  release: Next<Name> | null = null,
): Next<Name | 'followUp' | 'finish' | 'end'> {
  const { followUps, cleanedUp, endedAt } = item.closing;
  const stage = isDone(item) ? 'in_staging' : item.display.stage;
  if (followUps.length > 0) return step(stage, 'followUp');
  if (!cleanedUp) return step(stage, 'finish');
  if (release) return release;
  return endedAt === null ? step(stage, 'end') : { kind: 'close', stage: isDone(item) ? 'done' : 'dropped' };
}

/** A dropped card may turn out to have merged during a step, which then has to run again. */
const hasSameOutcome = (item: WorkItem, began: WorkItem): boolean => item.outcome?.kind === began.outcome?.kind;

export function cleanedUp<Item extends WorkItem>(item: Item, _: unknown, { began }: RunningStep<Item>): Item {
  return update(item, { closing: { cleanedUp: hasSameOutcome(item, began) } });
}

function ended<Item extends WorkItem>(item: Item, _: unknown, { began }: RunningStep<Item>, now: number): Item {
  return hasSameOutcome(item, began) ? update(item, { closing: { endedAt: now } }) : item;
}

function followedUp<Item extends WorkItem>(item: Item, key: string, _: unknown, now: number): Item {
  const filed = update(item, { closing: { followUps: item.closing.followUps.slice(1) } });
  return tell(filed, now, `Filed the follow-up ${key}.`);
}

export function placed<Item extends WorkItem>(
  item: Item,
  host: string | null,
  { began }: RunningStep<Item>,
  now: number,
): Item {
  const { placement, control, outcome } = item;
  if (!host) {
    // Hosts sweep up after a dropped card, so it does not wait for one.
    return outcome?.kind === 'dropped' ? update(item, { closing: { cleanedUp: true } }) : awaitingHost(item, began);
  }
  const found = update(item, { placement: { host, lastHost: host }, control: { lostTurn: false } });
  if (host === placement.lastHost) return found;
  const moved = tell(update(found, { placement: { count: placement.count + 1 } }), now, `Placed on ${host}.`);
  // The turn may be what took its host down, and one host after another would be paid to run it.
  return control.lostTurn ? update(turnFailed(moved, STALLED, now), { control: { faults: 0, hold: null } }) : moved;
}

export const awaitingHost = <Item extends WorkItem>(item: Item, began: Item): Item =>
  held(item, began, { reason: 'no_host', text: say.noHost(item.settings.policy), until: null });
