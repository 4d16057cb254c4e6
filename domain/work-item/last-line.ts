// The last line of a card's text can name what the card is about, as in `Jidoka-Mends: 4f2a9c1`. Every tracker keeps a
// line of text, and only the last counts, so that quoted output cannot pose as one.
const ID = /^[\da-f]{16}$/;
const COMMITS = /^([\da-f]{7,64}\.\.)?[\da-f]{7,64}$/;

/** What each verb names. */
const FORMS = {
  /** A commit, or `BASE..COMMIT`. */
  Reverts: COMMITS,
  Mends: COMMITS,
  /** A report that the card revises, or acts on. */
  Revises: ID,
  Follows: ID,
  /** The dossier that a steward reads. */
  Dossier: ID,
  /** The shadow and the reviewer that may change places. */
  Swap: ID,
};
type Verb = keyof typeof FORMS;

export const lastLine = (verb: Verb, named: string): string => `Jidoka-${verb}: ${named}`;

export function namedInLastLine({ body }: { body: string }, verb: Verb): string | null {
  const [, written, named = ''] = /(?:^|\n)Jidoka-(\w+): +(\S+)\s*$/.exec(body) ?? [];
  return written === verb && FORMS[verb].test(named) ? named : null;
}
