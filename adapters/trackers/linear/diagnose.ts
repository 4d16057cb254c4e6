import { messageOf, PermanentError } from '../../../domain/faults.ts';
import type { Diagnosis } from '../../../domain/ports/adapter.ts';
import { STAGES } from '../../../domain/work-item/stage.ts';
import { failure, ok, warning } from '../../diagnosis.ts';
import { Refusal } from '../../http/answer.ts';
import type { Cards } from './cards.ts';
import { idFor } from './thread.ts';
import { type Linear, Person, stateFor, stateNamed, statesThatSuit, type Workspace } from './workspace.ts';

export async function diagnose(linear: Linear, cards: Cards, hasWebhookSecret: boolean): Promise<Diagnosis[]> {
  const found: Diagnosis[] = [];
  try {
    const workspace = await linear.refresh();
    const { me, team } = workspace;
    found.push(ok('Linear', `Acting as ${me.app ? 'the app ' : ''}${me.displayName} in the team ${team.name}.`));
    found.push(...states(linear, workspace), webhooks(linear, workspace, hasWebhookSecret));
    found.push(await label(linear, cards), ...(await approvers(linear, workspace)), await writeAccess(linear));
  } catch (error) {
    const fix = `${error instanceof PermanentError ? 'Correct that' : 'Wait'}, then run \`jidoka doctor\` again.`;
    found.push(failure('Linear', messageOf(error), fix));
  }
  return found;
}

/** Linear does not list a key's scopes. A change to a comment that does not exist tests them and alters nothing. */
async function writeAccess({ api }: Linear): Promise<Diagnosis> {
  const subject = 'Linear access';
  try {
    await api.update('comment', idFor('note', 'doctor'), { body: 'Jidoka' });
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    if (!(error instanceof Refusal && error.status === 404)) {
      return failure(subject, error.message, 'Give the credential the `write` scope.');
    }
  }
  return ok(subject, 'The credential may write.');
}

async function label({ options }: Linear, cards: Cards): Promise<Diagnosis> {
  const subject = 'Linear label';
  if (await cards.labelId()) return ok(subject, `The label ${options.label} starts a card.`);
  const fix = 'Create it in Linear, or run `jidoka add`, which does.';
  return warning(subject, `The team has no label ${options.label}.`, fix);
}

function states({ options }: Linear, workspace: Workspace): Diagnosis[] {
  const subject = 'Linear states';
  const unusable = STAGES.flatMap((stage) => {
    const [chosen, usable] = [options.states[stage], statesThatSuit(stage, workspace.states)];
    if (!chosen || stateNamed(chosen, usable)) return [];
    const fix = `Set tracker.states.${stage} to one of: ${usable.map(({ name }) => name).join(', ')}.`;
    return failure(subject, `The team has no state named ${chosen} that suits ${stage}, so the default is used.`, fix);
  });
  const used = STAGES.map((stage) => `${stage}: ${stateFor(stage, workspace.states, options.states)?.name ?? 'none'}`);
  return [...unusable, ok(subject, `${used.join(', ')}.`)];
}

async function approvers({ api, options }: Linear, { team, mayApprove }: Workspace): Promise<Diagnosis[]> {
  const subject = 'Linear approvers';
  if (!options.approvers) return [ok(subject, `Full members of ${team.name} may start cards and reply.`)];
  const or = options.approvers.map((email) => ({ email: { eqIgnoreCase: email } }));
  const known = (await api.find('users', { or }, Person)).filter(mayApprove).map(({ email }) => email.toLowerCase());
  return options.approvers.map((email) =>
    known.includes(email.toLowerCase())
      ? ok(subject, `${email} may start cards and reply.`)
      : failure(subject, `No active user has the address ${email}.`, 'Correct tracker.approvers.'),
  );
}

function webhooks({ options }: Linear, { isAgent }: Workspace, hasSecret: boolean): Diagnosis {
  const subject = 'Linear webhooks';
  if (hasSecret) return ok(subject, `Deliveries are checked against ${options.webhookSecretEnv}.`);
  if (!isAgent) return ok(subject, 'Off. Changes are found by polling.');
  return warning(
    subject,
    'Off, so a delegation waits for the next poll and Linear may call the agent unresponsive.',
    `Switch on the app's agent session events, and set ${options.webhookSecretEnv} to its signing secret.`,
  );
}
