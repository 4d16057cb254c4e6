// What the API takes and gives. The OpenAPI document is generated from these.

import * as z from 'zod';
import { QUEUE_STATES } from '../../domain/merge-queue.ts';
import type { ProjectView } from '../../domain/overview/views.ts';
import type { Whoami } from '../../domain/schemas/access.ts';
import { Draft, EditedDraft, Finding } from '../../domain/schemas/outputs.ts';
import { CardView as View } from '../../domain/schemas/views.ts';
import { CONTROL_ACTIONS, type Outcome } from '../../domain/work-item/reply.ts';
import type { JidokaClient } from '../client.ts';

const Short = z.string().trim().min(1).max(200);
const Id = Short.optional().describe('Sending the same id again has no further effect.');

export const CardView = View.meta({ id: 'Card' });
export const Key = z.object({ key: z.string().min(1).max(1000) });
export const InProject = z.object({ project: Short.optional().describe('Needed only where there is a choice.') });
export const Seen = InProject.extend({
  seen: z.string().max(200).optional().describe('Callers who send the same value within 15 s share one read.'),
});
export const By = Short.optional().describe('With the shared API token, a name to record as an unverified claim.');
export const Problem = z.object({ error: z.string() }).meta({ id: 'Problem' });

export const NewCard = z.strictObject({
  title: z.string(),
  body: z.string().optional(),
  report: z.boolean().optional().describe('It asks a question, and ends in a report.'),
  ...InProject.shape,
  id: Id,
});

export const NewPlan = NewCard.omit({ body: true, report: true })
  .partial({ title: true })
  .extend({ brief: z.string() });

const envelope = {
  id: Id,
  by: By,
  askId: Short.describe('The ask that the sender saw. A reply to any other is refused.'),
};
const unbound = { ...envelope, askId: envelope.askId.optional() };

export const NewReply = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('approve'), ...envelope }),
  z.strictObject({ kind: z.literal('answer'), text: z.string(), ...envelope }),
  z.strictObject({
    kind: z.literal('feedback'),
    text: z.string(),
    unlessMerged: z.boolean().optional().describe('If the card has been merged, refuse this and file no follow-up.'),
    ...unbound,
  }),
  z.strictObject({
    kind: z.literal('contract'),
    draft: EditedDraft,
    revision: z.int().describe('The revision that was edited. An edit of any but the newest is refused.'),
    ...unbound,
  }),
  z.strictObject({
    kind: z.literal('control'),
    action: z.enum(CONTROL_ACTIONS),
    cardUsd: z.number().positive().optional().describe("With `retry`, the card's new cap."),
    ...unbound,
  }),
]);

export const ReplyOutcome = z
  .object({ status: z.enum(['accepted', 'refused', 'queued']), text: z.string() })
  .meta({ id: 'Outcome' }) satisfies z.ZodType<Outcome>;

const Contract = Draft.extend({ revision: z.int(), hash: z.string(), grants: z.array(z.string()) });

export const CardDetails = z
  .object({
    key: z.string(),
    project: z.string(),
    source: z.object({ title: z.string(), body: z.string() }),
    contract: Contract.nullable(),
    earlierContracts: z.array(Contract),
    verdict: z.object({ findings: z.array(Finding) }).nullable(),
    turns: z.array(z.object({ role: z.string(), costUsd: z.number(), startedAt: z.number(), endedAt: z.number() })),
    story: z.array(z.object({ at: z.number(), text: z.string(), log: z.string().optional() })),
  })
  .meta({ id: 'CardDetails', description: "The card's record. Fields that are not listed here may change." });

export const Pause = z.enum(['no', 'soon', 'now']).describe('`soon` lets running steps finish, and `no` resumes.');

export const Project = z
  .object({
    name: z.string(),
    paused: Pause,
    redBase: z.object({ commit: z.string(), text: z.string() }).nullable(),
    budget: z.object({ turnUsd: z.number(), cardUsd: z.number(), dayUsd: z.number() }),
    purse: z.object({
      spentUsd: z.number().describe('Since midnight UTC.'),
      stops: z.array(z.object({ account: z.string(), text: z.string(), until: z.number() })),
    }),
    queue: z.array(z.string()).describe('The keys in the merge queue, its head first.'),
    queueRows: z
      .array(z.object({ key: z.string(), host: z.string(), state: z.enum(QUEUE_STATES) }))
      .describe('The same cards, with what each is doing and where.'),
    alarms: z.array(z.string()).describe('What the watchdog and the routines want a person to look into.'),
  })
  .meta({ id: 'Project' });

const Slots = z.object({ slots: z.int(), busy: z.int() });

export const Host = z
  .object({
    id: z.string(),
    alive: z.boolean(),
    draining: z.boolean(),
    labels: z.array(z.string()),
    projects: z.array(z.string()),
    agents: Slots,
    gates: Slots,
    releasing: z.boolean().optional(),
    worktrees: z.int(),
    warnings: z.array(z.string()),
    reportedAt: z.number(),
  })
  .meta({ id: 'Host' });

export const Changes = z
  .object({
    cursor: z.string().describe('Send it as `after` to get what follows.'),
    reset: z.boolean().describe('Forget all cards first: the cursor was missing or unknown.'),
    more: z.boolean().describe('More cards are ready, so ask again at once.'),
    cards: z.array(CardView).describe('The cards that are new or have changed, each whole.'),
    gone: z
      .array(z.object({ project: z.string(), key: z.string() }))
      .describe('Ended cards that are no longer among the latest, or that Temporal no longer retains.'),
    projects: z.array(Project),
    hosts: z.array(Host),
    readAt: z.number().describe('When Temporal was last read.'),
    trouble: z.string().nullable().describe('Why the last read failed.'),
  })
  .meta({ id: 'Changes' });
export type HostView = Awaited<ReturnType<JidokaClient['hosts']>>[number];
export type Changes = Omit<z.infer<typeof Changes>, 'projects' | 'hosts'> & {
  projects: ProjectView[];
  hosts: HostView[];
};

export const LogPage = z
  .object({
    text: z.string(),
    offset: z.int().describe('The byte at which `text` starts.'),
    next: z.int().describe('The byte after its end. Ask from there to follow the log.'),
  })
  .meta({ id: 'LogPage' });
export type LogPage = z.infer<typeof LogPage>;

export interface Viewer extends Whoami {
  hasTemporalUi: boolean;
  createsTokens: boolean;
  /** Their name under `people`, as a card's `requestedBy` has it. */
  person: string | null;
}

export interface SignInOptions {
  /** Where a sign-in through the OpenID provider begins. */
  oidcUrl: string | null;
}

const content = <Schema extends z.ZodType>(schema: Schema) => ({ 'application/json': { schema } });

export const takes = <Schema extends z.ZodType>(schema: Schema) => ({ required: true, content: content(schema) });
export const gives = <Schema extends z.ZodType>(description: string, schema: Schema) => ({
  description,
  content: content(schema),
});
export const REFUSALS = { default: gives('The cause, and what to do.', Problem) };

const route =
  <Method extends 'get' | 'post'>(method: Method) =>
  <Path extends string, Rest extends { responses: object }>(path: Path, summary: string, rest: Rest) => ({
    method,
    path,
    summary,
    ...rest,
  });
export const [get, post] = [route('get'), route('post')];
