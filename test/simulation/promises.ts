// What the factory promises, held against what the world has seen. A card's own word is only ever what is checked.
import { spentFrom } from '../../domain/budget/ledger.ts';
import type { Card } from '../../domain/card/state.ts';
import type { CardOrPlan } from '../../domain/card-or-plan.ts';
import type { Queue } from '../../domain/merge-queue.ts';
import type { Ticket } from '../../domain/merge-steps.ts';
import type { Plan } from '../../domain/plan/state.ts';
import type { PlannedCard } from '../../domain/schemas/outputs.ts';
import type { TurnResult, TurnStep } from '../../domain/turn/step.ts';
import type { Reply } from '../../domain/work-item/reply.ts';
import { capOf } from '../../domain/work-item/state.ts';
import { planFund } from '../../domain/work-item/turns.ts';
import { isWriter } from './agents.ts';
import type { Item, WithItems } from './item.ts';
import type { Project } from './project.ts';

/** More turns than all rounds of repairs, fixes and attempts together can take. */
const MOST_TURNS_UNASKED = 60;

export class Broken extends Error {}

/** What has happened to one item. */
class Witness {
  paid = 0;
  highestCap = 0;
  turnsUnasked = 0;
  cancelled = false;
  paused = false;
  taken = false;
  /** Feedback that was accepted, and that no turn has had and no follow-up holds. */
  readonly owed = new Set<string>();
  /** A turn that has ended, whose answer did not reach the item. */
  lost?: { role: string; host: string | null; heard: number };
}

const contractOf = ({ key, draft: { contract } }: Card) => `${key} ${contract?.revision} ${contract?.hash}`;
const changeOf = (card: Card) => `${contractOf(card)} ${card.change.work?.change}`;

type Merge = { key: string; commit: string };

interface Surroundings extends WithItems {
  project: Project;
  landing: { queue: Queue; merges: Merge[]; mergeOf(key: string): Merge | undefined };
}

export class Promises {
  private readonly facts = new Set<string>();
  private readonly witnesses = new Map<string, Witness>();

  constructor(private readonly world: Surroundings) {}

  saw = (fact: string) => void this.facts.add(fact);

  keep(holds: unknown, promise: string, how: () => string) {
    if (!holds) throw new Broken(`${promise}. ${how()}`);
  }

  private of({ key }: { key: string }) {
    const witness = this.witnesses.get(key) ?? new Witness();
    this.witnesses.set(key, witness);
    return witness;
  }

  /** `seen` is what its sender had before them. `before` is given where the reply has come before. */
  replied(item: Item, reply: Reply, seen: CardOrPlan, before: CardOrPlan | null) {
    const [{ key, state }, witness] = [item, this.of(item)];
    const outcomes = state.replies.filter(({ id }) => id === reply.id);
    this.keep(
      outcomes.length === 1,
      'No reply is lost',
      () => `${key} has ${outcomes.length} outcomes of ${reply.id}.`,
    );
    const isSame = !before || (before.guidance === state.guidance && before.replies === state.replies);
    this.keep(isSame, 'A reply counts once', () => `${key} took ${reply.id} again.`);
    if (before || outcomes[0].status !== 'accepted') return;

    witness.turnsUnasked = 0;
    if (reply.kind === 'feedback') witness.owed.add(reply.id);
    if (reply.kind === 'control') {
      const { action } = reply;
      witness.cancelled ||= action === 'cancel';
      witness.paused = action.startsWith('pause') || (witness.paused && action !== 'resume');
      witness.taken = action === 'take' || (witness.taken && action !== 'resume');
    }
    if (reply.kind !== 'approve') return;
    const { kind, reason } = seen.display.ask ?? {};
    if (seen.kind === 'plan') this.saw(`${reason ?? kind} approved ${key}`);
    else this.saw(`${reason ?? kind} approved ${kind === 'contract' ? contractOf(seen) : changeOf(seen)}`);
  }

  turnPaid(item: Item, began: CardOrPlan, { role }: TurnStep, { outcome, usage, heard }: TurnResult, isLost: boolean) {
    const [{ key }, witness, { host }] = [item, this.of(item), began.placement];
    const { lost } = witness;
    const isRepeat = lost?.role === role && lost.host === host && lost.heard === item.heard;
    this.keep(!isRepeat, 'No turn is paid twice', () => `${key} paid for its ${role} turn again.`);
    const isFinished = isLost && outcome.kind !== 'interrupted';
    witness.lost = isFinished ? { role, host, heard: item.heardBefore } : undefined;
    witness.paid += usage.costUsd;
    const turns = ++witness.turnsUnasked;
    this.keep(turns <= MOST_TURNS_UNASKED, 'Nothing spends in a loop', () => `${key} took ${turns} turns in a row.`);
    if (began.kind !== 'card') return;

    if (isWriter(role)) this.keep(this.isAgreed(began), 'Pay last', () => `${key} wrote to an unapproved contract.`);
    if (outcome.kind === 'reviewed' && outcome.findings.length === 0) this.saw(`review ${changeOf(began)}`);
    if (outcome.kind === 'drafted' || outcome.kind === 'claimed')
      for (const { id } of item.state.guidance.slice(0, heard ?? began.guidance.length)) witness.owed.delete(id);
  }

  answeredFromJournal(item: Item) {
    this.of(item).lost = undefined;
  }

  followedUp(item: Item) {
    this.of(item).owed.delete(item.state.closing.followUps[0]?.id);
    return 'follow-up';
  }

  private needs(approval: 'contract' | 'merge', { draft, source }: Card) {
    const { autonomy } = this.world.policy;
    const isForced = draft.contract?.grants.length || (approval === 'contract' && !source.trusted);
    return isForced || autonomy === 'supervised' || autonomy === `approve-${approval}`;
  }

  private isAgreed(card: Card) {
    const isPlanned =
      this.facts.has(`contract approved ${card.assignment?.plan}`) && !card.draft.contract?.grants.length;
    return !this.needs('contract', card) || isPlanned || this.facts.has(`contract approved ${contractOf(card)}`);
  }

  /** After the last look at the card, when nothing can stop the merge any more. */
  beforeMerge(item: Item, { contract, work }: Ticket) {
    const [{ key, source }, { cancelled, paused, taken }, state] = [item, this.of(item), item.state as Card];
    const card = { ...state, draft: { ...state.draft, contract }, change: { ...state.change, work } };
    const has = (fact: string) => this.facts.has(fact);
    const merges = (how: string) => () => `${key} merges ${how}.`;
    const isApproved = !this.needs('merge', card) || has(`merge approved ${changeOf(card)}`);
    const isReviewed = has(`review ${changeOf(card)}`) || has(`review_failed approved ${changeOf(card)}`);
    this.keep(this.isAgreed(card), 'Approval binds', merges('under a contract that nobody approved'));
    this.keep(isApproved, 'Approval binds', merges('a change that nobody approved'));
    this.keep(contract.outcome.startsWith(source.body), 'Approval binds', merges('to a contract of an earlier text'));
    this.keep(has(`gate ${work.head}`), 'The base only gets what passed the gate', merges(work.head));
    this.keep(isReviewed, 'Unknown is not green', merges('with no verdict that lets it'));
    this.keep(
      !this.world.policy.pullRequests || has(`checks ${work.head}`),
      'Unknown is not green',
      merges('unchecked'),
    );
    this.keep(!cancelled && !paused && !taken, 'No reply is lost', merges('although a person has stopped it'));
    this.keep(!this.world.landing.mergeOf(key), 'One merge', merges('again'));
  }

  beforeFiling(plan: Plan, { id, blockedBy }: PlannedCard) {
    const hasMerged = (blocker: string) =>
      plan.members.some(({ card, key }) => card.id === blocker && this.world.landing.mergeOf(key));
    this.keep(blockedBy.every(hasMerged), 'Pay last', () => `${id} is filed before its blockers have merged.`);
  }

  afterEvent() {
    const { project, policy, items, landing } = this.world;
    const { ledger } = project.budget;
    const reserved = ledger.reservations.reduce((sum, { usd }) => sum + usd, 0);
    const ofDay = ledger.spentUsd + reserved;
    this.keep(ofDay <= policy.budget.dayUsd, 'A budget holds', () => `The day has promised $${ofDay}.`);
    const window = landing.queue.window ?? 1;
    this.keep(window >= 1 && window <= policy.window, 'The queue moves', () => `Its window is ${window}.`);

    for (const item of items.values()) {
      const [{ key, state, running }, witness] = [item, this.of(item)];
      witness.highestCap = Math.max(witness.highestCap, capOf(state));
      const spent = state.kind === 'plan' ? spentFrom(ledger, planFund(state)) : witness.paid;
      this.keep(spent <= witness.highestCap, 'A budget holds', () => `${key} has spent $${spent}.`);
      if (running) continue;
      const { usd } = state.spend;
      this.keep(usd === witness.paid, 'The books are right', () => `${key} shows $${usd} of $${witness.paid}.`);
      const holds = ledger.reservations.some(({ card, turn }) => card === key && turn !== key);
      this.keep(!holds, 'Waiting is free', () => `${key} waits with a turn's budget.`);
      this.keep(state.display.status, 'Waiting is shown', () => `${key} does not say what it waits for.`);
      if (item.closed) this.closed(item);
    }
  }

  private closed({ key, state }: Item) {
    const { landing, items } = this.world;
    const { outcome } = state;
    if (state.kind === 'card') {
      const [merge, { owed }] = [landing.mergeOf(key), this.of(state)];
      const says = outcome?.kind === 'merged' ? outcome.commit : undefined;
      this.keep(says === merge?.commit, 'The repository is the witness', () => `${key} ended as ${outcome?.kind}.`);
      return this.keep(!merge || owed.size === 0, 'No reply is lost', () => `${key} did nothing about ${[...owed]}.`);
    }
    const unended = state.members.filter(
      (member) => !items.get(member.key)?.state.outcome && !landing.mergeOf(member.key),
    );
    this.keep(unended.length === 0, 'A plan ends its cards', () => `${key} has left ${unended[0].key} running.`);
    if (outcome?.kind !== 'proved') return;
    const place = (found: (merge: Merge) => boolean) => landing.merges.findIndex(found);
    const provedAt = place(({ commit }) => commit === outcome.commit);
    const isInProof = ({ id }: PlannedCard) =>
      state.members.some((member) => {
        const mergedAt = place((merge) => merge.key === member.key);
        return member.card.id === id && mergedAt >= 0 && mergedAt <= provedAt;
      });
    const isProved = this.facts.has(`proof ${outcome.commit}`) && state.adopted?.blueprint.cards.every(isInProof);
    this.keep(isProved, 'Unknown is not green', () => `${key} is proved on a base that does not show it.`);
  }

  atEnd() {
    const { entries } = this.world.landing.queue;
    this.keep(entries.length === 0, 'The queue moves', () => `It still holds ${entries[0].ticket.key}.`);
  }
}
