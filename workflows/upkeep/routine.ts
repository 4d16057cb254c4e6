import { executeChild, workflowInfo } from '@temporalio/workflow';
import type { HostActivities } from '../../activities/types.ts';
import { dollars } from '../../domain/budget/usage.ts';
import { plural } from '../../domain/text/markdown.ts';
import type { Fire, FireResult } from '../../domain/upkeep/fire.ts';
import { routineSource } from '../../domain/upkeep/inputs.ts';
import { anyHost, factory, faultOf, onHost } from '../calls.ts';
import { ids } from '../messages.ts';
import { type FirstRun, job } from '../resumable.ts';
import { onUpkeep, raise, retried } from './calls.ts';
import type { learn } from './learn.ts';

/** One fire of a routine. A schedule starts it, or a person who gives its inputs. */
export const routine = job(async (fire: Fire, first) => {
  const result = await (fire.reacts ? react : act)(fire, first).catch((error) => ({
    failed: true,
    text: faultOf(error).message,
  }));
  await raise(fire, routineSource(fire.routine), await onUpkeep(fire).noteFire(fire.project, fire.routine, result));
});

async function act(fire: Fire, { startedAt, begunAt }: FirstRun): Promise<FireResult> {
  const { project, policy, routine, when, inputs = {}, byHand } = fire;
  const { workflowId } = workflowInfo();
  const id = byHand ? `${workflowId}/${byHand.id}` : workflowId;
  const done = (text: string, card?: string): FireResult => ({ failed: false, text, card, inputs });
  const late = begunAt - startedAt > fire.catchUp;
  const skip = late ? 'No worker took it in time.' : await onUpkeep(fire).reasonToSkip(project, routine, inputs);
  if (skip) return done(`Skipped. ${skip}`);

  const output = when ? await lookForWork(fire, project, when, inputs) : '';
  if (output === null) return done('There was nothing to do.');
  if (!fire.learn) {
    const card = await onUpkeep(fire).fileFor(project, routine, {
      id,
      at: startedAt,
      output,
      inputs,
      requesters: byHand?.requesters,
    });
    return done(`Filed ${card}.`, card);
  }
  const run = { workflowId: ids.learn(factory(), project), args: [{ project, policy }] as Parameters<typeof learn> };
  const { lessons, spentUsd, stopped } = await executeChild<typeof learn>('learn', run);
  return done(`Studied ${plural(lessons.length, 'topic')} for ${dollars(spentUsd)}. ${stopped ?? ''}`);
}

/** The rest wait for the next look, so that a flood cannot fill this run's history. */
const EVENTS_A_LOOK = 20;

async function react(fire: Fire, { startedAt }: FirstRun): Promise<FireResult> {
  const { project, routine, when } = fire;
  const cards: string[] = [];
  let seen = 0;
  for (; seen < EVENTS_A_LOOK; seen++) {
    const event = await onUpkeep(fire).nextEvent(project, routine);
    if (!event) break;
    const output = when ? await lookForWork(fire, project, when, {}, event) : '';
    // The card's id is the event's, so a kill before the note below files no second card.
    const id = `${ids.routine(factory(), project, routine)}/${event.id}`;
    const card =
      output === null
        ? undefined
        : await onUpkeep(fire).fileFor(project, routine, { id, at: startedAt, output, event });
    await onUpkeep(fire).noteReaction(project, routine, event.id, card);
    if (card) cards.unshift(card);
  }
  const text = cards.length > 0 ? `Filed ${cards.join(', ')}.` : seen > 0 ? 'There was nothing to do.' : '';
  return { failed: false, text, card: cards[0], cards };
}

/** A host that is killed says nothing of whether there is work, so the look is made again. */
const lookForWork = (fire: Fire, ...asked: Parameters<HostActivities['lookForWork']>): Promise<string | null> =>
  retried(fire, async () => onHost(await anyHost(fire), fire.policy, 'Looking for work.').lookForWork(...asked));
