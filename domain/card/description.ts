// A pull request's description is written before the test probe has ended, and has to keep up with it.

import { evidenceOf } from '../evidence/evidence.ts';
import { hashOf } from '../hash.ts';
import { pullRequestBody } from '../text/change.ts';
import { probeOf } from './probe.ts';
import type { Card } from './state.ts';

/** Changes with the evidence that may come after the pull request is published. */
export const lateEvidence = (card: Card): string => hashOf(probeOf(card), 16);

export function lacksEvidence(card: Card): boolean {
  const { pull } = card.pullRequest;
  const isCurrent = pull?.head === card.change.work?.head && pull?.verdict === card.review.verdict?.id;
  return Boolean(pull?.shows && isCurrent && pull.shows !== lateEvidence(card) && evidenceOf(card));
}

/** For a card that has ended: the description that stays, where that is not the one which its pull request has. */
export function lastDescription(card: Card): string | undefined {
  const { contract } = card.draft;
  return contract && lacksEvidence(card) ? pullRequestBody(card, contract) : undefined;
}
