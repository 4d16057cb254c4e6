const KB = 1024;

export const LIMITS = {
  cardText: 256 * KB,
  brief: 64 * KB,
  /** How many cards one plan may have. */
  planCards: 40,
  /** How many past cards one comparison may run. */
  trialCards: 20,
  /** How many past commits one backtest may run. */
  backtestCommits: 100,
  reply: 32 * KB,
  webhook: 5 * KB * KB,
  /** All of one card's answers and feedback. They travel in each turn's input, which Temporal bounds. */
  guidance: 512 * KB,
  /** The same for a plan. Each of its cards carries them beside its own. */
  decisions: 128 * KB,
  /**
   * A card takes no more text once its state, without its history, is this large. That leaves room for one more turn's
   * output and for the history, within the 2 MB that Temporal carries.
   */
  state: 1024 * KB,
  /** Past this, the older part of a card's history moves to the artifact store. */
  history: 64 * KB,
  /** One turn's structured output. */
  output: 128 * KB,
  /** How much of their last findings a panel's reviewers are shown again, all together. */
  earlierFindings: 48 * KB,
  /** How much of a log enters a prompt, a comment or a history. */
  tail: 8 * KB,
  /** How much of a diff enters the reviewer's prompt. The rest is read from the repository. */
  diff: 200 * KB,
  /** How much of a repository's rules enters each prompt. */
  rules: 32 * KB,
  /** How much of a diff is kept for people to read. */
  patch: 10 * KB * KB,
} as const;

export function byteLength(text: string): number {
  return new TextEncoder().encode(text).length;
}

/** Why `text` is refused, or null when it fits. */
export function overLimit(what: string, text: string, limit: number): string | null {
  const size = byteLength(text);
  if (size <= limit) return null;
  return `${what} is ${Math.ceil(size / KB)} KB, and the limit is ${limit / KB} KB. Shorten it.`;
}

/** At most `length` UTF-16 units, ending in `pointer` when something was cut. */
export function clip(text: string, length: number, pointer = '…'): string {
  if (text.length <= length) return text;
  return text.slice(0, Math.max(0, length - pointer.length)).replace(/[\uD800-\uDBFF]$/, '') + pointer;
}

export function tail(text: string, length: number = LIMITS.tail): string {
  return text.length <= length ? text : `…${text.slice(1 - length).replace(/^[\uDC00-\uDFFF]/, '')}`;
}

/** The start and the end of an output, since some tools name the cause first and then print their whole usage. */
export function excerpt(text: string, length: number): string {
  const start = Math.floor(length / 3);
  return text.length <= length ? text : `${clip(text, start)}\n${tail(text, length - start)}`;
}
