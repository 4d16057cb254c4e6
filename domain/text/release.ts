// What cards are told when a release fails or is held.
import { short } from '../card/work.ts';
import type { RedBase } from '../policy.ts';
import { cardCommand } from './commands.ts';
import { bullets, code, paragraphs } from './markdown.ts';

type Suspects = { key: string; commit: string }[];

const MOST_NAMED = 10;

function named(suspects: Suspects): string {
  const names = suspects.slice(0, MOST_NAMED).map(({ key, commit }) => `${key} (${short(commit)})`);
  return `${names.join(', ')}${suspects.length > MOST_NAMED ? ` and ${suspects.length - MOST_NAMED} more` : ''}`;
}

function waysOn(suspects: Suspects): string | null {
  const [first, ...others] = suspects;
  if (!first) return null;
  const key = others.length > 0 ? 'KEY' : first.key;
  const whose = others.length > 0 ? `one of ${named(suspects)}` : named(suspects);
  return paragraphs(
    `Releases are held until ${whose} is reverted or mended:`,
    bullets([
      `${code(cardCommand('revert', key))} files a card that undoes it.`,
      `${code(`${cardCommand('feedback', key)} "…"`)} files a card that mends it.`,
      `${code(cardCommand('retry', key))} releases the base as it is then. Use it after you have pushed a fix, or if the cause was not in the code.`,
    ]),
  );
}

export const releaseText = {
  waysOn,

  held: (suspects: Suspects): string =>
    paragraphs(
      'The card is merged. Its release was not tried, because that would bring back a change whose release has failed. The card ends with the next release.',
      waysOn(suspects),
    ),

  redTip: ({ commit, text }: RedBase, suspects: Suspects): string =>
    paragraphs(
      `The base was not released, because it fails the gate at ${short(commit)}.`,
      text,
      waysOn(suspects) ?? 'Mend the base. The card ends with the next release, which a retry starts at once.',
    ),

  givenUp: (message: string, attempt: { failure: string | null } | null): string =>
    paragraphs(
      `The release could not continue: ${message}`,
      attempt && !attempt.failure && 'Some of its commands may not have run. A retry runs them all.',
      attempt && 'Nothing was rolled back. Check what is live.',
    ),
};
