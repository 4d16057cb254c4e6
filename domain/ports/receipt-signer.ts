import type { Work } from '../card/work.ts';
import type { Landed, Statement } from '../receipts/receipt.ts';

/** Signs a project's receipts, and attaches them to their commits in its repository. */
export interface ReceiptSigner {
  /** The statement in a signed envelope, as one line. */
  sign(statement: Statement): string;
  /** What a merge brought to the base. `run` is the card's run id, and `work` is null when its commits are lost. */
  trace(commit: string, run: string, work: Work | null): Promise<Landed>;
  /** Safe to repeat, and beside other writers: it adds to the notes and never replaces one. */
  ensurePublished(envelope: string): Promise<void>;
}
