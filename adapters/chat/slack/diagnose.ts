import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import { examine, failure, ok, warning } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import { appToken, SlackApi, signingSecret } from './api.ts';
import { SCOPES, SLACK_PATH } from './manifest.ts';
import type { SlackOptions } from './options.ts';

/** It posts nothing. */
export async function diagnoseSlack(
  api: SlackApi,
  options: SlackOptions,
  surroundings: Surroundings,
): Promise<Diagnosis[]> {
  const clicks = examine('Slack clicks', (subject) => checkClicks(subject, options, surroundings));
  const rest = await examine('Slack token', async (subject) => {
    const { user, team, response_metadata } = await api.call('auth.test', (web) => web.auth.test());
    return [
      ok(subject, `Signed in to ${team} as ${user}.`),
      checkScopes('Slack scopes', response_metadata?.scopes),
      ...(await examine('Slack channel', (subject) => checkChannel(subject, api, options))),
      ...(await examine('Slack approvers', (subject) => checkApprovers(subject, api, options))),
    ];
  });
  return [...rest, ...(await clicks)];
}

function checkScopes(subject: string, scopes: string[] | undefined): Diagnosis {
  const fix = 'Paste what `jidoka slack-manifest` prints under App Manifest, and install the app again.';
  if (!scopes) return warning(subject, "Slack did not name the token's scopes.", fix);
  const missing = SCOPES.filter((scope) => !scopes.includes(scope));
  if (missing.length === 0) return ok(subject, 'The app has all that it needs.');
  // Of `channels` and `groups`, one is enough, and the channel's own line shows whether it is the right one.
  const level = missing.some((scope) => scope === 'chat:write' || scope === 'commands') ? 'error' : 'warning';
  return { level, subject, text: `The app lacks ${missing.join(', ')}.`, fix };
}

async function checkChannel(subject: string, api: SlackApi, { channel: id }: SlackOptions): Promise<Diagnosis> {
  const { channel } = await api.call('conversations.info', (web) => web.conversations.info({ channel: id }));
  const name = `#${channel?.name}`;
  if (channel?.is_archived) {
    return failure(subject, `${name} is archived.`, 'Unarchive it, or set `chat.channel` to another.');
  }
  if (!channel?.is_member) {
    return failure(subject, `The app is not in ${name}.`, `Type \`/invite @Jidoka\` in ${name}.`);
  }
  await api.call('conversations.history', (web) => web.conversations.history({ channel: id, limit: 1 }));
  return ok(subject, `Cards get their threads in ${name}.`);
}

async function checkApprovers(subject: string, api: SlackApi, { approvers }: SlackOptions): Promise<Diagnosis> {
  const names: string[] = [];
  const unknown: string[] = [];
  for (const id of approvers) {
    const asked = api.call('users.info', (web) => web.users.info({ user: id }));
    const found = await unless(['user_not_found'], asked);
    if (found?.user?.name && !found.user.deleted && !found.user.is_bot) names.push(found.user.name);
    else unknown.push(id);
  }
  if (unknown.length === 0) return ok(subject, `${names.join(', ')} may approve.`);
  const fix = 'Correct `chat.approvers`. A profile has "Copy member ID".';
  return (names.length > 0 ? warning : failure)(subject, `No active person has the id ${unknown.join(' or ')}.`, fix);
}

async function checkClicks(subject: string, options: SlackOptions, surroundings: Surroundings): Promise<Diagnosis> {
  if (options.mode === 'http') {
    signingSecret(options, surroundings);
    return ok(subject, `They are taken at ${SLACK_PATH}. Only a click can show that Slack reaches it.`);
  }
  // This only asks for an address. Connecting would take clicks away from a factory that is running.
  const api = new SlackApi(options, appToken(options, surroundings), surroundings.env, options.appTokenEnv);
  await api.call('apps.connections.open', (web) => web.apps.connections.open());
  return ok(subject, 'Socket Mode takes the app-level token.');
}
