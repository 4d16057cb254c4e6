import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import type { Diagnosis } from '../../../domain/ports/adapter.ts';
import type { CardCommits, MergeOutcome, MergeRequest } from '../../../domain/ports/code-host.ts';
import { type Refusal, unless } from '../../http/answer.ts';
import type { MergeMethod } from '../options.ts';
import type { CheckResult } from '../pull-requests.ts';
import { type Forge, type Query, readRepository, Text, Time } from './forge.ts';

const Side = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullish() });

export const Pull = z
  .object({
    number: z.number(),
    html_url: z.string(),
    title: Text,
    body: Text,
    state: z.string(),
    head: Side,
    base: Side,
    updated_at: Time,
    merged_at: z.string().nullish(),
    merge_commit_sha: z.string().nullish(),
    /** GitHub's. */
    mergeable_state: z.string().nullish(),
    /** Gitea's. */
    merge_base: z.string().nullish(),
  })
  .transform((pull) => ({
    number: pull.number,
    url: pull.html_url,
    title: pull.title,
    body: pull.body,
    state: pull.merged_at ? ('merged' as const) : pull.state === 'open' ? ('open' as const) : ('closed' as const),
    head: pull.head.sha,
    /** Null when it comes from a fork, where anybody can choose a branch's name. */
    branch: pull.head.repo?.id === pull.base.repo?.id ? pull.head.ref : null,
    baseBranch: pull.base.ref,
    updatedAt: pull.updated_at,
    // Before the merge, this field names a trial commit.
    mergedCommit: (pull.merged_at && pull.merge_commit_sha) || null,
    mergeableState: pull.mergeable_state,
    mergeBase: pull.merge_base,
  }));
export type Pull = z.infer<typeof Pull>;

export interface LineComment {
  file: string;
  line: number | null;
  text: string;
  updatedAt?: number;
  /** The id of its review, in a list that holds those of several. */
  review?: number | null;
}

export interface Merge {
  number: number;
  head: string;
  method: MergeMethod;
  subject: string;
  body: string;
}

/** `undecided` is worth another try. */
export type Obstacle = 'behind' | 'undecided' | { blocked: string };

/** What differs between forges about pull requests. */
export interface PullDialect {
  /** The filter for the pull requests of a branch. */
  fromBranch(branch: string): Query;
  /** The branch's newest commit. */
  tip(branch: string): Promise<string>;
  /** The patch of each changed file. */
  patches(number: number): Promise<Map<string, string>>;
  /** A comment at a line, as a review's request holds it. */
  toLineComment(comment: LineComment): object;
  LineComment: z.ZodType<LineComment>;
  /** The path of all of a pull request's line comments, where a review's own list does not tell enough. */
  allLineComments?(number: number): string;
  /** The latest result of each check. Names may repeat. */
  checks(commit: string): Promise<CheckResult[]>;
  requiredChecks(branch: string): Promise<string[]>;
  /** For a forge that would merge past its own rules: what is in the way, on the try with this count. */
  obstacle?(pull: Pull, tries: number): Promise<Obstacle | null>;
  merge(merge: Merge): Promise<void>;
  /** Why a merge was refused, on the try with this count. `undecided` is worth another try. */
  explain(refusal: Refusal, pull: Pull, request: MergeRequest, tries: number): 'behind' | 'undecided' | 'blocked';
  /** What makes a new pull request a draft, and what ends that. A draft's title may have a prefix. */
  drafts: { fields: object; prefix: string; ensureReady(pull: Pull): Promise<void> };
  /** The forge's own merge queue. */
  queue?: {
    /** Null when the base branch has no queue. */
    ensureEntered(pull: Pull): Promise<MergeOutcome | null>;
    ensureLeft(pull: Pull): Promise<void>;
  };
  /** The repository's setting that allows each method. */
  methodSettings: Record<MergeMethod, string>;
  diagnoseBranch(branch: string, cards?: CardCommits): Promise<Diagnosis[]>;
}

export function listOpenPulls({ rest, path }: Forge, filter: Query = {}): Promise<Pull[]> {
  return rest.all(`${path}/pulls`, Pull, { state: 'open', ...filter });
}

/** Null when it was deleted. */
export async function readPull(forge: Forge, number: number): Promise<Pull | null> {
  const pull = await unless([404, 410], forge.rest.get(`${forge.path}/pulls/${number}`, Pull));
  // A credential that has lost the repository gets 404 too, and then this throws.
  if (!pull) await readRepository(forge);
  return pull;
}

/** Enough to reach back past the clean-up steps that follow a failure. */
const KEPT = 1024 * 1024;

/** The log of an Actions job, up to its last error. Null when it has expired or may not be read. */
export async function jobLog({ rest, path }: Forge, job: number): Promise<string | null> {
  const log = await unless([403, 404, 410], rest.http.tail(`${path}/actions/jobs/${job}/logs`, KEPT));
  if (!log) return null;
  const lines = stripVTControlCharacters(log)
    .split(/\r?\n/)
    .map((line) => line.replace(/^\uFEFF?\d{4}-\d\d-\d\dT\S+Z ?/, ''));
  const lastError = lines.findLastIndex((line) => line.startsWith('##[error]'));
  return lines.slice(0, lastError + 1 || undefined).join('\n');
}
