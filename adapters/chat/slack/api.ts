import {
  type Logger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRequestError,
  WebClient,
  type WebClientOptions,
} from '@slack/web-api';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Upload } from '../../../domain/ports/tracker.ts';
import { once } from '../../attempts.ts';
import { Refusal } from '../../http/answer.ts';
import { RateLimitError } from '../../http/back-off.ts';
import { Http } from '../../http/client.ts';
import { readSecret, readToken } from '../../http/credential.ts';
import { download, uploadAt } from '../../http/download.ts';
import type { SlackOptions } from './options.ts';

/** Slack's libraries would print to the console what they also throw. */
export const QUIET: Logger = {
  debug() {},
  info() {},
  warn() {},
  error() {},
  setLevel() {},
  setName() {},
  getLevel: () => LogLevel.ERROR,
};

/** Left alone, the client waits for ever and repeats a post whose answer was lost. */
export function clientOptions({ apiUrl, tokenEnv }: SlackOptions, env: Surroundings['env']): WebClientOptions {
  const service = {
    name: 'Slack',
    root: apiUrl.replace(/\/$/, ''),
    setting: '`chat.apiUrl`',
    credential: { fix: `Check ${tokenEnv}.` },
    timeout: 15_000,
    // Slack limits each method apart, so a back-off on posts does not keep a dialog from opening.
    limitsPerPath: true,
    // A burst of posts is told to wait a second or so.
    shortWait: 3000,
  };
  return { slackApiUrl: apiUrl, fetch: new Http(service, env).fetch, retryConfig: { retries: 0 }, logger: QUIET };
}

const BAD_TOKEN = [
  'invalid_auth',
  'not_authed',
  'account_inactive',
  'token_revoked',
  'token_expired',
  'not_allowed_token_type',
];

/** Slack's own faults come under HTTP 200 too, and may pass. */
const PASSING = [
  'internal_error',
  'fatal_error',
  'service_unavailable',
  'request_timeout',
  'team_added_to_org',
  'org_login_required',
  'ratelimited',
];

function fixFor(data: { error: string; needed?: string }, variable: string): string {
  if (BAD_TOKEN.includes(data.error)) return `Copy the token from the app's settings into ${variable} again.`;
  if (data.error === 'missing_scope') return `Give the app the scope ${data.needed}, and install it again.`;
  if (data.error === 'is_archived') return 'Unarchive the channel, or set `chat.channel` to another.';
  if (data.error === 'not_in_channel') return 'Type `/invite @Jidoka` in the channel.';
  if (data.error === 'channel_not_found') return 'Check `chat.channel`, and type `/invite @Jidoka` in that channel.';
  return 'Run `jidoka doctor`.';
}

/** Slack's Web API under one token. */
export class SlackApi {
  private readonly web: WebClient;
  private readonly identity = once(() => this.call('auth.test', (web) => web.auth.test()));
  /** The member id of the app's own user. */
  readonly me = async (): Promise<string> => String((await this.identity()).user_id);

  constructor(
    private readonly options: SlackOptions,
    private readonly token: string,
    private readonly env: Surroundings['env'],
    private readonly variable = options.tokenEnv,
  ) {
    this.web = new WebClient(token, clientOptions(options, env));
  }

  /** Slack refuses a dialog with a field for files unless the app may read them. */
  async readsFiles(): Promise<boolean> {
    return (await this.identity()).response_metadata?.scopes?.includes('files:read') ?? false;
  }

  /** A file that a person has put in a dialog. */
  async download(address: string): Promise<Upload> {
    const url = uploadAt(address, this.options.apiUrl.replace(/^https:\/\//, '$&files.'), /^\/files-pri\//);
    if (!url) throw new PermanentError("A file is not on Slack's own host.");
    const credential = { authorization: () => `Bearer ${this.token}` };
    return download({ service: { name: 'Slack', credential }, env: this.env }, url);
  }

  /** A refusal has Slack's word for it as its `reason`. */
  async call<T>(method: string, send: (web: WebClient) => Promise<T>): Promise<T> {
    try {
      return await send(this.web);
    } catch (error) {
      const cause = error instanceof WebAPIRequestError ? error.original : error;
      if (cause instanceof RateLimitError) throw cause;
      if (!(cause instanceof WebAPIPlatformError))
        throw new Error(`Slack did not answer ${method}. ${messageOf(cause)}`);
      const code = cause.data.error;
      if (PASSING.includes(code)) throw new Error(`Slack failed to answer ${method} (${code}). Try again later.`);
      throw new Refusal(`Slack refused ${method} with ${code}. ${fixFor(cause.data, this.variable)}`, 200, code);
    }
  }
}

export const botToken = ({ tokenEnv }: SlackOptions, surroundings: Surroundings): string =>
  readToken(surroundings, tokenEnv, "the Slack app's bot token (xoxb-…, under OAuth & Permissions)");

export const appToken = ({ appTokenEnv }: SlackOptions, surroundings: Surroundings): string =>
  readToken(
    surroundings,
    appTokenEnv,
    'an app-level Slack token with connections:write (xapp-…, under Basic Information)',
  );

export const signingSecret = ({ signingSecretEnv }: SlackOptions, surroundings: Surroundings): string =>
  readSecret(surroundings, signingSecretEnv, "the Slack app's signing secret (under Basic Information)");
