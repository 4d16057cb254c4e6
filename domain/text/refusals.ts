import { dollars } from '../budget/usage.ts';
import type { Ask } from '../work-item/ask.ts';
import type { Ending } from '../work-item/stage.ts';
import type { WorkItem } from '../work-item/state.ts';
import { say } from './asks.ts';
import { cardCommand, terminalCommands } from './commands.ts';
import { code } from './markdown.ts';

const look = (key: string): string => code(cardCommand('status', key));
const commands = (key: string, ask: Ask): string => terminalCommands(key, ask).map(code).join(' or ');

/** Why a card does not take a reply. */
export const refusal = {
  ended: (key: string, ending: Ending): string =>
    ending === 'done'
      ? `${key} is merged already. To change it, give feedback, which files a follow-up.`
      : `${key} is dropped. To try again, file a new card or reopen this one.`,

  forgotten: (key: string): string =>
    `${key} ended too long ago to take a reply, so nothing was done. File a new card.`,

  stale: ({ key, display: { status } }: WorkItem): string =>
    `That reply is to an ask that is no longer open. ${status} See ${look(key)}, then reply again.`,

  nothingAsked: ({ key, display: { status } }: WorkItem): string => `${key} is not waiting for a reply. ${status}`,

  unseen: (key: string, ask: Ask): string =>
    `The reply has no ask id, or was written before the current ask. Read it with ${look(key)}, then ${commands(key, ask)}.`,

  wrongReply: (key: string, ask: Ask): string =>
    `That is the wrong kind of reply for what ${key} asks. Use ${commands(key, ask)}.`,

  notParked: ({ key, display: { status } }: WorkItem): string =>
    `${key} is not parked, so there is nothing to retry. ${status}`,

  pausedAbove: (card: WorkItem): string => `${card.key} is paused through its plan or its project. ${say.paused(card)}`,

  spent: (key: string, costUsd: number): string =>
    `${key} has spent ${dollars(costUsd)}. Give it a higher cap with ${code(cardCommand('retry', key, '--budget USD'))}.`,

  planRestart: 'A plan cannot start over, since its merged cards stay. Give feedback to revise it, or cancel it.',

  full: ({ kind }: WorkItem): string =>
    `This ${kind} has all the answers and feedback that it can hold. Approve it or cancel it, and file a new ${kind} for the rest.`,

  stranger: (name: string): string => `${name} is not among this project's approvers, so nothing was done.`,
};
