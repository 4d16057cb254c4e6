import PQueue from 'p-queue';
import { unseal } from '../adapters/local/receipts/envelope.ts';
import { NotFoundError, PermanentError } from '../domain/faults.ts';
import type { Spender } from '../domain/overview/costs.ts';
import type { CardRecord } from '../domain/overview/record.ts';
import { readRecords, readTrials, receiptRefOf } from '../domain/overview/records.ts';
import { attestedIn, type ReceiptCheck, receiptFacts } from '../domain/receipts/checks.ts';
import type { Receipt } from '../domain/receipts/receipt.ts';
import type { CardView } from '../domain/schemas/views.ts';
import { hasEnded } from '../domain/work-item/stage.ts';
import type { JidokaClient } from './client.ts';
import type { CardRef } from './reader.ts';

/** A project that has left the configuration still has its records. */
export async function allRecords(client: JidokaClient, project?: string): Promise<CardRecord[]> {
  const cards = (await readRecords(client.artifacts, project)).filter((card) => client.reads(card.project));
  // This throws for a project that does not exist, or that the caller may not read.
  if (cards.length === 0) client.chosen(project);
  return cards;
}

const QUERIES_AT_ONCE = 32;

export interface RecordOptions {
  project?: string;
  /** The open cards at least, for a caller that has them already. */
  cards?: CardView[];
}

/** All that money was spent on. */
export function recordsAndTrials(client: JidokaClient, options: RecordOptions): Promise<[CardRecord[], Spender[]]> {
  const trials = readTrials(client.artifacts, options.project);
  return Promise.all([
    currentRecords(client, options),
    trials.then((all) => all.filter(({ project }) => client.reads(project))),
  ]);
}

/** Every record, with those of cards in flight brought up to date. Only a card that has moved on is asked. */
async function currentRecords(client: JidokaClient, { project, cards }: RecordOptions): Promise<CardRecord[]> {
  const [records, views] = await Promise.all([
    allRecords(client, project),
    cards ?? client.cards(project, { ended: 0 }),
  ]);
  const byRun = new Map(records.map((card) => [card.runId, card]));
  const open = views.filter((view) => view.life && !hasEnded(view.stage) && (!project || view.project === project));

  async function catchUp(view: CardView): Promise<void> {
    const stored = byRun.get(view.life);
    if (stored && stored.costUsd === view.costUsd && stored.ask?.id === view.ask?.id) return;
    // With no worker to answer, the record is the best that there is.
    const card = await client.details(view).catch(() => stored);
    if (card) byRun.set(card.runId, card);
  }
  await new PQueue({ concurrency: QUERIES_AT_ONCE }).addAll(open.map((view) => () => catchUp(view)));

  const running = new Set(open.map(({ life }) => life));
  return [...byRun.values()].map((card) => (card.ask && !running.has(card.runId) ? withoutAsk(card) : card));
}

/** A workflow that was stopped from outside left its ask open, and nobody is waited for. */
function withoutAsk(card: CardRecord): CardRecord {
  const last = card.story.at(-1)?.at ?? card.startedAt;
  return { ...card, ask: null, asked: card.asked.map((ask) => ({ ...ask, endedAt: ask.endedAt ?? last })) };
}

export interface CardReceipt extends Receipt {
  /** The signed DSSE envelope, as it is in the commit's note. */
  envelope: string;
  /** What it says, for people. */
  facts: [label: string, text: string][];
  /** What it says of the gate, the review and the approvals, judged. Checks against git take `jidoka receipt`. */
  attested: ReceiptCheck[];
}

/** The copy of a merged card's receipt that is kept among its artifacts. */
export async function receiptOf(client: JidokaClient, ref: CardRef): Promise<CardReceipt> {
  const card = await client.card(ref);
  const record = card.mergedCommit ? await client.record(card) : null;
  const bytes = card.mergedCommit && (await client.artifacts.read(receiptRefOf(card, record)));
  if (!bytes) throw new NotFoundError(`${card.key} has no receipt. One is written after its merge. ${card.status}`);
  const envelope = new TextDecoder().decode(bytes).trim();
  const receipt = unseal(envelope);
  if (!receipt?.authentic) {
    throw new PermanentError(
      `The copy of ${card.key}'s receipt is damaged. Run \`jidoka receipt ${card.mergedCommit} --verify\` in a clone.`,
    );
  }
  return { ...receipt, envelope, facts: receiptFacts(receipt), attested: attestedIn(receipt.statement.predicate) };
}
