// The repository's own hooks around a commit, as checks.
import { randomUUID } from 'node:crypto';
import { hasRules, messageFor } from '../../domain/card/commit-message.ts';
import { trailersOf } from '../../domain/card/landings.ts';
import type { CheckedMessage, Failure, Work } from '../../domain/card/work.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { hashOf } from '../../domain/hash.ts';
import { tail } from '../../domain/limits.ts';
import type { VerifyStep } from '../../domain/steps.ts';
import { paragraphs } from '../../domain/text/markdown.ts';
import { run } from '../workspace/checkouts.ts';
import { signOffOf } from '../workspace/commits.ts';
import { charterAt, type HostProject, type LocalContext } from '../workspace/context.ts';
import { alone, inGateCheckout } from './gate.ts';

const MESSAGE_FILE = '.git/COMMIT_EDITMSG';

/** The message that the card will land with, and what the repository's check has against it. */
export async function checkedMessage(
  context: LocalContext,
  { key, wording, contract }: VerifyStep,
  { base, head }: Work,
  paths: string[],
): Promise<{ message: CheckedMessage | null; failure: Failure | null }> {
  const charter = await charterAt(context.project, base);
  const signOff = signOffOf(context.project, charter);
  if (!hasRules(charter) && !signOff) return { message: null, failure: null };
  const { subject, text } = messageFor(charter, { ...wording, key, outcome: contract.outcome, paths });
  const whole = paragraphs(subject, text, [signOff ?? [], wording.trailers].flat().join('\n'));
  return { message: { subject, text, signOff }, failure: await checkMessage(context, charter, base, whole, head) };
}

/** As a card's would be, for trying the check itself. */
export function sampleMessage(project: HostProject, charter: Charter): string {
  const card = {
    project: 'shop',
    key: 'SHOP-1',
    runId: randomUUID(),
    source: { title: 'Fix the greeting', body: '', url: null },
  };
  const { subject, text } = messageFor(charter, {
    key: card.key,
    title: card.source.title,
    outcome: 'It greets.',
    paths: [],
  });
  return paragraphs(subject, text, [signOffOf(project, charter) ?? [], trailersOf(card, hashOf(''))].flat().join('\n'));
}

/** It runs on the base, so that no card can change its own check. Where that cannot be set up, the card at `head` may be what mends it. */
export async function checkMessage(
  context: LocalContext,
  charter: Charter,
  base: string,
  message: string,
  head = base,
): Promise<Failure | null> {
  const { workspace, project, step } = context;
  const passed = hashOf([charter.commitCheck, message]);
  if (charter.commitCheck.length === 0 || (await workspace.notes.get<string>('message')) === passed) return null;
  let failure: Failure | null = null;
  const checkAt = (commit: string): Promise<Failure | null> =>
    inGateCheckout(context, { ...alone(base), commit, rank: step.priority }, charter, async (checkout) => {
      for (const check of charter.commitCheck) {
        const command = `set -e; cat > ${MESSAGE_FILE}; set -- ${MESSAGE_FILE}; ${check}`;
        const result = await run(context, checkout, {
          command,
          stdin: `${message}\n`,
          group: 'step',
          timeout: project.policy.timeouts.gate,
        });
        if (result.kind === 'exited' && result.code === 0) continue;
        const advice =
          "This checks the commit's message, and no file has to change. Give a better message in `commit`.";
        failure = { name: check, tail: tail(paragraphs(`The message was:\n${message}`, result.tail.trim(), advice)) };
        return;
      }
    });
  const setUp = (await checkAt(base)) && (await checkAt(head));
  if (setUp) throw new Error(`The commit's message could not be checked, since \`${setUp.name}\` fails.`);
  if (!failure) await workspace.notes.set('message', passed);
  return failure;
}
