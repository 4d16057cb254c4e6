import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { type Fields, Refusal } from './fake-graphql.ts';
import type { FakeWorkspace, User } from './fake-workspace.ts';

const SESSION_STATUS = { thought: 'active', elicitation: 'awaitingInput', response: 'complete', error: 'error' };

const id = z.uuidv4();
const body = z.string().min(1).max(65_536);
/** Linear stores rich text, so Markdown comes back in its own spelling. */
const respelled = (markdown: string) => markdown.replace(/^- /gm, '* ').replaceAll('<!--', '\\<!--').trim();

function found<T>(entity: string, thing: T | undefined): T {
  if (thing === undefined) throw new Refusal(`Entity not found: ${entity}`);
  return thing;
}

function refuseRepeat(entity: string, existing: { id: string }[], wanted: string): void {
  if (existing.some(({ id }) => id === wanted)) throw new Refusal(`conflict on insert of ${entity}`);
}

const byId = <T extends { id: string }>(things: T[], wanted: unknown) => things.find(({ id }) => id === wanted);

function issueIn(workspace: FakeWorkspace, key: unknown) {
  const issue = workspace.find(String(key));
  return found('Issue', issue && workspace.teams.includes(issue.team) ? issue : undefined);
}

export function queries(workspace: FakeWorkspace, viewer: User): Fields {
  const issues = workspace.issues.filter(({ archivedAt, team }) => !archivedAt && workspace.teams.includes(team));
  return {
    viewer,
    users: Object.values(workspace.users),
    teams: workspace.teams,
    team: ({ id }: Fields) => found('Team', byId(workspace.teams, id)),
    issues,
    issue: ({ id }: Fields) => issueIn(workspace, id),
    issueLabels: workspace.labels,
    comments: () => issues.flatMap(({ comments }) => comments).sort((a, b) => a.createdAt.localeCompare(b.createdAt)),
    agentSessions: workspace.sessions,
    agentActivities: workspace.activities,
  };
}

function mutation<S extends z.ZodRawShape>(shape: S, run: (input: z.infer<z.ZodObject<S>>, id: unknown) => unknown) {
  return (args: Fields) => {
    const payload = run(z.strictObject(shape).parse(args.input) as z.infer<z.ZodObject<S>>, args.id);
    return { ...Object(payload), success: true };
  };
}

export function mutations(workspace: FakeWorkspace, viewer: User): Fields {
  const comments = () => workspace.issues.flatMap((issue) => issue.comments);
  return {
    issueCreate: mutation(
      { id, teamId: id, title: z.string().min(1).max(255), description: z.string(), labelIds: z.array(id) },
      ({ teamId, labelIds, ...fields }) => {
        refuseRepeat('Issue', workspace.issues, fields.id);
        if (workspace.issues.length >= workspace.mostIssues) {
          throw new Refusal('usage limit exceeded', { type: 'usage limit exceeded' });
        }
        const labels = labelIds.map((id) => found('IssueLabel', byId(workspace.labels, id)));
        const key = workspace.file({ ...fields, labels, team: found('Team', byId(workspace.teams, teamId)) }, viewer);
        return { issue: workspace.issue(key) };
      },
    ),
    issueUpdate: mutation({ stateId: id }, ({ stateId }, id) => {
      const issue = issueIn(workspace, id);
      workspace.edit(issue.id, { state: found('WorkflowState', byId(issue.team.states, stateId)) }, viewer);
    }),
    issueLabelCreate: mutation({ name: z.string(), teamId: id }, ({ name, teamId }) => {
      if (workspace.labels.some((label) => label.name === name)) throw new Refusal('duplicate label name');
      workspace.labels.push({ id: randomUUID(), name, team: found('Team', byId(workspace.teams, teamId)) });
    }),
    commentCreate: mutation({ id, issueId: id, body }, ({ id, issueId, body }) => {
      refuseRepeat('Comment', comments(), id);
      workspace.comment(issueIn(workspace, issueId).id, respelled(body), viewer, { id });
    }),
    commentUpdate: mutation({ body }, ({ body }, id) => {
      const comment = found('Comment', byId(comments(), id));
      if (comment.user !== viewer) throw new Error("The comment is someone else's");
      Object.assign(comment, { body: respelled(body), editedAt: workspace.now() });
    }),
    attachmentCreate: mutation({ issueId: id, url: z.url(), title: z.string() }, ({ issueId, url, title }) => {
      issueIn(workspace, issueId).attachments.set(url, title);
    }),
    // The schema leaves `content` untyped, so it is checked here.
    agentActivityCreate: mutation(
      {
        id,
        agentSessionId: id,
        content: z.strictObject({ type: z.enum(['thought', 'elicitation', 'response', 'error']), body }),
      },
      ({ id, agentSessionId, content }) => {
        const agentSession = found('AgentSession', byId(workspace.sessions, agentSessionId));
        if (agentSession.appUser !== viewer) throw new Error("The session is another app's");
        refuseRepeat('AgentActivity', workspace.activities, id);
        agentSession.status = SESSION_STATUS[content.type];
        const activity = { id, type: content.type, content, signal: null, user: viewer, sourceComment: null };
        workspace.activities.push({ ...activity, createdAt: workspace.now(), agentSession });
      },
    ),
  };
}
