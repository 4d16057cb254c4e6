import { distrustText } from '../access/cards.ts';
import { dollars } from '../budget/usage.ts';
import { short } from '../card/work.ts';
import { failureExcerpt } from '../gate/failure-lines.ts';
import { clip } from '../limits.ts';
import { pendingAmendments } from '../plan/checks.ts';
import { isIn, projectsOf } from '../plan/projects.ts';
import {
  type Amendment,
  currentMembers,
  graded,
  type Member,
  memberFor,
  mergedCards,
  type Plan,
  type Proof,
  type Proposal,
  plannedCards,
  REPAIR_CARDS,
} from '../plan/state.ts';
import type { Blueprint, Grade, PlannedCard, Requirement } from '../schemas/outputs.ts';
import type { PlanView } from '../schemas/views.ts';
import { planChainNote } from '../upkeep/chain.ts';
import { cardName } from '../work-item/names.ts';
import { capOf } from '../work-item/state.ts';
import { cardCommand } from './commands.ts';
import { bullets, code, commandText, fenced, oneLine, paragraphs, plural } from './markdown.ts';

export const WAITING_FOR_A_PERSON = 'Waiting for a person on';

/** What a plan says when it asks, parks or waits. */
export const sayOfPlan = {
  empty: 'The brief is empty. What should be true when the plan is done?',

  approve: (plan: Plan, { blueprint, revision, hash }: Proposal): string => {
    const amendments = pendingAmendments(plan).map(amendmentText);
    const elsewhere = projectsOf(blueprint.cards);
    return paragraphs(
      amendments.length > 0 && `This revision changes what a person asked for:\n${bullets(amendments)}`,
      blueprintText(blueprint),
      `It may spend ${dollars(capOf(plan))}. Approving the plan also approves each card's contract that stays inside that card's ` +
        'scope and names no protected path.',
      elsewhere.length > 0 &&
        `In ${elsewhere.join(' and ')} it does so only if you may approve there. Those cards also follow their own project's rules.`,
      distrustText(plan),
      `Revision ${revision}, hash ${short(hash)}.`,
    );
  },

  unsound: (problems: string): string => `The plan does not pass its checks.\n\n${problems}`,

  overtaken: ({ id }: PlannedCard): string =>
    `${id} has merged as it was first planned, while this revision was under way. To change it, the plan needs a new card.`,

  mergedAlready: ({ id, body }: PlannedCard): string =>
    `${id} has merged, so this new text for it was left out. If it asks for a change, plan that as a new card: ${clip(oneLine(body), 1000)}`,

  reverted: (members: Member[]): string =>
    `A person has reverted ${members.map((member) => `${member.card.id} (${cardName(member)})`).join(', ')}, so that work is no longer on the base.`,

  building: (plan: Plan, open: Member[]): string => {
    const asking = open.filter(({ ask }) => ask).map(cardName);
    const dropped = currentMembers(plan).filter(({ stage }) => stage === 'dropped');
    return [
      `${mergedCards(plan).length} of ${plural(plannedCards(plan).length, 'card')} merged.`,
      ...(dropped.length > 0 ? [`Dropped: ${dropped.map(cardName).join(', ')}.`] : []),
      ...(asking.length > 0 ? [`${WAITING_FOR_A_PERSON} ${asking.join(', ')}.`] : []),
    ].join(' ');
  },

  /** Null unless some cards have merged and some have not. */
  halfway: (plan: Plan): string | null =>
    halfwayText(
      plan.members.filter(({ mergedCommit }) => mergedCommit).map((member) => ({ ...member, id: member.card.id })),
      plannedCards(plan).filter(({ id }) => !memberFor(plan, id)?.mergedCommit),
    ),

  dropped: (members: Member[]): string =>
    `The plan cannot finish without ${members.map(goneText).join(', or ')}. Retry to file that ` +
    'work again, or give feedback to revise the plan.',

  shutOut: (projects: string[]): string =>
    `The plan has cards in ${projects.join(' and ')}, which \`planIn\` no longer lists. Put that back and it goes on, or cancel it.`,

  stillUnmet: (plan: Plan, proof: Proof): string =>
    paragraphs(
      `Requirements are still unmet after ${plural(REPAIR_CARDS, 'repair card')}.`,
      gradesText(plan, graded(proof, 'unmet')),
    ),

  unchecked: (plan: Plan, proof: Proof): string =>
    paragraphs(
      'These requirements could not be checked. Approve to accept them unchecked. Jidoka records that you did.',
      gradesText(plan, graded(proof, 'unknown')),
    ),
};

const goneText = (member: Member): string =>
  `${code(cardName(member))}, now ${member.reverted ? 'reverted' : 'dropped'}`;

const inProject = (project?: string | null): string => (project ? `, in ${project}` : '');

type Standing = Pick<PlanView['cards'][number], 'id' | 'project' | 'key' | 'mergedCommit'>;

function halfwayText(merged: Standing[], left: Pick<Standing, 'id' | 'project'>[]): string | null {
  if (merged.length === 0 || left.length === 0) return null;
  const landed = ({ id, project, key, mergedCommit }: Standing): string =>
    `${id} (${cardName({ project, key: key ?? '' })}) as ${short(mergedCommit ?? '')}`;
  const open = left.map(({ id, project }) => (project ? `${id} in ${project}` : id));
  return `Merged, and not undone: ${merged.map(landed).join(', ')}. Not merged: ${open.join(', ')}.`;
}

/** What a plan that was dropped leaves behind. */
export const leftBehindText = ({ cards }: PlanView): string | null =>
  halfwayText(
    cards.filter(({ mergedCommit }) => mergedCommit),
    cards.filter(({ stage }) => stage !== 'done'),
  );

export const provedAtText = (commit: string, elsewhere: Record<string, string> = {}): string =>
  [short(commit), ...Object.entries(elsewhere).map(([project, head]) => `${short(head)} of ${project}`)].join(' and ');

export const requirementText = ({ id, text, how, check, project }: Requirement): string =>
  `${id}${inProject(project)}: ${text} ${check ? `Check: ${commandText(check)}` : `Judged: ${how}`}`;

export const amendmentText = ({ was, now }: Omit<Amendment, 'by'>): string =>
  `${requirementText(was)}\n${now ? `becomes ${requirementText(now)}` : 'is dropped.'}`;

function originText({ quote, derivedFrom, addedBecause }: PlannedCard): string {
  if (quote) return `Asked for: "${clip(oneLine(quote), 200)}"`;
  return derivedFrom ? `Needed by ${derivedFrom}.` : `Added by the planner: ${addedBecause}`;
}

function plannedCardText(card: PlannedCard): string {
  const { id, title, requirements, blockedBy, scope } = card;
  const links = [
    requirements.length > 0 && `Serves ${requirements.join(', ')}.`,
    blockedBy.length > 0 && `After ${blockedBy.join(', ')}.`,
    `May change ${scope.map(code).join(', ')}.`,
  ];
  return [
    `${id}${inProject(card.project)}: ${title}`,
    card.body.trim(),
    links.filter(Boolean).join(' '),
    originText(card),
  ].join('\n');
}

export function blueprintText({ outcome, requirements, cards }: Blueprint): string {
  const marked = (requirement: Requirement): string =>
    `${requirementText(requirement)}${requirement.quote ? '' : " (The planner's own.)"}`;
  return paragraphs(
    outcome,
    `Requirements:\n${bullets(requirements.map(marked))}`,
    `Cards:\n${bullets(cards.map(plannedCardText))}`,
  );
}

const requirementsOf = ({ adopted }: Plan, ids: string[]): Requirement[] =>
  (adopted?.blueprint.requirements ?? []).filter(({ id }) => ids.includes(id));

function gradesText(plan: Plan, grades: Grade[]): string {
  const one = ({ requirement, evidence }: Grade): string =>
    paragraphs(...requirementsOf(plan, [requirement]).map(requirementText), fenced(failureExcerpt(evidence, 2000)));
  return paragraphs(...grades.map(one));
}

/** The text of a plan's card in the tracker. */
export function plannedCardBody(plan: Plan, card: PlannedCard): string {
  // Every line names the project of what is not in the card's own.
  const named = (project?: string | null): string | null => (isIn(project)(card) ? null : (project ?? plan.project));
  const requirements = requirementsOf(plan, card.requirements).map((requirement) =>
    requirementText({ ...requirement, project: named(requirement.project) }),
  );
  const upstream = card.blockedBy
    .flatMap((id) => memberFor(plan, id) ?? [])
    .filter(({ project }) => named(project))
    .map(
      ({ project, key, card, mergedCommit }) =>
        `${cardName({ project: named(project), key })}, "${card.title}", merged as ${mergedCommit}`,
    );
  return paragraphs(
    card.body,
    `This is ${card.id} of the plan ${cardName({ project: named(), key: plan.key })}, whose outcome is: ${plan.adopted?.blueprint.outcome}`,
    upstream.length > 0 && `It builds on this work in other repositories:\n${bullets(upstream)}`,
    requirements.length > 0 &&
      `It serves these requirements, which are checked when all cards have merged:\n${bullets(requirements)}`,
    `Its scope lies within ${card.scope.map(code).join(', ')}.`,
    // Another project's routines cannot read the plan's record.
    card.project && planChainNote(plan.source.body),
  );
}

/** One for each project with an unmet requirement. It may change whatever the plan's cards there might, and no more. */
export function repairCardsFor(plan: Plan, proof: Proof): PlannedCard[] {
  const projectOf = ({ requirement }: Grade): string | null => requirementsOf(plan, [requirement])[0]?.project ?? null;
  const earlier = plan.members.filter(({ card }) => card.id.startsWith('repair-')).length;
  return [...new Set(graded(proof, 'unmet').map(projectOf))].map((project, index) => {
    const unmet = graded(proof, 'unmet').filter((grade) => projectOf(grade) === project);
    const requirements = unmet.map(({ requirement }) => requirement);
    const { head } = (project && proof.elsewhere?.[project]) || proof.work;
    return {
      id: `repair-${earlier + index + 1}`,
      title: clip(`Meet ${requirements.join(', ')} of the plan`, 200),
      body: paragraphs(
        `All of the plan's cards have merged, and at ${head} this does not hold.`,
        gradesText(plan, unmet),
      ),
      requirements,
      scope: [
        ...new Set(
          plannedCards(plan)
            .filter(isIn(project))
            .flatMap(({ scope }) => scope),
        ),
      ],
      blockedBy: [],
      addedBecause: 'Some requirements are not met.',
      ...(project && { project }),
    };
  });
}

export function standingText(card: PlanView['cards'][number]): string {
  const { id, title, project, key, stage, blockedBy, mergedCommit } = card;
  const unfiled = `not filed${blockedBy.length > 0 ? `, after ${blockedBy.join(', ')}` : ''}`;
  const filed =
    key && `${cardName({ project, key })}, ${stage}${mergedCommit ? `, merged as ${short(mergedCommit)}` : ''}`;
  return `${id}${inProject(project)}: ${title} (${filed || unfiled})`;
}

/** Each requirement's evidence, what was not checked, the cards, the decisions and the cost. */
export function planText(view: PlanView): string {
  const { requirements, cards, decisions, amendments, provedAt, acceptedBy } = view;
  const evidenced = ({ verdict, evidence, checkedBy, ...requirement }: PlanView['requirements'][number]): string => {
    const result = verdict === 'unknown' ? 'Not checked' : `${verdict === 'met' ? 'Met' : 'Unmet'}, by ${checkedBy}`;
    return `${requirementText(requirement)}\n${verdict ? `${result}: ${clip(oneLine(evidence ?? ''), 400)}` : 'Not checked yet.'}`;
  };
  const list = (heading: string, items: string[]): string | false =>
    items.length > 0 && `${heading}:\n${bullets(items)}`;
  return paragraphs(
    view.outcome,
    list(
      provedAt ? `Requirements, at ${provedAtText(provedAt, view.provedElsewhere)}` : 'Requirements',
      requirements.map(evidenced),
    ),
    acceptedBy && `${acceptedBy} accepted what was not checked.`,
    list('Cards', cards.map(standingText)),
    view.dropped && leftBehindText(view),
    view.steward && `The steward's latest report: ${code(cardCommand('report', view.steward))}`,
    list(
      'Decisions',
      decisions.map(({ id, by, question, text }) => `${id}, by ${by}: ${question ? `${question} ` : ''}${text}`),
    ),
    list(
      'Changed requirements',
      amendments.map((amendment) => `${amendmentText(amendment)} Approved by ${amendment.by}.`),
    ),
    `Cost: ${dollars(view.costUsd)} of ${dollars(view.capUsd)}.`,
  );
}
