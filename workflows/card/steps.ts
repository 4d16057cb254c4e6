import { getExternalWorkflowHandle } from '@temporalio/workflow';
import type { Settlement } from '../../domain/budget/ledger.ts';
import type { Begun, Result } from '../../domain/card/begun.ts';
import { fundsOf } from '../../domain/card/money.ts';
import {
  finishStep,
  hostStep,
  proveStep,
  publishStep,
  ticketFor,
  turnId,
  turnStep,
  verifyStep,
} from '../../domain/card/orders.ts';
import { directionsOf } from '../../domain/plan/orders.ts';
import type { RedBase } from '../../domain/policy.ts';
import { factory, faultOf, findHost, inform, onControl, onHost } from '../calls.ts';
import { ids, toLanding, toProject, toRelease } from '../messages.ts';
import type { Mirrors } from './reporter.ts';

/** Runs one step. Whatever goes wrong becomes a result, which the card then judges. */
export async function perform(begun: Begun, mirrors: Mirrors): Promise<Result> {
  try {
    return await attempt(begun, mirrors);
  } catch (error) {
    return { kind: 'fault', fault: faultOf(error) };
  }
}

async function attempt({ step, card, again }: Begun, mirrors: Mirrors): Promise<Result> {
  const { policy } = card.settings;
  const id = { project: card.project, key: card.key };
  const host = onHost(card.host ?? '', policy, card.status);
  const control = onControl(policy, card.status);
  const landing = getExternalWorkflowHandle(ids.landing(factory(), policy.landing));

  switch (step.kind) {
    case 'place':
      return { kind: 'place', host: await findHost({ project: card.project, policy }, card.lastHost, id) };
    case 'turn':
      return { kind: 'turn', turn: await host.turn(turnStep(card, step.role)) };
    case 'verify':
      return { kind: 'verify', verified: await host.verify(verifyStep(card)) };
    case 'publish':
      return { kind: 'publish', published: await host.publish(publishStep(card)) };
    case 'enqueue':
      await landing.signal(toLanding.enqueue, ticketFor(card), policy);
      return { kind: 'enqueue' };
    case 'withdraw':
      await landing.signal(toLanding.withdraw, id, card.ticket?.id ?? '');
      return { kind: 'withdraw' };
    case 'trace': {
      // The card no longer stands by that ticket, so this attempt merges nothing.
      const landed = card.doubt && (await host.land(card.doubt));
      return { kind: 'trace', commit: landed?.kind === 'merged' ? landed.commit : null };
    }
    case 'followUp':
      return { kind: 'followUp', key: await control.followUp(id) };
    case 'finish':
      return { kind: 'finish', finished: await host.finish(finishStep(card)) };
    case 'end':
      await mirrors.writeEnding();
      return { kind: 'end' };
    case 'release': {
      const request = { ...id, commit: card.merged?.commit ?? '', again, log: hostStep(card, 'release').log };
      await getExternalWorkflowHandle(ids.release(factory(), card.project)).signal(toRelease.request, request, policy);
      return { kind: 'release' };
    }

    case 'found':
      await host.found(hostStep(card, 'found'));
      return { kind: 'found' };
    case 'file':
      return { kind: 'file', filed: await control.file(id) };
    case 'direct': {
      const telling = (card.plan ? directionsOf(card, card.plan) : []).map(async ({ key, news, mark }) => {
        return { key, mark, heard: await inform({ ...id, key }, news) };
      });
      return { kind: 'direct', told: await Promise.all(telling) };
    }
    case 'prove':
      return { kind: 'prove', proved: await host.prove(proveStep(card)) };
    case 'adopt':
    case 'replan':
    case 'mend':
    case 'conclude':
      return { kind: step.kind };
  }
}

/** Settles a turn's reservation, whatever became of the turn, and reports a base that turned out red. */
export async function tellProject({ step, card }: Begun, result: Result, usd: number): Promise<void> {
  const project = getExternalWorkflowHandle(ids.project(factory(), card.project));
  const sent: Promise<void>[] = [];
  const redBase = redBaseIn(result);
  const foundBy = { key: card.key, host: card.host };
  if (redBase) sent.push(project.signal(toProject.baseRed, { ...redBase, ...(redBase.inSetUp && { foundBy }) }));
  // The cards that waited behind its ask try again, and one of them asks in its place.
  if (step.kind === 'end' && card.settings.redBase?.foundBy?.key === card.key)
    sent.push(project.signal(toProject.baseRed, null));
  if (step.kind === 'turn' && (result.kind !== 'turn' || result.turn.outcome.kind !== 'held' || redBase)) {
    const account = accountIn(result, card.insisted);
    const settlement = { key: card.key, turn: turnId(card, step.role), usd, funds: fundsOf(card), account };
    sent.push(project.signal(toProject.settle, settlement));
  }
  // They leave in the task that saves the step's result, so a takeover loses none. Without its project a card can still end.
  await Promise.allSettled(sent);
}

function redBaseIn(result: Result): RedBase | null | undefined {
  if (result.kind === 'finish') return result.finished.redBase;
  if (result.kind === 'turn' && result.turn.outcome.kind === 'held') return result.turn.outcome.redBase;
  return result.kind === 'verify' && result.verified.kind === 'gated' ? result.verified.redBase : null;
}

/** Only a turn that a person asked for clears a stop: another may have begun before the account was stopped. */
function accountIn(result: Result, probe: boolean): Settlement['account'] {
  if (result.kind !== 'turn') return undefined;
  const { outcome, account: name } = result.turn;
  if (outcome.kind === 'accountStopped') return { name, stop: outcome.stop };
  return probe && outcome.kind !== 'interrupted' && outcome.kind !== 'held' ? { name, stop: null } : undefined;
}
