import { dollars } from '../budget/usage.ts';
import type { Guidance } from '../card/contract.ts';
import { type Draft, type Finding, locationOf } from '../turn/roles.ts';
import type { Ask } from '../work-item/ask.ts';
import { deliveryText } from '../work-item/deliveries.ts';
import { STAGES, type Stage } from '../work-item/stage.ts';
import type { ShownGuidance, StatusUpdate } from '../work-item/status-update.ts';
import { bullets, code, commandText, paragraphs, revealed } from './markdown.ts';

const ASK_TITLES = {
  contract: 'Approve this contract?',
  merge: 'Merge this change?',
  question: 'A question',
} as const;

export function askTitle(ask: Ask): string {
  if (ask.kind === 'contract' && ask.of === 'plan') return 'Approve this plan?';
  return ask.kind === 'park' ? `Parked: ${ask.reason}` : ASK_TITLES[ask.kind];
}

/** An ask in Markdown, with the commands of the surface that shows it. */
export function askMarkdown(ask: Ask, commands: string[]): string {
  return paragraphs(`### ${askTitle(ask)}`, ask.text, `Reply with ${commands.map(code).join(' or ')}`);
}

/** A card's standing in Markdown. `commands` settle its ask. */
export function statusMarkdown(update: StatusUpdate, commands: (ask: Ask) => string[]): string {
  const { ask, contract, guidance, findings, pullRequest } = update;
  return paragraphs(
    `## Jidoka: ${update.stage}`,
    `${update.status} Cost so far: ${dollars(update.costUsd)}.`,
    pullRequest && `Pull request: ${pullRequest.url}`,
    ask && askMarkdown(ask, commands(ask)),
    contract && ask?.kind !== 'contract' && `### Contract, revision ${contract.revision}\n\n${contractText(contract)}`,
    update.plan && ask?.kind !== 'contract' && `### Plan\n\n${update.plan}`,
    update.report && `### Report\n\n${update.report}`,
    guidance.length > 0 && `### Answers and feedback\n\n${guidanceText(guidance)}`,
    findings.length > 0 && `### Findings\n\n${findingsText(findings)}`,
  );
}

/** The stage in the heading that `statusMarkdown` writes. A tracker may have escaped it. */
export function stageIn(markdown = ''): Stage | null {
  const written = /^#+ Jidoka: ([\w\\]+)/m.exec(markdown)?.[1]?.replaceAll('\\', '');
  return STAGES.find((stage) => stage === written) ?? null;
}

export function contractText({ outcome, acceptance, assumptions, scope, humanSteps }: Draft): string {
  function criteria(heading: string, holdToday: boolean): string | false {
    const chosen = acceptance.filter(({ keepsPassing }) => Boolean(keepsPassing) === holdToday);
    const lines = chosen.map(({ text, check }) => (check ? `${text} Check: ${commandText(check)}` : text));
    return lines.length > 0 && `${heading}\n${bullets(lines).trimEnd()}`;
  }
  const text = paragraphs(
    outcome,
    criteria('Acceptance:', false),
    criteria('Holds today, and must keep holding:', true),
    assumptions?.length ? `Assumes:\n${bullets(assumptions)}` : null,
    `May change: ${scope.in.map(code).join(', ') || 'nothing'}`,
    scope.out.length > 0 && `Must not change: ${scope.out.map(code).join(', ')}`,
    humanSteps?.length ? `A person has to:\n${bullets(humanSteps)}` : null,
  );
  return revealed(text);
}

export const findingText = (finding: Finding): string =>
  `${finding.severity}, ${code(locationOf(finding))}: ${finding.text}`;

export const findingsText = (findings: Finding[]): string => bullets(findings.map(findingText));

export const saidText = ({ by, question, text, card }: Guidance): string =>
  question
    ? `Question: ${question}\nAnswer from ${by}: ${text}`
    : `Feedback from ${by}${card ? ` on the dropped card ${card}` : ''}: ${text}`;

export const guidanceText = (guidance: ShownGuidance[]): string =>
  bullets(guidance.map((given) => saidText(given) + deliveryText(given)));

export const decisionsText = (decisions: Guidance[]): string =>
  bullets(decisions.map((decision, index) => `D${index + 1}. ${saidText(decision)}`));
