import type { KeyObject } from 'node:crypto';
import { PermanentError } from '../../../domain/faults.ts';
import type { Mirror } from '../../../domain/ports/git.ts';
import type { ReceiptSigner } from '../../../domain/ports/receipt-signer.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { throughLauncher } from '../git/execute.ts';
import type { Identity } from '../git/guest-repository.ts';
import { gitIn } from '../git/run.ts';
import { seal, unseal } from './envelope.ts';
import { NotesWriter } from './notes-writer.ts';
import type { Run } from './repository.ts';
import { trace } from './trace.ts';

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
