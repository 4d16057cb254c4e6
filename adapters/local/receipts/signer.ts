import type { KeyObject } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Mirror } from '../../../domain/ports/git.ts';
import type { ReceiptSigner } from '../../../domain/ports/host.ts';
import { NOTES_REF, type Receipt, subjectsOf } from '../../../domain/receipts/receipt.ts';
import { throughLauncher } from '../git/execute.ts';
import type { Identity } from '../git/guest-repository.ts';
import { gitIn, type Run } from '../git/run.ts';
import { receiptsIn, seal, unseal } from './envelope.ts';
import { readNotes, trace } from './repository.ts';

/** One host's signers. Projects in the same repository share its writer. */
export function signersWith(
  key: KeyObject,
  { publish }: { publish: boolean },
  env: Surroundings['env'],
): (mirror: Mirror, identity: Identity) => ReceiptSigner {
  const git = gitIn(env, throughLauncher);
  const writers = new Map<string, NotesWriter>();

  return (mirror, identity) => {
    const { gitDir } = mirror;
    const run: Run = (args, call) => git(args, { cwd: gitDir, env: { GIT_DIR: gitDir }, ...call });
    const writer = writers.get(gitDir) ?? new NotesWriter(mirror, run, identity);
    writers.set(gitDir, writer);

    return {
      sign: (statement) => seal(statement, key),
      trace: (commit, runId, work) => trace(run, commit, runId, work),
      async ensurePublished(envelope) {
        const receipt = unseal(envelope);
        if (!receipt?.authentic)
          throw new PermanentError("The receipt among the card's artifacts is damaged. Delete it, then retry.");
        if (publish) await writer.add({ envelope, receipt });
      },
    };
  };
}

/** Each lost race is another host's progress, so only a very busy repository gets near this. */
const RACES = 30;
/** A push also fails while another holds the ref's lock. */
const FAILURES = 3;
const DRAFT_REF = 'refs/drafts/receipts';

interface Entry {
  envelope: string;
  receipt: Receipt;
}

/** One host's writer of one repository's notes. Receipts that come during a push go together in the next. */
class NotesWriter {
  private next: { entries: Entry[]; written: Promise<void> } | null = null;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly mirror: Mirror,
    private readonly run: Run,
    private readonly identity: Identity,
  ) {}

  add(entry: Entry): Promise<void> {
    if (!this.next) {
      const entries: Entry[] = [];
      const written = this.last.then(() => {
        this.next = null;
        return this.write(entries);
      });
      this.next = { entries, written };
      this.last = written.catch(() => {});
    }
    this.next.entries.push(entry);
    return this.next.written;
  }

  /** Builds on the remote's notes, and pushes only if they are still there. So no host undoes another's. */
  private async write(entries: Entry[]): Promise<void> {
    const failedAt: (string | null)[] = [];
    for (let race = 0; race < RACES; race++) {
      const tip = await this.mirror.fetchRef(NOTES_REF);
      const notes = await this.changedNotes(tip, entries);
      if (notes.size === 0) return;
      const commit = await this.commit(tip, notes);
      try {
        if (await this.mirror.push(commit, NOTES_REF, tip)) return;
      } catch (error) {
        failedAt.push(tip);
        if (failedAt.filter((at) => at === tip).length >= FAILURES)
          throw error instanceof PermanentError ? refusal(error) : error;
      }
      await sleep(Math.random() * 100 * (race + 1));
    }
    throw new Error(`${NOTES_REF} was updated by others each time, so the receipt is not pushed yet. Try again later.`);
  }

  private async changedNotes(tip: string | null, entries: Entry[]): Promise<Map<string, string>> {
    const commits = entries.flatMap(({ receipt }) => subjectsOf(receipt.statement));
    const before = await readNotes(this.run, tip, commits);
    const changed = new Map<string, string>();
    for (const { envelope, receipt } of entries) {
      for (const commit of subjectsOf(receipt.statement)) {
        const note = changed.get(commit) ?? before.get(commit) ?? '';
        if (receiptsIn(note).some((other) => isSame(receipt, other))) continue;
        changed.set(commit, `${note.trimEnd()}\n${envelope}\n`.trimStart());
      }
    }
    return changed;
  }

  /** `fast-import` writes any number of notes as one commit, and keeps their folders as `git notes` would. */
  private async commit(tip: string | null, notes: Map<string, string>): Promise<string> {
    const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}`;
    const [name, email] = [this.identity.name, this.identity.email].map((text) => text.replace(/[<>\n]/g, ''));
    const script = [
      `reset ${DRAFT_REF}`,
      `commit ${DRAFT_REF}`,
      'mark :1',
      `committer ${name} <${email}> now`,
      data('Add receipts\n'),
      ...(tip ? [`from ${tip}`] : []),
      ...[...notes].flatMap(([commit, note]) => [`N inline ${commit}`, data(note)]),
      '',
      'get-mark :1',
      'done\n',
    ];
    const args = ['fast-import', '--quiet', '--force', '--done', '--date-format=now'];
    return (await this.run(args, { input: script.join('\n') })).stdout.trim();
  }
}

function isSame({ signer, statement }: Receipt, other: Receipt): boolean {
  const [one, two] = [statement.predicate, other.statement.predicate];
  return (
    other.authentic &&
    other.signer === signer &&
    one.card.run === two.card.run &&
    one.landing.commit === two.landing.commit
  );
}

function refusal(error: unknown): PermanentError {
  return new PermanentError(
    `The change is merged, and its receipt cannot be published. ${messageOf(error)}\n` +
      `Let the factory push ${NOTES_REF}, or set \`receipts.publish\` to false.`,
  );
}
