import * as z from 'zod';
import { Allowances, Paths, ReleaseAllowances } from '../adapters/local/sandbox/options.ts';
import { CharterKeys } from '../domain/gate/charter-keys.ts';
import { AUTONOMY_LEVELS, SIGNED_BY_APP } from '../domain/policy.ts';
import type { Chat } from '../domain/ports/chat.ts';
import type { CodeHost } from '../domain/ports/code-host.ts';
import type { Tracker } from '../domain/ports/tracker.ts';
import { Duration, Size, Variable } from '../domain/schemas/options.ts';
import { AccessOptions } from './access.ts';
import { CHATS, CODE_HOSTS, choiceOf, TRACKERS } from './kinds.ts';
import { roleKeys, roleProblems } from './roles.ts';
import { TimeZone, upkeepKeys } from './upkeep.ts';

const WEEKDAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday'] as const;

const usd = (usual: number, about: string) => z.number().positive().default(usual).describe(about);
const time = (usual: string, about: string) => Duration.prefault(usual).describe(about);

export const ProjectKeys = z.strictObject({
  repo: z.string().trim().min(1).describe('The repository, as a URL or a path.'),
  base: z
    .string()
    .regex(/^(?![-/])(?!.*\.\.)[^\s~^:?*[\\]+$/, 'expected the name of a branch, such as "main"')
    .overwrite((name) => name.replace(/^refs\/heads\/(?=.)/, ''))
    .optional()
    .describe("The branch that cards land on. By default, the remote's default branch."),
  tracker: choiceOf<Tracker>()(TRACKERS, 'list').prefault({ kind: 'files' }).describe('Where cards live.'),
  codeHost: choiceOf<CodeHost>()(CODE_HOSTS, 'merge').prefault({ kind: 'git' }).describe('Where changes are merged.'),
  ...roleKeys,
  ...CharterKeys.shape,
  setupEnv: z
    .array(Variable)
    .default([])
    .describe("The variables that `setup` gets, and nothing else does, such as a private registry's token."),
  releaseEnv: z
    .array(Variable)
    .default([])
    .describe('The variables that `release`, `health` and `rollback` get, and nothing else does.'),
  releaseAllow: ReleaseAllowances.prefault({}).describe(
    'What `release`, `health` and `rollback` get in the sandbox, beside the network and `allow`.',
  ),
  readiness: z
    .boolean()
    .default(true)
    .describe('Whether an agent checks that a contract can be met before another implements it.'),
  frozenTests: z
    .strictObject({
      command: z.string().trim().min(1).describe('The command that runs them.'),
      files: z.array(z.string().trim().min(1)).min(1).describe('Globs of the acceptance tests.'),
      config: z.array(z.string().trim().min(1)).default([]).describe("Globs of the test runner's configuration."),
    })
    .optional()
    .describe('A `test` role writes acceptance tests first, and no other role may change them.'),
  evidence: z
    .strictObject({
      tests: z
        .enum(['report', 'block', 'off'])
        .default('report')
        .describe(
          "The test probe, which runs a change's tests on the old source and on broken lines. With `block` the review waits for it, and a gap needs a person's approval.",
        ),
      timeLimit: time('10m', 'How long the test probe may run for one change.'),
      explain: z
        .enum(['plans', 'always', 'never'])
        .optional()
        .describe(
          "When a fresh agent says what the diff does. By default `plans`, each card that may be a plan's last merge, but `never` for an agent of your own that `roles.explain` does not name.",
        ),
    })
    .prefault({}),
  autonomy: z.enum(AUTONOMY_LEVELS).default('supervised').describe('Which approvals a person has to give.'),
  access: AccessOptions,
  planIn: z
    .array(z.string())
    .default([])
    .describe("The other projects that this one's plans may read and place cards in. They need the same readers."),
  steward: z
    .boolean()
    .default(true)
    .describe(
      "Whether a fresh agent reports on each plan's drift. An agent of your own does so only if `roles.steward` names it.",
    ),
  sandbox: z
    .enum(['auto', 'required', 'off'])
    .default('auto')
    .describe(
      "Only `off` runs agents and the repository's commands without the sandbox. With the others, a host that has none refuses to start.",
    ),
  allow: Allowances.prefault({}).describe('What the sandbox lets through.'),
  hide: Paths.default([]).describe(
    'Paths that sandboxed programs may not read although a folder above is open, such as a file in a toolchain or in `allow.read`.',
  ),
  chat: choiceOf<Chat>()(CHATS, 'ensureThread').optional().describe('Where each card has a thread, with its asks.'),
  digest: z
    .strictObject({
      at: z
        .string()
        .regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'expected a time of day, such as "08:30"')
        .default('09:00')
        .describe('The time of day.'),
      days: z
        .array(z.enum([...WEEKDAYS, 'saturday', 'sunday']))
        .min(1, 'expected at least one day. Remove `digest` to post none')
        .default([...WEEKDAYS])
        .describe('The days of the week.'),
      timeZone: TimeZone.default('UTC').describe('The time zone, such as `Europe/Lisbon`.'),
    })
    .optional()
    .describe("When the project's digest is posted to its chat. By default, never."),
  ...upkeepKeys,
  env: z
    .record(Variable, z.string())
    .default({})
    .describe("Variables for agents and the repository's commands, which inherit few other variables."),
  checks: z
    .union([z.array(z.string().min(1)).min(1), z.literal('none')], "expected a list of names, or 'none'")
    .optional()
    .describe('The hosted checks that have to pass. By default the required ones, else all that are reported.'),
  budget: z
    .strictObject({
      turnUsd: usd(20, 'The most that one turn may spend.'),
      cardUsd: usd(75, 'The most that one card may spend.'),
      planUsd: usd(500, 'The most that one plan may spend, with its cards.'),
      dayUsd: usd(300, 'The most that the project may spend in a day, counted in UTC.'),
      upkeepUsd: usd(50, "The part of a day's budget that routines, the watchdog and learning may spend."),
    })
    .prefault({}),
  retry: z
    .strictObject({
      attempts: z.int().min(1).max(100).default(3).describe('How often a step is tried before the card parks.'),
      backoff: time('30s', 'The wait after the first failure. It doubles, up to ten minutes.'),
    })
    .prefault({}),
  timeouts: z
    .strictObject({
      turn: time('1h', 'How long one turn may take.'),
      gate: time('30m', 'How long one command of the set-up or the gate may take.'),
      checks: time('1h', 'How long hosted checks have to report before the card parks.'),
      grace: time('1m', 'How long to wait for more hosted checks to appear, if none are named or required.'),
      host: time('1m', 'How long a worker may be silent before its cards or its poll go elsewhere.'),
      health: time('2m', 'How long a release has to become healthy.'),
      call: time('10m', 'How long one call to a tracker, a chat, a code host or the artifact store may take.'),
    })
    .prefault({}),
  limits: z
    .strictObject({
      memory: Size.optional().describe("By default, three quarters of the host's memory."),
      cpus: z.int().positive().optional().describe('How many CPUs it runs on, on Linux. By default, all.'),
      processes: z.int().min(32).default(2048).describe('How many processes may run at once.'),
      disk: Size.optional().describe('How much may be written. By default, half of what is free at the start.'),
    })
    .prefault({})
    .describe('What each turn, and each command of the set-up or the gate, may use.'),
  poll: Duration.optional().describe('The time between polls of the tracker. By default `1s` for files, else `30s`.'),
  guards: z
    .strictObject({
      fileMb: z.number().positive().max(400).default(5).describe('The largest file that a turn may add or change.'),
      secretsAllowedIn: z
        .array(z.string())
        .default([])
        .describe('Globs of files that may hold what looks like a secret, such as fixtures.'),
    })
    .prefault({}),
  labels: z.array(z.string().min(1)).default([]).describe("The labels that a host needs to take the project's cards."),
  window: z.int().positive().max(100).default(20).describe('The most cards that the merge queue gates at once.'),
  pullRequest: z
    .strictObject({
      branch: z
        .string()
        .regex(
          /^\w[\w/-]*(\{(key|title)\}[\w/-]*)*$|^(\{(key|title)\}[\w/-]*)+$/,
          'expected letters, digits, dashes and slashes, with {key} and {title}',
        )
        .refine((name) => !name.includes('//'), 'expected no empty folder')
        .optional()
        .describe(
          "The name of a card's branch, such as `feature/{key}-{title}`. A few characters follow, which make it unique.",
        ),
      labels: z.array(z.string().trim().min(1)).default([]).describe('The labels that each pull request gets.'),
      reviewers: z
        .array(z.string().trim().min(1))
        .default([])
        .describe('Who is asked for a review: user names, or `org/team`.'),
      draft: z.boolean().default(false).describe('Open it as a draft, and mark it ready when it is about to merge.'),
    })
    .optional(),
  identity: z
    .strictObject({
      name: z.string().trim().min(1).default('Jidoka').describe("The author's name in the factory's commits."),
      email: z.string().trim().min(1).default('jidoka@localhost').describe("The author's address."),
      signingKey: z
        .string()
        .trim()
        .min(1)
        .optional()
        .describe(
          "Signs the factory's commits: the path of an SSH private key, the id of a GPG key, or `app` for the GitHub App.",
        ),
    })
    .prefault({}),
});

export const ProjectOptions = ProjectKeys.check(({ value, issues }) => {
  if (value.identity?.signingKey === SIGNED_BY_APP && !Object(value.codeHost).app) {
    const message = 'expected a key, since `app` needs a GitHub code host with `app`';
    issues.push({ code: 'custom', input: value, path: ['identity', 'signingKey'], message });
  }
  if (value.digest && !value.chat) {
    const message = 'there is no chat to post it in. Set `chat`, or remove the key';
    issues.push({ code: 'custom', input: value, path: ['digest'], message });
  }
  for (const problem of roleProblems(value, Boolean(value.frozenTests)))
    issues.push({ code: 'custom', input: value, ...problem });
});
export type ProjectOptions = z.output<typeof ProjectOptions>;
