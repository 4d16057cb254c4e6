import type { Guidance } from '../card/contract.ts';
import type { Draft, Finding } from '../turn/roles.ts';
import { bullets, code, paragraphs } from './markdown.ts';

export function contractText({ outcome, acceptance, scope, humanSteps }: Draft): string {
  const criteria = acceptance.map(({ text, check }) => (check ? `${text} Check: ${code(check)}` : text));
  return paragraphs(
    outcome,
    criteria.length > 0 && `Acceptance:\n${bullets(criteria)}`,
    `May change: ${scope.in.map(code).join(', ') || 'nothing'}`,
    scope.out.length > 0 && `Must not change: ${scope.out.map(code).join(', ')}`,
    humanSteps?.length ? `A person has to:\n${bullets(humanSteps)}` : null,
  );
}

export function findingsText(findings: Finding[]): string {
  const where = ({ file, line }: Finding): string => code(line ? `${file}:${line}` : file);
  return bullets(findings.map((finding) => `${finding.severity}, ${where(finding)}: ${finding.text}`));
}

const saidText = ({ by, question, text }: Guidance): string =>
  question ? `Question: ${question}\nAnswer from ${by}: ${text}` : `Feedback from ${by}: ${text}`;

export const guidanceText = (guidance: Guidance[]): string => bullets(guidance.map(saidText));

export const decisionsText = (decisions: Guidance[]): string =>
  bullets(decisions.map((decision, index) => `D${index + 1}. ${saidText(decision)}`));
