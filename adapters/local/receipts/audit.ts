import PQueue from 'p-queue';
import { short } from '../../../domain/card/work.ts';
import { checkReceipt, type ReceiptCheck, type Witnessed } from '../../../domain/receipts/checks.ts';
import { NOTES_REF, type Receipt } from '../../../domain/receipts/receipt.ts';
import type { Clone } from './clone.ts';
import { receiptsIn } from './envelope.ts';

const AT_ONCE = 4;

export interface Standard {
  keys: string[];
  /** A warning counts as a failure. */
  strict: boolean;
}

export interface Audit {
  commit: string;
  valid: boolean;
  /** Why it is not. */
  problem: string | null;
  receipt: Receipt | null;
  checks: ReceiptCheck[];
}

/** Judges each commit by the best of its receipts. */
export async function audit(clone: Clone, commits: string[], { keys, strict }: Standard): Promise<Audit[]> {
  const notes = await clone.notes(commits);
  const witnessed = new Map<string, Promise<Witnessed | string>>();

  async function judge(commit: string, receipt: Receipt): Promise<Audit> {
    const { landing } = receipt.statement.predicate;
    const span = `${landing.base}..${landing.commit}`;
    const seen = witnessed.get(span) ?? clone.witness(landing);
    witnessed.set(span, seen);
    const checks = checkReceipt(receipt, { commit, keys }, await seen);
    const failed = checks.filter(({ result }) => result === 'failed' || (strict && result === 'warning'));
    const problem = failed.map(({ text }) => text).join(' ') || null;
    return { commit, valid: !problem, problem, receipt, checks };
  }

  async function best(commit: string): Promise<Audit> {
    const note = notes.get(commit);
    const audits = await Promise.all(receiptsIn(note ?? '').map((receipt) => judge(commit, receipt)));
    const problem = note
      ? `Its note in ${NOTES_REF} is not a receipt that this version of Jidoka can read.`
      : 'It has no receipt.';
    return (
      audits.find(({ valid }) => valid) ?? audits[0] ?? { commit, valid: false, problem, receipt: null, checks: [] }
    );
  }

  return new PQueue({ concurrency: AT_ONCE }).addAll(commits.map((commit) => () => best(commit)));
}

/** Only the last tree of a landing was gated, so a range that holds some of its commits has to hold that one. */
export async function auditRange(clone: Clone, commits: string[], standard: Standard): Promise<Audit[]> {
  const inRange = new Set(commits);
  return (await audit(clone, commits, standard)).map((found) => {
    const landed = found.receipt?.statement.predicate.landing.commit;
    if (!found.valid || !landed || inRange.has(landed)) return found;
    return { ...found, valid: false, problem: `It is a part of ${short(landed)}, which the range does not hold.` };
  });
}
