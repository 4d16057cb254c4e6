// From the shapes of Jidoka 0.1.0, where one flat record was a card, a plan and their audit record, to version 2.
import { addUsd } from '../budget/usage.ts';

// biome-ignore lint/suspicious/noExplicitAny: A migration reads a shape that no type describes any more.
type Old = any;

const SIGNALS = new Map([
  ['news', 'events'],
  ['wish', 'request'],
]);

export const FROM_VERSION_1 = {
  state(state: Old, type: string): unknown {
    if (type === 'project') return { ...without(state, 'purse'), ledger: state.purse, waiting: [] };
    if (type !== 'card' && type !== 'plan') return renamed(state);
    const inbox = state.inbox?.map((message: Old) => ('news' in message ? { events: renamed(message.news) } : message));
    return { item: state.card, inbox, running: null, reporter: state.mirrors };
  },
  item: (old: Old): unknown => ({ ...shared(old), ...(old.plan ? planParts(old) : cardParts(old)) }),
  signal: ({ name, args }: Old) => ({ name: SIGNALS.get(name) ?? name, args: renamed(args) as unknown[] }),
  result: renamed,
};

const without = (old: Old, ...fields: string[]): object =>
  Object.fromEntries(Object.entries(old).filter(([field]) => !fields.includes(field)));
const pick = (old: Old, ...fields: string[]): object => Object.fromEntries(fields.map((field) => [field, old[field]]));

/** Each old name, its new one, and a neighbour that tells the field from a user's key of the same name. */
const NAMES: Record<string, [string, string]> = {
  life: ['runId', 'key'],
  doubt: ['unconfirmed', 'kind'],
  player: ['agentName', 'rules'],
};

function renamed(old: Old): unknown {
  if (Array.isArray(old)) return old.map(renamed);
  if (!old || typeof old !== 'object') return old;
  const nameOf = (field: string): string => {
    const [name, neighbour] = Object.hasOwn(NAMES, field) ? (NAMES[field] ?? []) : [];
    return name && neighbour && neighbour in old ? name : field;
  };
  return Object.fromEntries(Object.entries(old).map(([field, value]) => [nameOf(field), renamed(value)]));
}

function shared(old: Old): object {
  const sum = (amounts: number[]): number => amounts.reduce(addUsd, 0);
  return {
    ...pick(old, 'project', 'key', 'startedAt', 'source', 'settings', 'assignment', 'guidance'),
    runId: old.life,
    input: { revision: old.basis, setback: old.setback },
    control: {
      ...pick(
        old,
        'park',
        'hold',
        'paused',
        'attempts',
        'faults',
        'lostTurn',
        'steps',
        'restarts',
        'interrupts',
        'wakes',
      ),
      manualRetry: old.insisted,
    },
    placement: { host: old.host, lastHost: old.lastHost, count: old.placement },
    spend: {
      usd: sum(old.turns.map((turn: Old) => turn.costUsd)),
      cardsUsd: sum(old.plan?.members.flatMap((member: Old) => Object.values(member.costs)) ?? []),
      estimated: old.turns.some((turn: Old) => turn.estimated),
      turnsTaken: old.turnsTaken,
      capUsd: old.cardUsd,
    },
    outcome: outcomeOf(old),
    closing: { followUps: old.followUps, cleanedUp: old.finished, endedAt: old.endedAt },
    display: pick(old, 'stage', 'status', 'ask', 'lastAsk'),
    replies: old.outcomes,
    history: pick(old, 'story', 'turns', 'asked', 'votes', 'rulings', 'troubles', 'earlierContracts'),
  };
}

function outcomeOf({ merged, dropped, plan }: Old): unknown {
  if (!merged) return dropped === null ? null : { kind: 'dropped', why: dropped };
  if (!plan) return { kind: 'merged', ...merged };
  return { kind: 'proved', commit: merged.commit, at: merged.at, unchecked: Boolean(plan.proof?.waiver) };
}

function cardParts(old: Old): object {
  const { ticketed, release } = old;
  const again = release?.state === 'again';
  return {
    kind: 'card',
    draft: {
      ...pick(old, 'contract', 'stepsDone', 'ready'),
      inputRevision: old.drafted,
      approval: old.contractApproval,
    },
    change: {
      ...pick(old, 'work', 'job', 'question', 'conflicts', 'frozen', 'disputes', 'implemented', 'feedback'),
      feedbackApplied: old.heard,
    },
    gate: {
      ...pick(old, 'excused', 'repairs', 'overview', 'passOnBase', 'flakyTrees'),
      result: old.gate,
      again: old.gateAgain,
    },
    review: pick(old, 'ballot', 'verdict', 'fixes'),
    pullRequest: { pull: old.pull, checks: old.checks, repairs: old.checkRepairs },
    merge: {
      ...pick(old, 'ticket', 'sentBack'),
      approval: old.mergeApproval,
      guidanceTaken: old.offered,
      ticketed: ticketed && { work: ticketed.work, verdict: ticketed.verdict, approval: ticketed.mergeApproval },
      unconfirmed: renamed(old.doubt),
      release: release && release.state !== 'failed' ? { state: again ? 'due' : release.state, again } : release,
    },
  };
}

function planParts({ plan, contract, contractApproval, drafted, repairs }: Old): object {
  const approval = contractApproval?.of === `${contract?.revision}:${contract?.hash}` ? contractApproval : null;
  // A blueprint that failed its checks took the place of the last sound one.
  const blueprint = plan.correction ? (plan.adopted?.blueprint ?? plan.blueprint) : plan.blueprint;
  return {
    kind: 'plan',
    ...pick(plan, 'adopted', 'amendments', 'replans', 'members', 'repairs', 'proof'),
    hasBase: plan.founded,
    proposal: contract && { ...pick(contract, 'revision', 'hash'), blueprint, inputRevision: drafted, approval },
    rejected: plan.correction && { blueprint: plan.blueprint, problems: plan.correction },
    repairRounds: repairs,
  };
}
