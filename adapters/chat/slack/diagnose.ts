import { messageOf } from '../../../domain/faults.ts';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { isRefusal, SlackApi, SlackRefusal } from './api.ts';
import { appToken, signingSecret } from './credentials.ts';
import { SCOPES, SLACK_PATH } from './manifest.ts';
import type { SlackOptions } from './options.ts';

type Line = Omit<Diagnosis, 'subject'>;

async function check(subject: string, job: () => Promise<Line>): Promise<Diagnosis> {
  const line = await job().catch(
    (error): Line =>
      error instanceof SlackRefusal
        ? { level: 'error', text: error.what, fix: error.fix }
        : { level: 'error', text: messageOf(error) },
  );
  return { subject, ...line };
}

/** It posts nothing. */
export async function diagnoseSlack(
  api: SlackApi,
  options: SlackOptions,
  surroundings: Surroundings,
): Promise<Diagnosis[]> {
  let scopes: string[] | undefined;
  const token = await check('Slack token', async () => {
    const { user, team, response_metadata } = await api.call('auth.test', (web) => web.auth.test());
    scopes = response_metadata?.scopes;
    return { level: 'ok', text: `Signed in to ${team} as ${user}.` };
  });
  const clicks = check('Slack clicks', () => checkClicks(options, surroundings));
  if (token.level === 'error') return [token, await clicks];
  return Promise.all([
    token,
    check('Slack scopes', async () => checkScopes(scopes)),
    check('Slack channel', () => checkChannel(api, options)),
    check('Slack approvers', () => checkApprovers(api, options)),
    clicks,
  ]);
}

function checkScopes(scopes: string[] | undefined): Line {
  const fix = 'Paste what `jidoka slack-manifest` prints under App Manifest, and install the app again.';
  if (!scopes) return { level: 'warning', text: "Slack did not name the token's scopes.", fix };
  const missing = SCOPES.filter((scope) => !scopes.includes(scope));
  if (missing.length === 0) return { level: 'ok', text: 'The app has all that it needs.' };
  // Of `channels` and `groups`, one is enough, and the channel's own line shows whether it is the right one.
  const level = missing.some((scope) => scope === 'chat:write' || scope === 'commands') ? 'error' : 'warning';
  return { level, text: `The app lacks ${missing.join(', ')}.`, fix };
}

async function checkChannel(api: SlackApi, { channel: id }: SlackOptions): Promise<Line> {
  const { channel } = await api.call('conversations.info', (web) => web.conversations.info({ channel: id }));
  const name = `#${channel?.name}`;
  if (channel?.is_archived) {
    return { level: 'error', text: `${name} is archived.`, fix: 'Unarchive it, or set `chat.channel` to another.' };
  }
  if (!channel?.is_member) {
    return { level: 'error', text: `The app is not in ${name}.`, fix: `Type \`/invite @Jidoka\` in ${name}.` };
  }
  await api.call('conversations.history', (web) => web.conversations.history({ channel: id, limit: 1 }));
  return { level: 'ok', text: `Cards get their threads in ${name}.` };
}

async function checkApprovers(api: SlackApi, { approvers }: SlackOptions): Promise<Line> {
  const names: string[] = [];
  const unknown: string[] = [];
  for (const id of approvers) {
    const found = await api
      .call('users.info', (web) => web.users.info({ user: id }))
      .catch((error) => (isRefusal(error, 'user_not_found') ? null : Promise.reject(error)));
    if (found?.user?.name && !found.user.deleted && !found.user.is_bot) names.push(found.user.name);
    else unknown.push(id);
  }
  if (unknown.length === 0) return { level: 'ok', text: `${names.join(', ')} may approve.` };
  return {
    level: names.length > 0 ? 'warning' : 'error',
    text: `No active person has the id ${unknown.join(' or ')}.`,
    fix: 'Correct `chat.approvers`. A profile has "Copy member ID".',
  };
}

async function checkClicks(options: SlackOptions, surroundings: Surroundings): Promise<Line> {
  if (options.mode === 'http') {
    signingSecret(options, surroundings);
    return { level: 'ok', text: `They are taken at ${SLACK_PATH}. Only a click can show that Slack reaches it.` };
  }
  // This only asks for an address. Connecting would take clicks away from a factory that is running.
  const api = new SlackApi(options, appToken(options, surroundings), options.appTokenEnv);
  await api.call('apps.connections.open', (web) => web.apps.connections.open());
  return { level: 'ok', text: 'Socket Mode takes the app-level token.' };
}
