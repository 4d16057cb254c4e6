// Carries out the steps of cards and plans, well or badly.
import { ticketFor } from '../../domain/card/merge.ts';
import type { Card } from '../../domain/card/state.ts';
import type { CardOrPlan } from '../../domain/card-or-plan.ts';
import type { Ticket } from '../../domain/merge-steps.ts';
import type { CallOutcome } from '../../domain/migrations/versions.ts';
import { filingsOf, untoldEvents } from '../../domain/plan/members.ts';
import type { Plan } from '../../domain/plan/state.ts';
import type { Fault, VerifyStep } from '../../domain/steps.ts';
import { fromJournal, type TurnOutcome, type TurnResult, type TurnStep } from '../../domain/turn/step.ts';
import { textHash } from '../../domain/work-item/state.ts';
import { RED, SOURCE } from '../rules/simulation.ts';
import { answersOf, isWriter, MISHAPS, workAfter } from './agents.ts';
import type { Item, Step, WithItems } from './item.ts';
import type { Landing } from './landing.ts';
import { ACCOUNT, type Project } from './project.ts';
import type { Promises } from './promises.ts';
import type { Job } from './world.ts';

const TURN_USD = 1;
const fault = (kind: Fault['kind'], usage?: Fault['usage']) => ({
  fault: { kind, message: 'The step failed.', usage },
});

type Surroundings = WithItems & { project: Project; landing: Landing; promises: Promises };

export class Hosts {
  /** By host and turn. */
  private readonly journal = new Map<string, TurnResult>();

  constructor(private readonly world: Surroundings) {}

  *perform(item: Item, { running: { name, began }, rule }: Step): Job<CallOutcome> {
    const { world } = this;
    const input = rule.input?.(began);
    if (rule.role) return yield* this.turn(item, began, input as TurnStep);
    if (name === 'confirmMerge') {
      const result = yield* world.landing.attempt(input as Ticket, { cancelled: false });
      return 'message' in result ? { fault: result } : { value: result };
    }
    const onHost = input && name !== 'enqueue';
    const trouble = onHost && world.trouble(item.key, `the start of ${name}`, ['fails', 'host lost', 'refused']);
    if (trouble) return fault(({ fails: 'passing', 'host lost': 'hostLost', refused: 'permanent' } as const)[trouble]);
    if (item.cancelled) return fault('interrupted');
    const { card, plan } = { card: began as Card, plan: began as Plan };
    const steps: Record<string, () => unknown> = {
      findHost: () => this.findHost(item, began),
      verify: () => this.verify(item, input as VerifyStep),
      publish: () => this.publish(item, card),
      checkEdit: () => ({ draft: card.draft.edit?.draft, grants: [] }),
      handOver: () => ({ work: card.change.work, head: 'handed', inClone: false, hazard: null }),
      takeBack: () => this.takeBack(card),
      enqueue: () => world.landing.enqueue(ticketFor(card)),
      withdraw: () => world.landing.withdraw(item.key, card.merge.ticket?.id ?? ''),
      finish: () => ({ redBase: null }),
      followUp: () => world.promises.followedUp(item),
      findReverts: () => [],
      fileCards: () => this.fileCards(item.state as Plan),
      informCards: () =>
        untoldEvents(plan).map(({ key, event, hash }) => {
          return { key, hash, delivered: world.items.get(key)?.hear({ events: [event] }) };
        }),
      prove: () => this.prove(item),
    };
    return { value: steps[name]?.() };
  }

  /** The poll, which reads a pull request's checks for as long as its card waits for them. */
  pollChecks({ key, state }: Item): boolean {
    const { world } = this;
    const { pull, checks } = state.kind === 'card' ? state.pullRequest : { pull: null, checks: null };
    const head = pull?.head;
    if (!head || checks?.head === head || head !== (state as Card).change.work?.head || state.outcome) return false;
    if (world.channels.get(`the poll to ${key}`)?.waiting.length) return false;
    const failure = world.trouble(key, 'its hosted checks', ['red']) && RED;
    if (!failure) world.promises.saw(`checks ${head}`);
    world.inform('the poll', key, { kind: 'checks', head, failure });
    return true;
  }

  private findHost({ key }: Item, { placement }: CardOrPlan) {
    const trouble = this.world.trouble(key, 'findHost', ['another host', 'no host']);
    if (trouble === 'no host') this.world.inform('the fleet', key, { kind: 'wake' });
    return trouble === 'no host' ? null : trouble ? this.world.name('host') : (placement.lastHost ?? 'host');
  }

  private *turn(item: Item, began: CardOrPlan, step: TurnStep): Job<CallOutcome> {
    const { world } = this;
    const admission = world.project.reserve(step);
    const names = { agent: 'agent', account: ACCOUNT };
    if (admission.kind === 'hold')
      return {
        value: { ...names, outcome: { kind: 'held', hold: admission.hold }, usage: { costUsd: 0 }, work: null },
      };
    yield;
    const entry = `${began.placement.host} ${item.key} ${step.id}`;
    const answers = answersOf(step.role);
    const [usual, ...others] = Object.keys(answers);
    const faults = ['answer lost', 'killed', 'host lost'];
    const trouble = world.trouble(item.key, step.role, [...others, ...others, ...Object.keys(MISHAPS), ...faults]);
    if (trouble === 'host lost') return fault('hostLost');
    const known = this.journal.get(entry);
    if (known) world.promises.answeredFromJournal(item);
    if (known) return { value: fromJournal(known) };

    const usage = { costUsd: Math.min(TURN_USD, admission.capUsd) };
    const name = world.name(step.role);
    const outcome: TurnOutcome =
      item.cancelled || trouble === 'killed'
        ? { kind: 'interrupted' }
        : usage.costUsd < TURN_USD
          ? { kind: 'capped', hold: admission.whenCapped }
          : (MISHAPS[trouble ?? ''] ?? (answers[trouble ?? usual] ?? answers[usual])(step, name));
    const writes = isWriter(step.role);
    // Feedback may reach a writer while it runs.
    const heard = (writes && world.roll(2) === 0 ? item.state : began).guidance.length;
    const work = writes ? workAfter(outcome, step.work, step.ref, name) : null;
    const result = { ...names, outcome, usage, work, ...(writes && { heard }) };
    this.journal.set(entry, result);
    world.promises.turnPaid(item, began, step, result, trouble === 'answer lost');
    return trouble === 'answer lost' || trouble === 'killed' ? fault('passing', usage) : { value: result };
  }

  private verify({ key }: Item, { work: before }: VerifyStep) {
    const { world } = this;
    const troubles = ['red', 'base moved', 'a conflict', 'red on the base', 'a push', 'out of scope', 'empty'] as const;
    const trouble = world.trouble(key, 'verify', troubles);
    const head = world.name('commit');
    const moved = { 'base moved': { base: `base of ${head}`, head }, 'a push': { head, change: head } };
    const work = { ...before, ...moved[trouble as keyof typeof moved] };
    if (trouble === 'a conflict') return { kind: 'conflict', work, paths: ['src/a.ts'] };
    if (trouble === 'out of scope') return { kind: 'outOfScope', work, text: 'That is out of scope.' };
    if (trouble === 'empty') return { kind: 'empty', work };
    const onBaseToo = trouble === 'red on the base';
    const failure = trouble === 'red' || onBaseToo ? RED : null;
    if (!failure) world.promises.saw(`gate ${work.head}`);
    const gate = { tree: work.head, commands: ['npm test'], failure, onBaseToo, flaky: false, log: 'log' };
    const overview = { files: [], fileCount: 0, weakenedTests: [], diff: 'diff' };
    const redBase = onBaseToo ? { commit: work.base, text: 'The base is red.' } : null;
    return { kind: 'gated', work, gate, overview, passOnBase: [], redBase };
  }

  private publish({ key }: Item, card: Card) {
    const merge = this.world.landing.mergeOf(key);
    if (merge) return { kind: 'merged', commit: merge.commit };
    if (this.world.trouble(key, 'publish', ['branch moved'])) return { kind: 'branchMoved' };
    return { kind: 'published', number: card.pullRequest.pull?.number ?? 1, url: 'http://pull' };
  }

  private takeBack({ change: { work } }: Card) {
    const head = this.world.name('pushed');
    const pushed = { base: 'base', ref: 'ref', ...work, head, change: head };
    return this.world.roll(2) === 0 ? null : { work: pushed, seen: {}, conflicts: [] };
  }

  private fileCards(plan: Plan) {
    return filingsOf(plan).map(({ planned, card: { id, title, body, labels } }) => {
      const [key, source] = [`${planned.id}.${id.slice(-4)}`, { ...SOURCE, title, body, labels }];
      this.world.promises.beforeFiling(plan, planned);
      if (!this.world.items.has(key)) this.world.file(key, source);
      return { planned, key, text: textHash(source) };
    });
  }

  private prove({ key }: Item) {
    const head = this.world.landing.merges.at(-1)?.commit ?? 'base';
    const verdict = this.world.trouble(key, 'prove', ['unmet']) ?? 'met';
    if (verdict === 'met') this.world.promises.saw(`proof ${head}`);
    const work = { base: head, head, change: head, ref: 'ref' };
    return { work, grades: [{ requirement: 'R1', verdict, evidence: 'Seen.' }] };
  }
}
