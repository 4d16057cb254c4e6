import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CardClient } from '../../api/api-client.ts';
import type { CardRef } from '../../api/reader.ts';
import { ForbiddenError, NotFoundError, UsageError } from '../../domain/faults.ts';
import type { Pause } from '../../domain/policy.ts';
import { cardCommand } from '../../domain/text/commands.ts';
import { bullets, paragraphs } from '../../domain/text/markdown.ts';
import { ON_ITS_WAY } from '../../domain/work-item/deliveries.ts';
import { type ControlAction, type Intent, type Outcome, refused } from '../../domain/work-item/reply.ts';
import { type AttachOptions, withAttached } from '../attach.ts';
import { complain, type GlobalOptions, print, show } from '../output.ts';
import { withCards } from '../session.ts';

type Options = GlobalOptions & AttachOptions & { ask?: string };

/** One key that is unknown, forbidden or refuses does not stop the others. */
export async function sendAll(keys: string[], intent: Intent, options: Options, id?: string): Promise<Outcome[]> {
  const unknown = (error: unknown) =>
    error instanceof NotFoundError || error instanceof ForbiddenError ? refused(error.message) : Promise.reject(error);
  async function withFiles(client: CardClient, ref: CardRef): Promise<Intent> {
    if (!options.attach || !('text' in intent)) return intent;
    const { project } = await client.card(ref);
    return { ...intent, text: await withAttached(client, intent.text, { ...options, project }) };
  }
  const sendOne = async (client: CardClient, key: string): Promise<Outcome & { key: string }> => {
    const ref = { key, project: options.project };
    const sent = withFiles(client, ref).then((whole) => client.reply(ref, whole, { askId: options.ask, id }));
    return { key, ...(await sent.catch(unknown)) };
  };
  const outcomes = await withCards(options, (client) =>
    Promise.all([...new Set(keys)].map((key) => sendOne(client, key))),
  );
  if (outcomes.some(({ status }) => status === 'refused')) process.exitCode = 1;
  if (options.json) show(options, keys.length === 1 ? outcomes[0] : outcomes, String);
  for (const { key, status, text } of options.json ? [] : outcomes) {
    if (status === 'refused') complain(`${key}: refused. ${text}`);
    else print(`${key}: ${status === 'queued' ? 'queued. ' : ''}${text}`);
  }
  return outcomes;
}

async function send(keys: string[], intent: Intent, options: Options): Promise<void> {
  await sendAll(keys, intent, options);
}

const control = (key: string, action: ControlAction, options: Options): Promise<void> =>
  send([key], { kind: 'control', action }, options);

export function approve(keys: string[], options: Options): Promise<void> {
  if (options.ask && keys.length > 1) throw new UsageError("--ask names one card's ask, so give one key.");
  return send(keys, { kind: 'approve' }, options);
}

export const answer = (key: string, text: string, options: Options): Promise<void> =>
  send([key], { kind: 'answer', text }, options);

/** An agent reads feedback once its running command has ended, so it may take longer than this. */
const DELIVERY_WAIT = 10_000;

export async function feedback(key: string, text: string, options: Options): Promise<void> {
  const id = randomUUID();
  const [outcome] = await sendAll([key], { kind: 'feedback', text }, options, id);
  if (options.json || !outcome?.text.includes(ON_ITS_WAY)) return;
  const arrived = await withCards(options, async (client) => {
    for (const deadline = Date.now() + DELIVERY_WAIT; Date.now() < deadline; await sleep(500)) {
      const { guidance } = await client.details({ key, project: options.project });
      if (guidance.some((given) => given.id === id && given.deliveredAt)) return true;
    }
    return false;
  });
  const later = `The agent is still busy with a step. \`${cardCommand('status', key)}\` shows when it has the feedback.`;
  print(`${key}: ${arrived ? 'The agent has it.' : later}`);
}

export const restart = (key: string, options: Options): Promise<void> => control(key, 'restart', options);
export const cancel = (key: string, options: Options): Promise<void> => control(key, 'cancel', options);

export function retry(key: string, options: Options & { redraft?: boolean; budget?: number }): Promise<void> {
  const action = options.redraft ? 'redraft' : 'retry';
  return send([key], { kind: 'control', action, cardUsd: options.budget }, options);
}

export async function pause(key: string | undefined, options: Options & { now?: boolean }): Promise<void> {
  if (key === undefined) return pauseProjects(options.now ? 'now' : 'soon', options);
  await control(key, options.now ? 'pause_now' : 'pause', options);
  if (process.exitCode || options.json) return;
  const card = await withCards(options, (client) => client.card({ key, project: options.project }));
  if (card.working) print(`It ${options.now ? 'is stopping' : 'finishes'} this step first: ${card.status}`);
}

export function resume(key: string | undefined, options: Options): Promise<void> {
  return key === undefined ? pauseProjects('no', options) : control(key, 'resume', options);
}

async function pauseProjects(paused: Pause, options: Options): Promise<void> {
  const cards = await withCards(options, async (client) => {
    await client.pause(paused, options.project);
    return paused === 'no' ? [] : client.cards(options.project, { ended: 0 });
  });
  const working = cards.filter((card) => card.working);
  const releasing = cards.flatMap(({ key, stage, working, ask }) =>
    stage === 'in_staging' && !working && !ask ? key : [],
  );
  const steps = bullets(working.map(({ key, status }) => `${key}: ${status}`));
  show(options, { paused: paused !== 'no', waitingFor: working }, () =>
    paused === 'no'
      ? 'Resumed.'
      : paragraphs(
          'Paused.',
          steps
            ? `These steps ${paused === 'now' ? 'are being interrupted' : 'finish first'}:\n${steps}`
            : 'No step of a card is running.',
          releasing.length > 0 && `A release may have begun for ${releasing.join(', ')}. If so, it runs to its end.`,
        ),
  );
}
