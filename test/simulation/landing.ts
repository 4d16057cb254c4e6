// The merge queue, in the loop of workflows/landing.ts, and the base that it writes to.
import { standsBy } from '../../domain/card/rules.ts';
import type { Card } from '../../domain/card/state.ts';
import * as line from '../../domain/merge-queue.ts';
import type { LandResult, Ticket } from '../../domain/merge-steps.ts';
import type { Fault } from '../../domain/steps.ts';
import { textHash } from '../../domain/work-item/state.ts';
import type { Item, WithItems } from './item.ts';
import type { Promises } from './promises.ts';
import type { Job } from './world.ts';

type Attempt = { id: string; cancelled: boolean };

type Surroundings = WithItems & { promises: Promises };

export class Landing {
  queue = line.EMPTY_QUEUE;
  until: number | null = null;
  /** The base's history. */
  readonly merges: { key: string; commit: string }[] = [];
  private head?: Attempt;
  private readonly gating = new Set<string>();

  constructor(private readonly world: Surroundings) {}

  mergeOf = (key: string) => this.merges.find((merge) => merge.key === key);

  enqueue(ticket: Ticket) {
    this.queue = line.join(this.queue, ticket, this.world.policy);
    this.goOn();
  }

  withdraw(key: string, id: string) {
    const entry = this.queue.entries.find(({ ticket }) => ticket.id === id);
    if (entry && (entry.unconfirmed || this.head?.id === id)) {
      this.queue = line.amend(this.queue, id, { withdrawing: true, heldUntil: 0 });
      if (this.head?.id === id) this.head.cancelled = true;
    } else {
      this.queue = line.without(this.queue, id);
      this.tell({ key, id }, { kind: 'withdrawn' });
    }
    this.goOn();
  }

  goOn() {
    const { world } = this;
    for (const [place, { entry, ahead }] of line.lineUp(this.queue, world.now, this.head?.id).entries()) {
      const { ticket, candidate, withdrawing } = entry;
      if (this.gating.has(ticket.id) || this.head?.id === ticket.id) continue;
      if (place === 0 && !this.head) {
        this.head = { id: ticket.id, cancelled: false };
        world.spawn(this.land(entry, this.head));
      } else if (!withdrawing && !(candidate && line.sameIds(candidate.ahead, line.idsOf(ahead)))) {
        this.gating.add(ticket.id);
        world.spawn(this.gateCandidate(ticket, line.idsOf(ahead)));
      }
    }
    const holds = this.queue.entries.map(({ heldUntil }) => heldUntil).filter((until) => until > world.now);
    this.until = holds.length > 0 ? Math.min(...holds) : null;
  }

  private tell({ key, id }: Pick<Ticket, 'key' | 'id'>, result: LandResult) {
    this.world.inform('the queue', key, { kind: 'landing', ticket: id, result });
  }

  private lose(host: string) {
    const [rest, stranded] = line.afterLoss(this.queue, host, this.head?.id);
    this.queue = rest;
    for (const entry of stranded) this.tell(entry.ticket, line.lossOf(entry));
  }

  private *gateCandidate({ id, key, host }: Ticket, ahead: string[]): Job {
    yield;
    const trouble = this.world.trouble(key, 'its candidate', ['red', 'host lost']);
    if (trouble === 'host lost') this.lose(host);
    this.queue = line.amend(this.queue, id, { candidate: { ahead, green: trouble !== 'red' } });
    this.gating.delete(id);
    this.goOn();
  }

  private *land(entry: line.Entry, attempt: Attempt): Job {
    const { ticket } = entry;
    const ended = yield* this.attempt(ticket, attempt);
    yield;
    let result: LandResult | null;
    if ('message' in ended) [this.queue, result] = line.afterFault(this.queue, entry, ended, this.world.now);
    else [this.queue, result] = [line.afterLanding(this.queue, entry, ended, this.world.now), ended];
    this.head = undefined;
    if (result?.kind === 'hostLost') this.lose(ticket.host);
    const stays = this.queue.entries.find((queued) => queued.ticket.id === ticket.id);
    if (stays?.withdrawing && !stays.unconfirmed) this.withdraw(ticket.key, ticket.id);
    else if (result) this.tell(ticket, result);
    this.goOn();
  }

  /** What activities/merge/land.ts does on a host. */
  *attempt(ticket: Ticket, attempt: Pick<Attempt, 'cancelled'>): Job<LandResult | Fault> {
    const { world } = this;
    const item = world.items.get(ticket.key) as Item;
    const isWanted = () => !item.closed && standsBy(item.state as Card, ticket.id, world.now);
    const fault = (kind: Fault['kind']) => ({ kind, message: 'The landing failed.' });
    const early = world.trouble(ticket.key, 'the start of its landing', ['host lost', 'fails']);
    if (early) return fault(early === 'fails' ? 'passing' : 'hostLost');
    const earlier = this.mergeOf(ticket.key);
    if (earlier) return { kind: 'merged', commit: earlier.commit };
    if (!isWanted()) return { kind: 'withdrawn' };

    yield;
    const trouble = world.trouble(ticket.key, 'its landing', ['answer lost', 'red', 'sent back', 'held']);
    if (trouble === 'held') return { kind: 'held', reason: 'merge_blocked', text: 'A rule blocks it.' };
    if (trouble === 'red' || trouble === 'sent back' || textHash(item.source) !== ticket.text)
      return { kind: 'sentBack', text: 'It was sent back.', blamed: trouble === 'red' };
    if (!isWanted()) return { kind: 'withdrawn' };
    if (attempt.cancelled) return fault('interrupted');
    world.promises.beforeMerge(item, ticket);

    yield;
    const commit = world.name('merge');
    this.merges.push({ key: ticket.key, commit });
    world.say(`${ticket.key} is merged`);
    if (trouble) return fault(attempt.cancelled ? 'interrupted' : 'passing');
    return { kind: 'merged', commit };
  }
}
