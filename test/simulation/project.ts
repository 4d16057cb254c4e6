// The project's budget, its pause and its red base, as workflows/project/ keeps them.
import { type Admission, EMPTY_LEDGER, expiringAt } from '../../domain/budget/ledger.ts';
import { apply, type Budget, endTurn, nextExpiry, serve } from '../../domain/budget/waiting.ts';
import type { CallOutcome } from '../../domain/migrations/versions.ts';
import { type Settings, settingsFor } from '../../domain/policy.ts';
import type { TurnResult, TurnStep } from '../../domain/turn/step.ts';
import { isUntried } from '../../domain/work-item/turns.ts';
import type { Step, WithItems } from './item.ts';

export const ACCOUNT = 'account';

export class Project {
  settings: Settings;
  budget: Budget = { ledger: EMPTY_LEDGER, waiting: [] };

  constructor(private readonly world: WithItems) {
    this.settings = settingsFor(world.policy);
  }

  get until() {
    return this.budget.waiting.length > 0 ? nextExpiry(this.budget.ledger) : null;
  }

  change(changes: Partial<Settings>) {
    const settings = { ...this.settings, ...changes, epoch: this.settings.epoch + 1 };
    this.settings = settings;
    for (const { key } of this.world.open()) this.world.inform('the project', key, { kind: 'settings', settings });
    this.goOn();
  }

  reserve({ key: card, id: turn, capUsd, funds, manualRetry }: TurnStep): Admission {
    const asked = { card, turn, capUsd, funds, manualRetry, rank: 0, account: ACCOUNT };
    const [budget, admission] = apply(this.budget, asked, this.settings, this.world.now);
    // A running turn keeps renewing it.
    this.budget = { ...budget, ledger: expiringAt(budget.ledger, turn, Number.MAX_SAFE_INTEGER) };
    return admission;
  }

  /** What `tellProject` sends after a step. */
  hearOf({ running: { began }, rule }: Step, ended: CallOutcome, usd: number, turnIsNext: boolean) {
    const redBase = 'value' in ended && rule.redBase?.(ended.value);
    if (redBase && !this.settings.redBase) this.change({ redBase });
    const outcome = 'value' in ended && rule.role ? (ended.value as TurnResult).outcome : null;
    if (!rule.role || !rule.input || outcome?.kind === 'held') return;

    const { id: turn, funds, capUsd } = rule.input(began) as TurnStep;
    const stop = outcome?.kind === 'accountStopped' ? outcome.stop : null;
    const answered = stop || (outcome && began.control.manualRetry && !isUntried(outcome));
    const settlement = { key: began.key, turn, usd, funds, account: answered ? { name: ACCOUNT, stop } : undefined };
    const next = turnIsNext ? { capUsd, rank: 0 } : undefined;
    const { stops } = this.budget.ledger;
    this.budget = endTurn(this.budget, { ...settlement, next }, this.settings, this.world.now);
    if (this.budget.ledger.stops.length < stops.length) this.change({});
    else this.goOn();
  }

  /** Wakes the cards whose wait for budget is over. */
  goOn() {
    const [budget, served] = serve(this.budget, this.settings, this.world.now);
    this.budget = budget;
    for (const key of served) this.world.inform('the budget', key, { kind: 'wake' });
  }
}
