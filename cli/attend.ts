import { isCancel, select, text } from '@clack/prompts';
import type { JidokaClient } from '../api/client.ts';
import { happenings } from '../api/logs.ts';
import type { CardView } from '../domain/schemas/views.ts';
import { WAITING_FOR_A_PERSON } from '../domain/text/plan.ts';
import { type Ask, type Choice, choicesFor } from '../domain/work-item/ask.ts';
import { type Intent, intentOf } from '../domain/work-item/reply.ts';
import { askText, happeningPrinter } from './card-text.ts';
import { complain, print } from './output.ts';

/** Gives the reply to an ask, or null to leave the card waiting. */
export type Attendant = (ask: Ask) => Promise<Intent | null>;

const LABELS: Record<Choice, string> = {
  approve: 'Approve',
  answer: 'Answer',
  feedback: 'Give feedback',
  retry: 'Retry',
  redraft: 'Go back to the contract',
  cancel: 'Cancel the card',
};

export const atTerminal = (): boolean => Boolean(process.stdin.isTTY && process.stdout.isTTY);

export const askAtPrompt: Attendant = async (ask) => {
  const options = [
    ...choicesFor(ask).map((value) => ({ value, label: LABELS[value] })),
    { value: 'leave' as const, label: 'Leave it waiting' },
  ];
  const choice = await select<Choice | 'leave'>({ message: 'Your reply', options });
  if (isCancel(choice) || choice === 'leave') return null;
  if (choice !== 'answer' && choice !== 'feedback') return intentOf(choice);
  const written = await text({
    message: `Your ${choice}`,
    validate: (value) => (value?.trim() ? undefined : 'Write something.'),
  });
  return isCancel(written) ? null : intentOf(choice, written);
};

/** Shows a card's progress and puts each ask to the attendant, until the card ends or is left waiting. */
export async function attend(
  client: JidokaClient,
  card: CardView,
  attendant: Attendant,
  quiet = false,
): Promise<CardView> {
  const printHappening = happeningPrinter();
  let latest = card;
  const settled = new Set<string>();
  for await (const happening of happenings(client, card, { follow: true })) {
    if (!quiet) printHappening(happening);
    if (happening.kind !== 'caughtUp') continue;
    latest = happening.view;
    const asking = latest.ask ? latest : await askingCardOf(client, latest);
    const ask = asking?.ask;
    if (!ask || settled.has(ask.id)) continue;
    if (!quiet) print(`\n${asking === latest ? '' : `${asking.key}: `}${askText(ask)}\n`);
    const intent = await attendant(ask);
    if (!intent) break;
    const outcome = await client.reply(asking, intent, { askId: ask.id });
    if (outcome.status === 'refused') complain(outcome.text);
    else settled.add(ask.id);
  }
  return latest;
}

/** A card of the plan that waits for an approval or an answer. A park may clear itself, or lead to a new revision. */
async function askingCardOf(client: JidokaClient, plan: CardView): Promise<CardView | undefined> {
  if (!plan.status.includes(WAITING_FOR_A_PERSON)) return undefined;
  const cards = (await client.cards(undefined, { ended: 0 })).filter(
    ({ project, planProject = project }) => planProject === plan.project,
  );
  return cards.find((card) => card.plan === plan.key && card.ask && card.ask.kind !== 'park');
}
