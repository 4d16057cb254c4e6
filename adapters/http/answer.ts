// What a vendor's answer means: its data, its pages, or a fault that names its fix.
import * as z from 'zod';
import { PermanentError } from '../../domain/faults.ts';
import { clip } from '../../domain/limits.ts';
import { schemaProblems } from '../../domain/schemas/problems.ts';
import { oneLine } from '../../domain/text/markdown.ts';
import { attempt } from '../attempts.ts';
import { waitNamedIn } from './back-off.ts';

export interface Vendor {
  name: string;
  /** The configuration key that holds its address. */
  setting: string;
}

export interface Answer {
  /** What was asked, such as `GET /user`. */
  request: string;
  status: number;
  headers: Headers;
  body: Buffer;
}

/** The server understood the request and said no. `reason` is in its own words. */
export class Refusal extends PermanentError {
  constructor(
    message: string,
    readonly status: number,
    readonly reason = '',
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

/** Null when the server refuses with one of these statuses or reasons. */
export async function unless<T>(expected: (number | string)[] | 'refused', request: Promise<T>): Promise<T | null> {
  try {
    return await request;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (expected === 'refused' || expected.includes(error.status) || expected.includes(error.reason)) return null;
    throw error;
  }
}

export const jsonIn = ({ body }: Answer): unknown => attempt(() => JSON.parse(body.toString()));

/** Checks an answer's shape, which the types of an SDK only promise. */
export async function parsed<T>(shape: z.ZodType<T>, answer: unknown, { name, setting }: Vendor): Promise<T> {
  const { success, data, error } = shape.safeParse(await answer);
  if (success) return data;
  const problem = clip(oneLine(schemaProblems(error)[0] ?? ''), 300);
  throw new Error(`${name}'s answer has an unexpected shape (${problem}). Check ${setting}.`);
}

/** Every item of a list. `read` gives one page, and the cursor of the next where there is one. */
export async function allPages<T, Cursor = string>(
  read: (cursor: Cursor | undefined, seen: number) => Promise<[items: T[], next?: Cursor | null | false]>,
): Promise<T[]> {
  const all: T[] = [];
  const cursors: Cursor[] = [];
  for (;;) {
    const [items, next] = await read(cursors.at(-1), all.length);
    all.push(...items);
    if (!next) return all;
    if (cursors.includes(next)) throw new Error('The server gave the same page of a list twice. Try again later.');
    cursors.push(next);
  }
}

/** GitHub reports a limit with 403 too, and Jira with 503. */
export function usualRateLimit(answer: Answer): number | null | undefined {
  const { status, headers } = answer;
  const wait = waitNamedIn(headers);
  if (status === 429 || ((status === 403 || status === 503) && wait !== null)) return wait;
  return status === 403 && /rate limit/i.test(reasonIn(answer)) ? null : undefined;
}

const Sentence = z.union([z.string(), z.object({ message: z.string().default('') }).transform((e) => e.message)]);
const ByField = z.record(z.string(), z.string()).transform((all) => Object.entries(all).map((e) => e.join(': ')));
const Complaint = z.object({
  message: z.string().default(''),
  errorMessages: z.array(z.string()).default([]),
  errors: z.union([z.array(Sentence), ByField]).catch([]),
});

/** What the server says is wrong, in any of the forms that our vendors use. */
export function reasonIn(answer: Answer): string {
  const words = Object.values(Complaint.safeParse(jsonIn(answer)).data ?? {}).flat();
  return clip(oneLine(words.filter(Boolean).join(': ') || answer.body.toString()), 500);
}

export function usualFault({ name, setting }: Vendor, credentialFix: string, answer: Answer): Error | undefined {
  const { request, status } = answer;
  if (status < 300) return undefined;
  if (status < 400) return new PermanentError(`${name} redirects ${request}. Put its new address in ${setting}.`);
  const reason = reasonIn(answer);
  const what = `${name} answered ${request} with HTTP ${status}${reason && ` (${reason})`}.`;
  if (status >= 500 || status === 408) return new ServerFault(`${what} It may be down, so try again later.`, status);
  if (status === 401 || status === 403) return new Refusal(`${what} ${credentialFix}`, status, reason);
  const fix = status === 404 ? `Check ${setting}, and that the credential has access.` : 'Run `jidoka doctor`.';
  return new Refusal(`${what} ${fix}`, status, reason);
}
