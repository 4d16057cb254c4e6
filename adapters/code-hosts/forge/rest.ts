import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import { clip } from '../../../domain/limits.ts';
import { oneLine } from '../../../domain/text/markdown.ts';
import { type BackOff, RateLimitError, retryAfter } from '../../http/back-off.ts';

const TIMEOUT = 60_000;
const CACHE_SIZE = 16 * 1024 * 1024;

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
export type Query = Record<string, string>;

export interface Call {
  method: Method;
  /** From the API's root, with its query. */
  path: string;
  body?: object;
  headers: Record<string, string>;
  signal: AbortSignal;
}

export interface Page {
  query: Query;
  headers: Headers;
  /** How many items this page holds, and how many all pages so far. */
  count: number;
  seen: number;
}

/** How one vendor's API is spoken. */
export interface Dialect {
  vendor: string;
  root: string;
  /** What to do about a credential that is refused. */
  fix: string;
  backOff(): BackOff;
  /** Sends once. A write that is sent again behind the caller's back may happen twice. */
  send(call: Call): Promise<Response>;
  firstPage: Query;
  nextPage(page: Page): Query | null;
}

/** The server understood the request and said no. */
export class Refusal extends PermanentError {
  constructor(
    message: string,
    readonly status: number,
    /** The server's own words. */
    readonly reason: string,
  ) {
    super(message);
  }
}

/** The server failed, and may do better next time. */
export class ServerFault extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Null when the server refuses with one of `statuses`. */
export async function unless<T>(statuses: number[], request: Promise<T>): Promise<T | null> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof Refusal && statuses.includes(error.status)) return null;
    throw error;
  }
}

/** A branch's name as a part of a path. */
export function encodePath(name: string): string {
  return name.split('/').map(encodeURIComponent).join('/');
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const Complaint = z.object({
  message: z.string(),
  errors: z
    .array(z.union([z.string(), z.object({ message: z.string().optional() }).transform((e) => e.message)]))
    .catch([]),
});

function reasonIn(text: string): string {
  const { data } = Complaint.safeParse(parseJson(text));
  return clip(oneLine(data ? [data.message, ...data.errors].filter(Boolean).join(': ') : text), 500);
}

/** How long a rate limit's headers say to wait, in milliseconds. */
export function waitNamedIn(headers: Headers): number | null {
  const reset = headers.get('x-ratelimit-remaining') === '0' && Number(headers.get('x-ratelimit-reset'));
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  return retryAfter(headers.get('retry-after')) ?? (reset ? Math.max(1000, reset * 1000 - now) : null);
}

interface Answer {
  text: string;
  headers: Headers;
}

/** A JSON API with paging, conditional requests and a back-off, whose faults name their cause. */
export class Rest {
  readonly #answers = new LRUCache<string, Answer>({
    maxSize: CACHE_SIZE,
    sizeCalculation: ({ text }) => text.length + 2048,
  });
  #serverTime: number | null = null;

  constructor(private readonly dialect: Dialect) {}

  /** The server's clock at its last answer. Ours may be wrong by any amount. */
  get serverTime(): number {
    return this.#serverTime ?? Date.now();
  }

  async get<T>(path: string, shape: z.ZodType<T>): Promise<T> {
    return this.#parse(path, (await this.#read(path)).text, shape);
  }

  /** Every item of a list. `shape` is that of one page. */
  async all<T>(
    path: string,
    shape: z.ZodType<T[]>,
    filter: Query = {},
    nextPage = this.dialect.nextPage,
  ): Promise<T[]> {
    const items: T[] = [];
    let query: Query | null = { ...filter, ...this.dialect.firstPage };
    let previous: string | undefined;
    while (query) {
      const { text, headers } = await this.#read(`${path}?${new URLSearchParams(query)}`);
      // A list that the server does not page comes whole, whichever page is asked for.
      if (text === previous) break;
      previous = text;
      const page = this.#parse(path, text, shape);
      items.push(...page);
      query = nextPage({ query, headers, count: page.length, seen: items.length });
    }
    return items;
  }

  async create<T>(path: string, body: object, shape: z.ZodType<T>): Promise<T> {
    return this.#parse(path, await (await this.request('POST', path, body)).text(), shape);
  }

  async write(method: Exclude<Method, 'GET'>, path: string, body?: object): Promise<void> {
    await (await this.request(method, path, body)).arrayBuffer();
  }

  /** The last `length` characters of a text of any size. */
  async tail(path: string, length: number): Promise<string> {
    const { body } = await this.request('GET', path);
    let text = '';
    for await (const chunk of body?.pipeThrough(new TextDecoderStream()) ?? []) text = (text + chunk).slice(-length);
    return text;
  }

  async request(method: Method, path: string, body?: object, headers: Call['headers'] = {}): Promise<Response> {
    const backOff = this.dialect.backOff();
    backOff.check();
    const response = await this.#send({ method, path, body, headers, signal: AbortSignal.timeout(TIMEOUT) });
    this.#serverTime = Date.parse(response.headers.get('date') ?? '') || this.#serverTime;
    const { ok, status } = response;
    if (ok || status === 304) {
      backOff.succeeded();
      return response;
    }
    const reason = reasonIn(await response.text());
    const wait = waitNamedIn(response.headers);
    if (status === 429 || (status === 403 && (wait !== null || /rate limit/i.test(reason)))) throw backOff.hold(wait);
    throw this.#fault(`${method} ${path.split('?')[0]}`, status, reason);
  }

  async #send(call: Call): Promise<Response> {
    try {
      return await this.dialect.send(call);
    } catch (error) {
      if (error instanceof PermanentError || error instanceof RateLimitError) throw error;
      const { vendor, root } = this.dialect;
      const cause = messageOf((error instanceof Error && error.cause) || error);
      throw new Error(`${vendor} gave no answer at ${root} (${cause}). Check the address and the network.`);
    }
  }

  /** Always asks the server. An answer of 304 saves quota, and is never stale. */
  async #read(path: string): Promise<Answer> {
    const known = this.#answers.get(path);
    const etag = known?.headers.get('etag');
    const response = await this.request('GET', path, undefined, etag ? { 'if-none-match': etag } : {});
    if (known && response.status === 304) return known;
    const answer = { text: await response.text(), headers: response.headers };
    // A full page keeps its ETag when a further page appears, and the cached headers would not point to that one.
    const items = parseJson(answer.text);
    const lastAndFull =
      Array.isArray(items) && items.length >= 100 && !/rel="next"/.test(answer.headers.get('link') ?? '');
    if (answer.headers.has('etag') && !lastAndFull) this.#answers.set(path, answer);
    else this.#answers.delete(path);
    return answer;
  }

  #parse<T>(path: string, text: string, shape: z.ZodType<T>): T {
    const { success, data, error } = shape.safeParse(parseJson(text));
    if (success) return data;
    const { vendor, root } = this.dialect;
    const problem = clip(oneLine(z.prettifyError(error)), 300);
    throw new Error(`The answer to ${path} is not ${vendor}'s (${problem}). Check that ${root} is its API.`);
  }

  #fault(request: string, status: number, reason: string): Error {
    const { vendor, fix } = this.dialect;
    const what = `${vendor} answered ${request} with ${status}${reason && ` (${reason})`}.`;
    if (status >= 500 || status === 408) return new ServerFault(`${what} It may be down.`, status);
    if (status === 401 || status === 403) return new Refusal(`${what} ${fix}`, status, reason);
    if (status === 404)
      return new Refusal(`${what} Check \`repo\`, and that the credential can see it.`, status, reason);
    if (status < 400) return new Refusal(`${what} It has moved: put its new address in \`repo\`.`, status, reason);
    return new Refusal(what, status, reason);
  }
}
