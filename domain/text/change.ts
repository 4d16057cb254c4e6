import { requestersOf } from '../access/cards.ts';
import { API_TOKEN } from '../access/identity.ts';
import { personOf } from '../access/rules.ts';
import { dollars } from '../budget/usage.ts';
import { isMergeApproved } from '../card/approvals.ts';
import type { Contract } from '../card/contract.ts';
import { inCommit, subjectOf, trailersOf } from '../card/landings.ts';
import type { Card } from '../card/state.ts';
import type { Redefinition } from '../card/work.ts';
import { evidenceOf } from '../evidence/evidence.ts';
import { clip } from '../limits.ts';
import { redefinitionText } from './cautions.ts';
import { wholeEvidence } from './evidence.ts';
import { bullets, oneLine, paragraphs } from './markdown.ts';
import type { TemplateAnswers } from './pull-request-template.ts';
import { contractText } from './status-update.ts';

export function commitMessage(card: Card, contract: Contract): { subject: string; body: string } {
  const { message } = card.gate;
  const { authors = [] } = card.change.work ?? {};
  const named = (trailer: string, names: (string | undefined)[]): string[] =>
    [...new Set(names)].flatMap((name) => (name ? `${trailer}: ${inCommit(clip(oneLine(name), 80))}` : []));
  const requesters = requestersOf(card).filter(
    (account) => account !== API_TOKEN.account && !authors.some(({ email }) => email === account),
  );
  const { access } = card.settings.policy;
  const approvals = [card.draft.approval, isMergeApproved(card) ? card.merge.approval : null];
  const trailers = [
    ...authors.map(({ name, email }) => `Co-authored-by: ${inCommit(name)} <${email}>`),
    ...named(
      'Requested-by',
      requesters.map((account) => (access && personOf(access, account)) ?? account),
    ),
    ...named(
      'Approved-by',
      approvals.map((approval) => approval?.by.name),
    ),
    ...(message?.signOff ? [message.signOff] : []),
    trailersOf(card, contract.hash),
  ];
  return {
    subject: message?.subject ?? subjectOf(card.source.title),
    body: paragraphs(message?.text ?? inCommit(clip(contract.outcome, 4000)), trailers.join('\n')),
  };
}

export function pullRequestBody(card: Card, contract: Contract): string {
  const evidence = evidenceOf(card);
  return paragraphs(
    card.source.url?.startsWith('http') && `For ${card.source.url}`,
    evidence && wholeEvidence(evidence),
    `## Contract, revision ${contract.revision}`,
    contractText(contract),
    costLine(card),
  );
}

export const templateAnswers = ({ draft, gate, source, key }: Card): TemplateAnswers => ({
  summary: draft.contract?.outcome ?? '',
  commands: gate.result?.commands ?? [],
  card: source.url?.startsWith('http') ? source.url : key,
});

export const costLine = ({ spend }: Card): string =>
  `Cost: ${dollars(spend.usd)}${spend.estimated ? ', partly estimated' : ''}.`;

export const redefinedText = (redefined: Redefinition[]): string => bullets(redefined.map(redefinitionText));
