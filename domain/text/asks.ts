import { distrustText } from '../access/cards.ts';
import { dollars } from '../budget/usage.ts';
import type { Contract, PathRequest } from '../card/contract.ts';
import type { EarlierLanding } from '../card/identity.ts';
import type { Card, NeededCard } from '../card/state.ts';
import { type Failure, type Gate, short } from '../card/work.ts';
import { evidenceOf } from '../evidence/evidence.ts';
import { failureExcerpt } from '../gate/failure-lines.ts';
import { DISPUTES, FIX_ROUNDS, PATH_REQUESTS, type Policy, type RedBase } from '../policy.ts';
import type { Blocker } from '../ports/tracker.ts';
import { answersTo, SAME } from '../recall/recalled.ts';
import { blocks, type Finding } from '../turn/roles.ts';
import type { Ask, DailyBudget } from '../work-item/ask.ts';
import { LABELS } from '../work-item/labels.ts';
import type { Ending, WaitEnding } from '../work-item/stage.ts';
import { capOf, textHash, totalOf, type WorkItem } from '../work-item/state.ts';
import { costLine, redefinedText } from './change.ts';
import { cardCommand, terminalCommands } from './commands.ts';
import { shortEvidence } from './evidence.ts';
import { bullets, code, durationText, fenced, oneLine, paragraphs, pathList, plural } from './markdown.ts';
import { contractText, findingsText } from './status-update.ts';

const raiseCap = ({ key }: WorkItem): string => code(cardCommand('retry', key, '--budget USD'));

const spentText = (card: WorkItem): string =>
  `The ${card.kind} has spent ${dollars(totalOf(card))} of its ${dollars(capOf(card))}.`;

function outlookText(card: Card): string {
  const { costRange: range } = card.draft;
  const cap = `It has spent ${dollars(totalOf(card))}, and stops at its cap of ${dollars(capOf(card))}.`;
  if (!range) return range === null ? `${cap} No card has merged here yet, so there is no estimate.` : cap;
  const span = [...new Set([dollars(range.lowUsd), dollars(range.highUsd)])].join(' to ');
  const which = range.cards === 1 ? 'one merged card' : `last ${range.cards} merged cards`;
  return `${cap} The project's ${which} ${range.cards < 10 ? 'cost' : 'mostly cost'} ${span}.`;
}

type Requested = Pick<PathRequest, 'paths' | 'reason'>;

const requestText = ({ paths, reason }: Requested): string =>
  `The agent asks to also change ${pathList(paths)}: ${oneLine(reason)}`;

const UNSURE = {
  text: 'It has the same key and title, and the rest of its text is not recorded.',
  tracker: 'It has the same key and text, but another project name and another address in its tracker.',
  reverted: 'That commit has been reverted since.',
};

const NEVER_MERGES: Partial<Record<Blocker['state'], string>> = {
  unknown: 'but no card has that key',
  dropped: 'which was dropped',
  reported: 'which ended in a report and changed no code',
};

/** What a card says when it asks, parks or waits. */
export const say = {
  questions: ({ questions }: Pick<Contract, 'questions'>): string =>
    questions.length > 1 ? bullets(questions) : questions.join(),

  /** A question, with what people have answered to it on other cards. */
  withEarlierAnswers(asked: string, { recalled }: Card): string {
    const answers = answersTo(asked, recalled);
    const offers = answers.map(({ by, card, text }) => `On ${card}, ${by} answered a question like this: ${text}`);
    return paragraphs(asked, ...new Set(offers), answers.length > 0 && `If that still holds, answer ${code(SAME)}.`);
  },

  contract: (card: Card, contract: Contract, request?: PathRequest): string =>
    paragraphs(
      request && paragraphs(requestText(request), 'Nothing else in the contract changes.'),
      // Whoever approved the last revision has read the rest.
      !(request && card.draft.approval?.of.startsWith(`${request.revision - 1}:`)) && contractText(contract),
      ...card.input.leftOut,
      contract.grants.length > 0 &&
        `It may change protected paths, so both the contract and the merge need approval: ${pathList(contract.grants)}`,
      ...card.recalled.repeats.map(
        ({ key, title, state }) => `It may repeat ${key}, which is ${state}: ${code(title)}`,
      ),
      distrustText(card),
      outlookText(card),
      `Revision ${contract.revision}, hash ${short(contract.hash)}.`,
    ),

  reportApproval: (card: Card): string =>
    paragraphs(
      `${code(oneLine(card.source.title))} is taken for a question. If you approve, an agent answers it in a report, which is posted on the card and ends it. No code changes.`,
      distrustText(card),
      `Text ${short(textHash(card.source))}.`,
    ),

  merge(card: Card, contract: Contract): string {
    const evidence = evidenceOf(card);
    const where = card.pullRequest.pull?.url ?? code(cardCommand('diff', card.key));
    return paragraphs(
      evidence ? shortEvidence(evidence) : contract.outcome,
      card.gate.message && `It lands as ${code(card.gate.message.subject)}.`,
      `${costLine(card)} The diff: ${where}`,
    );
  },

  blocked: (blockers: Blocker[]): string => `Blocked by ${blockers.map(({ key }) => key).join(', ')}.`,

  unclaimed:
    'A plan filed this card, and no running plan includes it. Retry to run it as an independent card, or cancel it.',
  keepsChanging:
    'Its text keeps changing, and may be written by someone who is not an approver. Each draft costs money, so retry when you want the next.',
  deadBlocker: ({ key, state }: Blocker): string =>
    `It is blocked by ${code(key)}, ${NEVER_MERGES[state]}. Correct the card's blockers, and it continues by itself.`,

  waitsFor: ({ key, reason }: NeededCard): string => `Waiting for ${code(key)} to merge. The agent says: ${reason}`,
  cannotWait: ({ key, reason }: NeededCard): string =>
    `The agent needs ${code(key)} first, and may not wait for another card now. It says: ${reason}`,
  waitEnded(key: string, ending: WaitEnding): string {
    if (ending.kind === 'circle')
      return `The wait for ${code(key)} is refused, because it would never end: ${ending.keys.map(code).join(' → ')}.`;
    return {
      merged: `${code(key)} has merged.`,
      finished: `${code(key)} has ended in a report, and changed no code.`,
      dropped: `${code(key)} was dropped, and will not merge.`,
      unknown: `The wait for ${code(key)} is refused, because no card has that key.`,
    }[ending.kind];
  },
  unadvised: (question: string, advice: string): string =>
    paragraphs(question, `The agent that was consulted says that a person has to decide:\n\n${fenced(advice)}`),

  cycle: (keys: string[]): string =>
    `These cards block each other: ${keys.map(code).join(' → ')}. Remove one blocker, and they continue by themselves.`,

  humanSteps: (steps: string[]): string =>
    `A person has to do this first. Approve when it is done.\n\n${bullets(steps)}`,

  paused: ({ control, project, key, assignment }: WorkItem): string => {
    const whose = control.paused ? key : assignment?.paused && assignment.plan;
    const elsewhere = !control.paused && assignment?.from ? ` --project ${assignment.from.project}` : '';
    return `Paused. To continue, run ${code(whose ? cardCommand('resume', whose) + elsewhere : `jidoka resume --project ${project}`)}.`;
  },

  landedBefore: ({ project, key, commit }: EarlierLanding): string =>
    `The base has this card already: an earlier run, ${project}/${key}, landed it as ${short(commit)}.`,

  maybeLanded: ({ project, key, commit, unsure }: EarlierLanding): string =>
    paragraphs(
      `This card may have landed already, as ${code(`${project}/${key}`)} in ${short(commit)}. ${unsure && UNSURE[unsure]}`,
      'Approve to end it as that merge, or retry to build it.',
    ),

  releaseUnknown: ({ commit }: EarlierLanding): string =>
    `An earlier run merged it as ${short(commit)}, and was lost before its release had succeeded. ` +
    'Check what is live. Retry to run its release commands again. Later releases are held until then.',

  planWrong: (why?: string | null): string => `The contract cannot be met as written: ${why || 'no reason was given.'}`,

  pathRequest: requestText,

  tooManyPaths: (request: Requested): string =>
    paragraphs(
      requestText(request),
      `The scope has grown ${PATH_REQUESTS} times already. Give feedback to have the contract drafted again.`,
    ),

  forbiddenPaths: (request: Requested): string =>
    paragraphs(requestText(request), 'The contract forbids that. Give feedback to have it drafted again.'),

  empty: 'The branch does not differ from the base, so there is nothing to merge.',

  conflict: (paths: string[]): string => `The base conflicts with the change in ${pathList(paths)}.`,

  gate: ({ failure, flaky }: Gate): string =>
    `${failure ? `The gate is red at ${code(failure.name)}` : 'The gate is green'}${flaky ? ', and flaky' : ''}.`,

  stillRed: (what: string, failure: Failure): string =>
    paragraphs(
      `${what} is still red after repair, at ${code(failure.name)}.`,
      fenced(failureExcerpt(failure.tail, 2000)),
    ),

  baseRed: ({ commit, text }: RedBase): string =>
    paragraphs(`The base itself is red at ${short(commit)}. The card continues when it is green.`, text),

  setUpFails: ({ commit, text, inImage }: RedBase): string =>
    paragraphs(
      `Set-up fails on the base at ${short(commit)}, so no card can begin. All cards continue when it works.`,
      text,
      `Try it with \`jidoka doctor\`. ${inImage ? 'Fix it on the host or on the base.' : `A card with the label ${code(LABELS.repair)} can fix it.`}`,
    ),

  awaitingSetUp: ({ foundBy }: RedBase): string =>
    `Waiting for set-up to work on the base.${foundBy ? ` See ${foundBy.key}.` : ''}`,

  setUpChanged: ({ key, gate }: Card, failure: Failure): string =>
    paragraphs(
      'The card changes what set-up runs, and set-up fails without the variables of `setupEnv`.',
      redefinedText(gate.overview?.redefined ?? []),
      `Read it with ${code(cardCommand('diff', key))}. Approve to let set-up run with those variables.`,
      fenced(failureExcerpt(failure.tail, 2000)),
    ),

  rewrites: (paths: string[]): string =>
    `The command passed only because it rewrote ${pathList(paths)}, but the committed files are what would land. ` +
    'Run the command, and keep its changes.',

  verdict: (findings: Finding[]): string =>
    `The review has ${plural(findings.length, 'finding')}, ${findings.filter(blocks).length} blocking.`,

  reviewFailed: (findings: Finding[]): string =>
    paragraphs(
      `Blocking findings remain after ${FIX_ROUNDS} rounds of fixes. Approve to merge despite them. The receipt records that you waived them.`,
      findingsText(findings.filter(blocks)),
    ),

  checksMissing: (url: string, { timeouts }: Policy): string =>
    `Hosted checks have not all reported on ${url} in ${durationText(timeouts.checks)}. The card continues when they do. ` +
    "If the repository has none, set the project's `checks` to 'none'.",

  cardBudget: (card: WorkItem): string => `${spentText(card)} Raise its cap with ${raiseCap(card)}.`,

  turnBudget: (card: WorkItem): string =>
    `A turn reached its cap, and its work is kept. ${spentText(card)} Retry for another turn, or raise the ` +
    `${card.kind}'s cap with ${raiseCap(card)}.`,

  dayBudget: (capUsd: number, key: DailyBudget): string =>
    `${key === 'dayUsd' ? 'The project' : 'Upkeep'} has spent the day's ${dollars(capUsd)}. The card continues at ` +
    `midnight UTC, or when \`budget.${key}\` is raised.`,

  testsDisputed: (dispute: string): string =>
    paragraphs(`The frozen tests were disputed ${DISPUTES + 1} times, so the contract may be unclear.`, dispute),

  noHost: ({ labels }: Policy): string =>
    `No host${labels.length > 0 ? ` with the labels ${labels.join(', ')}` : ''} is taking work. ` +
    'Start one with `jidoka up` or `jidoka worker --role host`, and the card continues by itself.',

  failed: (message: string, attempts: number): string =>
    attempts > 1 ? `The turn failed ${attempts} times. The last time: ${message}` : message,

  triesAgain: (message: string): string => `Trying again soon: ${message.trim()}`,

  keepsTrying: (message: string): string => paragraphs(message, 'Jidoka keeps trying, at no cost.'),
};

const look = (key: string): string => code(cardCommand('status', key));
const commands = (key: string, ask: Ask): string => terminalCommands(key, ask).map(code).join(' or ');

/** Why a card does not take a reply. */
export const refusal = {
  toldInChat:
    "No worker has processed the reply yet. It is kept until one does, and the card's thread will tell you if it was refused.",
  ended: (key: string, ending: Ending): string =>
    ending === 'done'
      ? `${key} is merged already. To change it, give feedback, which files a follow-up.`
      : `${key} is dropped. To try again, file a new card. An issue also starts again once it is open and has Jidoka's label back.`,

  neverRun: (project: string): string => `${project} has never run. Start it with \`jidoka up\`.`,

  reported: (key: string): string => `${key} has ended in its report. To have that revised, give feedback.`,

  reportedMeanwhile: (key: string): string =>
    `${key} has ended in its report since you saw it, so nothing was done. Give the feedback again to have that revised.`,

  mergedMeanwhile: (key: string): string =>
    `${key} has been merged since you saw it, so nothing was done. Give the feedback again to file a follow-up.`,

  forgotten: (key: string): string =>
    `${key} has ended, and Jidoka has no record of it any more, so nothing was done. To change it, file a new card.`,

  stale: ({ key, display: { status } }: WorkItem): string =>
    `That reply is to an ask that is no longer open. ${status} See ${look(key)}, then reply again.`,

  nothingAsked: ({ key, display: { status } }: WorkItem): string => `${key} is not waiting for a reply. ${status}`,

  unseen: (key: string, ask: Ask): string =>
    `The reply has no ask id, or was written before the current ask. Read it with ${look(key)}, then ${commands(key, ask)}.`,

  cut: (key: string): string =>
    `The ask is too long to be shown whole here, so nothing was approved. Read and approve it on the board, or with ${look(key)}.`,

  wrongReply: (key: string, ask: Ask): string =>
    `That is the wrong kind of reply for what ${key} asks. Use ${commands(key, ask)}.`,

  notParked: ({ key, display: { status } }: WorkItem): string =>
    `${key} is not parked, so there is nothing to retry. ${status}`,

  pausedAbove: (card: WorkItem): string => `${card.key} is paused through its plan or its project. ${say.paused(card)}`,

  spent: (key: string, costUsd: number): string =>
    `${key} has spent ${dollars(costUsd)}. Give it a higher cap with ${code(cardCommand('retry', key, '--budget USD'))}.`,

  noContract: (key: string): string => `${key} has no contract yet. Edit it once it has been drafted.`,

  staleEdit: (edited: number, current: number): string =>
    `You edited revision ${edited}, and the contract is at revision ${current}, so nothing was changed. Read that one first.`,

  beingRevised: (key: string): string =>
    `The contract of ${key} is being revised, so nothing was changed. Read the next revision first.`,

  planEdit: (key: string): string =>
    `${key} is a plan, and has no contract. Give feedback to revise it, or edit the contract of one of its cards.`,

  planRestart: 'A plan cannot start over, since its merged cards stay. Give feedback to revise it, or cancel it.',

  full: ({ kind }: WorkItem): string =>
    `This ${kind} has all the answers and feedback that it can hold. Approve it or cancel it, and file a new ${kind} for the rest.`,

  unauthorized:
    "Jidoka has not started this card, because it was not an approver who handed it over. To start it, remove Jidoka's label and add it again.",

  edited: 'That comment was edited, and may not be as its author wrote it, so nothing was done. Write a new one.',

  stranger: (name: string): string => `${name} is not among this project's approvers, so nothing was done.`,
};
