import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Logger,
  LogLevel,
  type WebAPICallResult,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
  type WebClientOptions,
} from '@slack/web-api';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import { backOffFor } from '../../http/back-off.ts';
import type { SlackOptions } from './options.ts';

const TIMEOUT = 15_000;
/** A burst of posts is told to wait a second or so. That is sat out here, and a longer wait is left to the card. */
const SHORT_WAIT = 3000;
const SHORT_WAITS = 5;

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
export const clientOptions = ({ apiUrl }: SlackOptions): WebClientOptions => ({
  slackApiUrl: apiUrl,
  timeout: TIMEOUT,
  retryConfig: { retries: 0 },
  rejectRateLimitedCalls: true,
  logger: QUIET,
});

/** Slack understood the call and said no. `code` is its word for why. */
export class SlackRefusal extends PermanentError {
  constructor(
    readonly code: string,
    readonly what: string,
    readonly fix: string,
  ) {
    super(`${what} ${fix}`);
  }
}

export const isRefusal = (error: unknown, ...codes: string[]): boolean =>
  error instanceof SlackRefusal && codes.includes(error.code);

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
  private self: Promise<string> | undefined;

  constructor(
    private readonly options: SlackOptions,
    private readonly token: string,
    private readonly variable = options.tokenEnv,
  ) {
    this.web = new WebClient(token, clientOptions(options));
  }

  /** Slack limits each method apart, so a back-off on posts does not keep a dialog from opening. */
  async call<T extends WebAPICallResult>(method: string, send: (web: WebClient) => Promise<T>): Promise<T> {
    const backOff = backOffFor('Slack', this.options.apiUrl, this.token, method);
    backOff.check();
    for (let waits = 0; ; waits++) {
      try {
        const result = await send(this.web);
        backOff.succeeded();
        return result;
      } catch (error) {
        if (!(error instanceof WebAPIRateLimitedError)) throw this.explain(method, error);
        const wait = error.retryAfter * 1000;
        if (!(wait <= SHORT_WAIT && waits < SHORT_WAITS)) throw backOff.hold(wait);
        await sleep(wait * (1 + Math.random()));
      }
    }
  }

  /** The member id of the app's own user. */
  me(): Promise<string> {
    this.self ??= this.call('auth.test', (web) => web.auth.test()).then(
      ({ user_id }) => String(user_id),
      (error) => {
        this.self = undefined;
        throw error;
      },
    );
    return this.self;
  }

  private explain(method: string, error: unknown): Error {
    if (!(error instanceof WebAPIPlatformError))
      return new Error(`Slack did not answer ${method}: ${messageOf(error)}`);
    const { data } = error;
    if (PASSING.includes(data.error)) return new Error(`Slack failed to answer ${method} (${data.error}).`);
    return new SlackRefusal(data.error, `Slack refused ${method} with ${data.error}.`, fixFor(data, this.variable));
  }
}
