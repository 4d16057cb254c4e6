import { dollars } from '../budget/usage.ts';
import { short } from '../card/work.ts';
import { oneLine, plural } from '../text/markdown.ts';
import type { Consent, Receipt } from './receipt.ts';

function consent({ required, given }: Consent): string {
  if (given) return `${given.by} (${given.via}) at ${given.at}`;
  return required ? 'needed, and not given' : 'not needed';
}

/** What a receipt says, as labelled lines. None of it is checked here. */
export function receiptFacts({ statement, signer }: Receipt): [label: string, text: string][] {
  const { card, landing, contract, autonomy, approvals, turns, gate, review, cost } = statement.predicate;
  const { outcome, scope } = contract.document;
  const roles = new Map<string, Set<string>>();
  for (const { role, agent, model } of turns) {
    // A reviewer's name holds its model already.
    const name = `${agent ?? 'unknown'}${model && !agent?.endsWith(model) ? ` with ${model}` : ''}`;
    roles.set(name, (roles.get(name) ?? new Set<string>()).add(role));
  }
  const waiver = review?.waiver ? `; the blocking ones waived by ${review.waiver.by} (${review.waiver.via})` : '';
  const result = gate.failed === null ? `green${gate.flaky ? ', and flaky,' : ''}` : `red at ${gate.failed}`;

  const facts: [string, string | null][] = [
    ['Card', `${card.project}/${card.key}: ${card.title}`],
    ['Landed', `${short(landing.commit)} on ${short(landing.base)}, by ${landing.method}, at ${landing.at}`],
    ['Pull request', landing.pullRequest],
    ['Contract', `revision ${contract.revision}, ${contract.hash}`],
    ['Outcome', outcome],
    ['Scope', `${scope.in.join(', ')}${scope.out.length > 0 ? `; not ${scope.out.join(', ')}` : ''}`],
    ['Autonomy', autonomy],
    ['Contract approval', consent(approvals.contract)],
    ['Merge approval', consent(approvals.merge)],
    ['Agents', [...roles].map(([name, taken]) => `${name} (${[...taken].join(', ')})`).join('; ')],
    ['Gate', `${result} on the tree ${short(gate.tree)}, ${gate.when}: ${gate.commands.join('; ') || 'no commands'}`],
    ['Review', review ? `${plural(review.findings.length, 'finding')}${waiver}` : 'none of the change that landed'],
    ['Cost', `${dollars(cost.usd)}${cost.estimated ? ', partly estimated,' : ''} in ${plural(turns.length, 'turn')}`],
    ['Signer', signer],
  ];
  return facts.flatMap(([label, text]) => (text ? [[label, oneLine(text)]] : []));
}
