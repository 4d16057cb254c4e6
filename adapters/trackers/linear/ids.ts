import { createHash } from 'node:crypto';
import { v4 } from 'uuid';

// Linear keeps rich text rather than Markdown, so a comment cannot hide a marker. It does let us choose ids: ours
// start with what the object is, and the rest follows from what it is about.

export type Kind = 'card' | 'status' | 'ask' | 'question' | 'note' | 'activity';

const digest = (...parts: unknown[]) => createHash('sha256').update(JSON.stringify(parts)).digest();
const tagOf = (kind: Kind) => digest('jidoka', kind).subarray(0, 4);

/** The same id for the same arguments, in the UUID v4 form that Linear demands. */
export function idFor(kind: Kind, ...about: (string | number | undefined)[]): string {
  return v4({ random: Buffer.concat([tagOf(kind), digest(about).subarray(0, 12)]) });
}

export function isIdOf(kind: Kind, id: string): boolean {
  return id.startsWith(tagOf(kind).toString('hex'));
}
