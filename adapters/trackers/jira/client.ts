import type { RequestConfig } from 'jira.js';
import { Version3Client } from 'jira.js/version3';
import * as z from 'zod';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import { clip } from '../../../domain/limits.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { schemaProblems } from '../../../domain/schemas/problems.ts';
import { type BackOff, backOffFor, retryAfter } from '../../http/back-off.ts';
import { readToken } from '../../http/secret.ts';
import type { JiraOptions } from './options.ts';

const TIMEOUT_MS = 30_000;

/** Jira understood a request and said no. */
export class Refused extends PermanentError {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

const Complaint = z
  .object({ errorMessages: z.array(z.string()).default([]), errors: z.record(z.string(), z.string()).default({}) })
  .catch({ errorMessages: [], errors: {} });

/** The vendor's client, with one back-off for the credential and errors that name their cause. */
export class JiraClient extends Version3Client {
  /** Jira's clock at its latest answer. Comments are stamped by that clock, and ours may differ. */
  serverTime = Date.now();
  readonly #backOff: BackOff;
  readonly #fix: string;

  constructor(options: JiraOptions, surroundings: Surroundings) {
    const email = readToken(surroundings, options.emailEnv, "the email address of the factory's Atlassian account");
    const apiToken = readToken(surroundings, options.tokenEnv, "an API token of the factory's Atlassian account");
    const host = options.apiUrl ?? new URL(options.url).origin;
    super({
      host,
      authentication: { basic: { email, apiToken } },
      baseRequestConfig: { timeout: TIMEOUT_MS, maxRedirects: 0, validateStatus: () => true },
    });
    this.#backOff = backOffFor('Jira', host, email);
    this.#fix = `Check ${options.emailEnv} and ${options.tokenEnv}. API tokens expire, and one with scopes needs tracker.apiUrl.`;
  }

  override async sendRequest<T>(request: RequestConfig): Promise<T> {
    this.#backOff.check();
    // The library's error holds the request's headers, so only its message goes on.
    const { status, headers, data } = await this.sendRequestFullResponse<T>(request).catch((error) => {
      throw new Error(`Jira cannot be reached: ${messageOf(error)}. Check the network and tracker.url.`);
    });
    const wait = retryAfter(String(headers['retry-after']));
    if (status === 429 || (status === 503 && wait !== null)) throw this.#backOff.hold(wait);
    this.#backOff.succeeded();
    this.serverTime = Date.parse(String(headers.date)) || Date.now();

    // Many endpoints take a wrong token for an anonymous visitor, and answer 200 with nothing in it.
    if (status === 401 || /FAILED|DENIED/.test(String(headers['x-seraph-loginreason']))) {
      throw new PermanentError(`Jira does not accept the credential. ${this.#fix}`);
    }
    if (status < 300) return data;

    const { errorMessages, errors } = Complaint.parse(data);
    const words = [...errorMessages, ...Object.entries(errors).map(([field, text]) => `${field}: ${text}`)].join(' ');
    const what = `${request.method} ${request.url}`;
    const said = `HTTP ${status}${words && `: ${clip(words, 500)}`}`;
    if (status < 400) throw new PermanentError(`Jira redirects ${what} (${said}). Correct tracker.url.`);
    if (status === 410) throw new PermanentError(`Jira has withdrawn ${what} (${said}). Upgrade Jidoka.`);
    if (status >= 500 || status === 408 || status === 409) throw new Error(`Jira failed to answer ${what} (${said}).`);
    throw new Refused(`Jira refused ${what} (${said}). Run \`jidoka doctor\`.`, status);
  }
}

export async function parsed<T>(shape: z.ZodType<T>, answer: Promise<unknown>): Promise<T> {
  const result = shape.safeParse(await answer);
  if (result.success) return result.data;
  throw new Error(`Jira's answer has an unexpected shape: ${schemaProblems(result.error)[0]}. Check tracker.url.`);
}

/** For `catch`: turns a refusal into null. With statuses given, only a refusal with one of those. */
export function nullIfRefused(...statuses: number[]) {
  return (error: unknown): null => {
    if (error instanceof Refused && (statuses.length === 0 || statuses.includes(error.status))) return null;
    throw error;
  };
}

/** Most endpoints write a time as text, and some as a count of milliseconds or seconds. */
export const Time = z.union([
  z.string().transform((text) => Date.parse(text)),
  z.number().transform((count) => (count < 1e11 ? count * 1000 : count)),
]);

/** All of a list that is paged by a token. */
export async function byToken<T>(
  page: (nextPageToken: string | undefined) => Promise<{ items: T[]; nextPageToken?: string | null }>,
): Promise<T[]> {
  const all: T[] = [];
  const tokens = new Set<string>();
  for (let token: string | undefined; ; ) {
    const { items, nextPageToken } = await page(token);
    all.push(...items);
    if (!nextPageToken) return all;
    if (tokens.has(nextPageToken)) throw new Error('Jira gave the same page of a list twice.');
    tokens.add(nextPageToken);
    token = nextPageToken;
  }
}

/** All of a list that is paged by an offset. */
export async function byOffset<T>(page: (startAt: number) => Promise<{ items: T[]; total: number }>): Promise<T[]> {
  const all: T[] = [];
  for (;;) {
    const { items, total } = await page(all.length);
    all.push(...items);
    if (items.length === 0 || all.length >= total) return all;
  }
}

export function batches<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, nth) => items.slice(nth * size, (nth + 1) * size));
}
