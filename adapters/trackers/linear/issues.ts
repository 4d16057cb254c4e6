import type { LinearDocument } from '@linear/sdk';
import * as z from 'zod';
import { SPECIAL_LABELS, specialLabels } from '../../../domain/work-item/labels.ts';
import { unless } from '../../http/answer.ts';
import { Id, pageOf } from './api.ts';
import { CLOSING, type Linear, Person, type Workspace } from './workspace.ts';

export const Relation = z.object({
  type: z.string(),
  issue: z.object({ identifier: z.string(), trashed: z.boolean().nullable(), state: z.object({ type: z.string() }) }),
});

const named = (label: string): string => `{ name: { eqIgnoreCase: ${JSON.stringify(label)} } }`;
const SPECIAL = `special: labels(first: ${SPECIAL_LABELS.length}, filter: { or: [${SPECIAL_LABELS.map(named)}] })`;

const issueShape = (label: string) =>
  Id.extend({
    identifier: z.string(),
    title: z.string(),
    description: z.string().nullable(),
    url: z.string(),
    priority: z.number(),
    createdAt: z.string(),
    updatedAt: z.string(),
    archivedAt: z.string().nullable(),
    trashed: z.boolean().nullable(),
    team: Id,
    state: Id.extend({ type: z.string() }),
    delegate: Id.nullable(),
    creator: Person.nullable(),
    externalUserCreator: Id.nullable(),
    /** Only the factory's label. */
    labels: z.object({ nodes: z.array(Id) }).describe(`labels(first: 1, filter: ${named(label)})`),
    special: z.object({ nodes: z.array(z.object({ name: z.string() })) }).describe(SPECIAL),
    inverseRelations: pageOf(Relation).describe('inverseRelations(first: 10)'),
  });
export type Issue = z.infer<ReturnType<typeof issueShape>>;

/** Matches the team's issues that someone has labelled or delegated, whoever it was. */
export function offeredFilter({ options }: Linear, { me, team, isAgent }: Workspace) {
  const labelled = { labels: { some: { name: { eqIgnoreCase: options.label } } } };
  return { team: { id: { eq: team.id } }, or: isAgent ? [labelled, { delegate: { id: { eq: me.id } } }] : [labelled] };
}

export function isLabelled(issue: Issue): boolean {
  return issue.labels.nodes.length > 0;
}

export function isDelegated(issue: Issue, { me, isAgent }: Workspace): boolean {
  return isAgent && issue.delegate?.id === me.id;
}

export function isClosed(issue: Issue): boolean {
  return issue.state.type in CLOSING || issue.archivedAt !== null;
}

/** An issue that has moved to another team still answers to its old key, and is no longer that card. */
export function isOnOffer(issue: Issue, key: string, workspace: Workspace): boolean {
  const isHere = issue.identifier === key && issue.team.id === workspace.team.id;
  return isHere && !isClosed(issue) && (isLabelled(issue) || isDelegated(issue, workspace));
}

export const specialLabelsOf = ({ special }: Issue): string[] => specialLabels(special.nodes.map(({ name }) => name));

function noteAsCreated({ asCreated }: Linear, issue: Issue): void {
  const { id, title, description, delegate } = issue;
  const labels = { labelled: isLabelled(issue), specialLabels: specialLabelsOf(issue) };
  asCreated.set(id, { title, description, delegate: delegate?.id, ...labels });
}

const isUntouched = ({ createdAt, updatedAt }: Issue): boolean => createdAt === updatedAt;

/** Linear refuses a second issue with the same id, so this is safe to repeat. */
export async function ensureIssue(linear: Linear, input: LinearDocument.IssueCreateInput): Promise<void> {
  const created = z.object({ success: z.literal(true), issue: issueShape(linear.options.label).nullable() });
  const shape = z.object({ result: created.describe('result: issueCreate(input: $input)') });
  const operation = 'mutation IssueCreate($input: IssueCreateInput!)';
  const issue = (await unless([409], linear.api.request(operation, { input }, shape)))?.result.issue;
  if (issue) noteAsCreated(linear, issue);
}

export async function offeredIssues(linear: Linear, workspace: Workspace): Promise<Issue[]> {
  const filter = { ...offeredFilter(linear, workspace), state: { type: { nin: Object.keys(CLOSING) } } };
  const issues = await linear.api.find('issues', filter, issueShape(linear.options.label));
  for (const issue of issues.filter(isUntouched)) noteAsCreated(linear, issue);
  return issues;
}

export async function issueByKey(linear: Linear, key: string): Promise<Issue | null> {
  return /^[A-Z0-9]+-\d+$/.test(key) ? issueById(linear, key) : null;
}

/** Null when it has been deleted. */
export async function issueById(linear: Linear, id: string): Promise<Issue | null> {
  const shape = z.object({ issue: issueShape(linear.options.label).describe('issue(id: $id)') });
  const answer = await unless([404], linear.api.request('query Issue($id: String!)', { id }, shape));
  // Linear says the same of an issue that we may no longer see. This throws then, rather than drop the card.
  if (!answer) await linear.refresh();
  else if (isUntouched(answer.issue)) noteAsCreated(linear, answer.issue);
  return answer && !answer.issue.trashed ? answer.issue : null;
}
