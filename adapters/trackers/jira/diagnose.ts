import * as z from 'zod';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import { plural } from '../../../domain/text/markdown.ts';
import { unless } from '../../http/answer.ts';
import type { Cards } from './cards.ts';
import { byOffset, parsed } from './client.ts';
import { diagnoseWorkflow } from './diagnose-workflow.ts';
import { Person, type Site } from './site.ts';
import { Field } from './statuses.ts';

const PERMISSIONS = {
  EDIT_ISSUES: ['error', "write a card's ending"],
  ADD_COMMENTS: ['error', 'ask or report'],
  EDIT_OWN_COMMENTS: ['error', 'keep its status comment current'],
  TRANSITION_ISSUES: ['warning', 'move issues'],
  CREATE_ISSUES: ['warning', 'file cards or follow-ups'],
  LINK_ISSUES: ['warning', 'link pull requests'],
} as const;

/** What the factory gives a new issue, and the reporter, which Jira fills in. */
const FILLED = ['project', 'issuetype', 'summary', 'description', 'labels', 'reporter'];

const ok = (subject: string, text: string): Diagnosis => ({ level: 'ok', subject, text });

function failed(subject: string, error: unknown): Diagnosis {
  const fix = `${error instanceof PermanentError ? 'Correct that' : 'Wait'}, then run \`jidoka doctor\` again.`;
  return { level: 'error', subject, text: messageOf(error), fix };
}

export async function diagnose(site: Site, cards: Cards, hasWebhookSecret: boolean): Promise<Diagnosis[]> {
  const found: Diagnosis[] = [];
  try {
    const { me, projectName } = await site.confirmAccess();
    found.push(ok('Jira', `Acting as ${me.displayName} in the project ${projectName}.`));
  } catch (error) {
    return [failed('Jira', error)];
  }
  const checks: Record<string, (subject: string) => Promise<Diagnosis[]>> = {
    permissions: (subject) => permissions(site, subject),
    cards: async (subject) => [ok(subject, intake(site, (await cards.list()).length))],
    approvers: (subject) => approvers(site, subject),
    workflow: () => diagnoseWorkflow(site),
    filing: (subject) => filing(site, subject),
    links: (subject) => links(site, subject),
  };
  for (const [name, check] of Object.entries(checks)) {
    found.push(...(await check(`Jira ${name}`).catch((error) => [failed(`Jira ${name}`, error)])));
  }
  const checked = `Deliveries are checked against ${site.options.webhookSecretEnv}.`;
  return [...found, ok('Jira webhooks', hasWebhookSecret ? checked : 'Off. Changes are found by polling.')];
}

function intake({ options: { label, jql } }: Site, open: number): string {
  return `The label ${label}${jql ? ' or tracker.jql' : ''} starts a card. That gives ${plural(open, 'open card')} now.`;
}

async function permissions({ client, options }: Site, subject: string): Promise<Diagnosis[]> {
  const Answer = z.object({
    permissions: z.record(z.string(), z.object({ name: z.string(), havePermission: z.boolean() })),
  });
  const request = { projectKey: options.project, permissions: Object.keys(PERMISSIONS).join(',') };
  const { permissions: held } = await parsed(Answer, client.permissions.getMyPermissions(request));
  const lacking = Object.entries(PERMISSIONS)
    .filter(([key]) => !held[key]?.havePermission)
    .map(([key, [level, job]]) => ({
      level,
      subject,
      text: `The account cannot ${job}.`,
      fix: `Give it the project permission ${held[key]?.name ?? key}.`,
    }));
  return lacking.length > 0 ? lacking : [ok(subject, 'The account may edit, comment on, move, file and link issues.')];
}

async function approvers(site: Site, subject: string): Promise<Diagnosis[]> {
  const { client, options } = site;
  if (!options.approvers) {
    const mayLook = await unless([403], site.isAssignable((await site.access()).me.accountId));
    if (mayLook !== null) return [ok(subject, "The project's assignable users may start cards and reply.")];
    const fix = 'Give it the permission Browse users and groups, or set tracker.approvers.';
    return [{ level: 'error', subject, text: "The account may not look up the project's users.", fix }];
  }
  const found: Diagnosis[] = [];
  for (const accountId of options.approvers) {
    const person = await unless([400, 403, 404], parsed(Person, client.users.getUser({ accountId })));
    const fix = 'Check the id in tracker.approvers. The account needs Browse users and groups for this check.';
    found.push(
      (await site.mayApprove(person))
        ? ok(subject, `${person?.displayName} may start cards and reply.`)
        : { level: 'warning', subject, text: `Jira shows no active person with the id ${accountId}.`, fix },
    );
  }
  return found;
}

async function filing({ client, options }: Site, subject: string): Promise<Diagnosis[]> {
  const { project: projectIdOrKey, issueType } = options;
  const Types = z.object({ total: z.number(), issueTypes: z.array(z.object({ id: z.string(), name: z.string() })) });
  const Fields = z.object({ total: z.number(), fields: z.array(Field.extend({ fieldId: z.string() })) });
  const warning = (text: string, fix: string): Diagnosis[] => [
    { level: 'warning', subject, text: `${text} \`jidoka add\` and follow-ups will fail.`, fix },
  ];

  const listed = byOffset(async (startAt) => {
    const page = await parsed(Types, client.issues.getCreateIssueMetaIssueTypes({ projectIdOrKey, startAt }));
    return { items: page.issueTypes, total: page.total };
  });
  const types = await unless('refused', listed);
  if (!types?.length) return warning('The account may file no type of issue.', 'Give it the permission Create Issues.');
  const issueTypeId = types.find(({ name }) => name === issueType)?.id;
  if (!issueTypeId) {
    const names = types.map(({ name }) => name).join(', ');
    return warning(`The project has no issue type ${issueType}.`, `Set tracker.issueType to one of: ${names}.`);
  }

  const fields = await byOffset(async (startAt) => {
    const request = { projectIdOrKey, issueTypeId, startAt };
    const page = await parsed(Fields, client.issues.getCreateIssueMetaIssueTypeId(request));
    return { items: page.fields, total: page.total };
  });
  const lacks = fields.filter((field) => field.required && !field.hasDefaultValue && !FILLED.includes(field.fieldId));
  if (lacks.length > 0) {
    const names = lacks.map(({ name }) => name).join(', ');
    return warning(`A new ${issueType} requires ${names}.`, 'Give that a default, or set another tracker.issueType.');
  }
  const hidden = ['labels', 'description'].find((wanted) => !fields.some(({ fieldId }) => fieldId === wanted));
  if (hidden) return warning(`A new ${issueType} has no field for its ${hidden}.`, 'Add it to the create screen.');
  return [ok(subject, `New cards are filed as ${issueType}.`)];
}

async function links({ client, options }: Site, subject: string): Promise<Diagnosis[]> {
  const Answer = z.object({ issueLinkTypes: z.array(z.object({ name: z.string(), inward: z.string() })) });
  const types = (await unless([404], parsed(Answer, client.issueLinkTypes.getIssueLinkTypes())))?.issueLinkTypes;
  const type = types?.find(({ name }) => name.toLowerCase() === options.blocksLink.toLowerCase());
  if (type) return [ok(subject, `A card waits for each issue that it "${type.inward}".`)];
  const fix = types
    ? `Set tracker.blocksLink to one of: ${types.map(({ name }) => name).join(', ')}.`
    : 'Switch on issue linking.';
  return [
    { level: 'warning', subject, text: `There is no link type ${options.blocksLink}, so no card has blockers.`, fix },
  ];
}
