import { Cron } from 'croner';
import * as z from 'zod';
import { messageOf } from '../domain/faults.ts';
import { LIMITS } from '../domain/limits.ts';
import { Duration, Variable } from '../domain/schemas/options.ts';
import { RoutineInput } from '../domain/schemas/upkeep-view.ts';
import { EVENTS } from '../domain/upkeep/events.ts';
import { CURRENT } from '../domain/upkeep/inputs.ts';
import { expectation, valueFor } from '../domain/upkeep/routine-inputs.ts';
import { templateProblem } from '../domain/upkeep/template.ts';
import { ENOUGH } from '../domain/upkeep/trials.ts';
import { PARK_REASONS } from '../domain/work-item/ask.ts';
import { AgentChoice } from './roles.ts';

/** It corrects the case of letters, which Temporal minds and `Intl` does not. */
export const TimeZone = z.string().transform((timeZone, { issues }) => {
  try {
    const known = new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
    if (/^[A-Z]/.test(known)) return known.toLowerCase() === timeZone.toLowerCase() ? known : timeZone;
  } catch {}
  issues.push({ code: 'custom', input: timeZone, message: 'expected a time zone, such as "Europe/Lisbon"' });
  return z.NEVER;
});

const checked = (problemOf: (text: string) => string | null) =>
  z.string().check(({ value, issues }) => {
    const message = problemOf(value);
    if (message) issues.push({ code: 'custom', input: value, message });
  });

function cronProblem(line: string): string | null {
  const fields = line.trim().split(/\s+/);
  if (fields.length !== 5) return 'expected a cron line of five fields, such as "0 6 * * mon"';
  if (fields[2] !== '*' && fields[4] !== '*')
    return 'give a day of the month or a day of the week. With both, cron and Temporal differ';
  try {
    return new Cron(fields.join(' ')).nextRun() ? null : 'that day never comes';
  } catch (error) {
    return `expected a cron line. ${messageOf(error)}`;
  }
}

const name = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,59}$/u, 'expected a short name of letters, digits and dashes');
const interval = Duration.refine((time) => time >= 1000, 'expected at least "1s"');

const Input = RoutineInput.check(({ value, issues }) => {
  const refuse = (key: string, message: string): unknown =>
    issues.push({ code: 'custom', input: value, path: [key], message });
  if (value.choices && value.type !== 'text') refuse('choices', 'only the type `text` has them');
  else if (value.default !== undefined && valueFor(value, value.default) !== value.default)
    refuse('default', `expected ${expectation(value)}`);
});

const Inputs = z
  .record(
    z.string().regex(/^[a-z][a-z0-9_]{0,29}$/, 'expected a short name of small letters, digits and underscores'),
    Input,
  )
  .refine((inputs) => Object.keys(inputs).length <= 10, 'expected at most ten');

function patternProblem(pattern: string): string | null {
  try {
    return new RegExp(pattern) && null;
  } catch (error) {
    return messageOf(error);
  }
}

const On = z
  .strictObject({
    event: z.enum(EVENTS).describe('What it reacts to.'),
    matching: checked(patternProblem)
      .optional()
      .describe("A regular expression that the card's title or the webhook's body has to match, in any case."),
    paths: z
      .array(z.string().trim().min(1))
      .min(1)
      .optional()
      .describe('For `merged`: globs, one of which a changed file has to match.'),
    reasons: z.array(z.enum(PARK_REASONS)).min(1).optional().describe('For `parked`: the reasons that count.'),
    secretEnv: Variable.optional().describe('For `webhook`: the variable that holds its secret.'),
    maxDepth: z
      .int()
      .min(1)
      .max(10)
      .default(1)
      .describe(
        'How many reactions in a row a chain may have, counting this one. With 1, it reacts to no card that a reaction filed.',
      ),
    maxPerDay: z.int().min(1).max(200).default(10).describe('The most cards that it files in 24 hours.'),
    enabled: z
      .boolean()
      .default(true)
      .describe('With `false` it files nothing, and `jidoka routines try` still works.'),
  })
  .check(({ value, issues }) => {
    const refuse = (key: string, message: string): unknown =>
      issues.push({ code: 'custom', input: value, path: [key], message });
    for (const [key, event] of [
      ['paths', 'merged'],
      ['reasons', 'parked'],
      ['secretEnv', 'webhook'],
    ] as const)
      if (value[key] && value.event !== event) refuse(key, `it goes only with the event \`${event}\``);
    if (value.event === 'webhook' && !value.secretEnv) refuse('secretEnv', 'a webhook needs a secret');
  });

const Routine = z
  .strictObject({
    cron: checked(cronProblem).optional().describe('When it runs, as a cron line of five fields.'),
    every: interval.optional().describe('The time between runs, instead of a cron line.'),
    timeZone: TimeZone.default('UTC').describe('The time zone of `cron` and of `{{date}}`.'),
    on: On.optional().describe('React to events. It looks for them each minute, or as `cron` or `every` says.'),
    inputs: Inputs.optional().describe(
      'What a person gives it, by name. With this it needs no schedule, and `{}` is enough.',
    ),
    title: z
      .string()
      .default('')
      .describe(
        "The card's title. It may use `{{date}}`, `{{output}}`, `{{inputs.NAME}}` and `{{event.key}}`, `.title` and `.text`.",
      ),
    body: z.string().default('').describe("The card's text, or the plan's brief. It may use the same."),
    plan: z.boolean().default(false).describe('File a plan.'),
    report: z.boolean().default(false).describe('File a card that ends in a report.'),
    learn: z.boolean().default(false).describe('Run `jidoka learn`, and file nothing else.'),
    when: z
      .string()
      .trim()
      .min(1)
      .optional()
      .describe(
        'A command that exits 0 when there is work, and 1 when there is none. It gets each input as `$JIDOKA_INPUT_NAME`.',
      ),
    overlap: z.enum(['skip', 'allow']).default('skip').describe('Whether it runs while its last card is still open.'),
    catchUp: Duration.refine((time) => time >= 10_000, 'expected at least "10s"')
      .prefault('1h')
      .describe('How late a missed run may still start.'),
  })
  .check(({ value, issues }) => {
    const refuse = (message: string, ...path: string[]): unknown =>
      issues.push({ code: 'custom', input: value, path, message });
    const [isScheduled, inputs] = [value.cron || value.every || value.on, Object.entries(value.inputs ?? {})];
    if (value.cron && value.every) refuse('give either `cron` or `every`');
    if (!isScheduled && !value.inputs)
      refuse('give either `cron` or `every`, `on` for events, or `inputs` to run it by hand');
    for (const [name, input] of isScheduled ? inputs : [])
      if (input.default === undefined) refuse('a scheduled run has nobody to ask, so give a `default`', 'inputs', name);
    for (const key of ['title', 'body'] as const) {
      const problem = templateProblem(
        value[key],
        inputs.map(([name]) => name),
        Boolean(value.on),
      );
      if (problem) refuse(problem, key);
    }
    if (value.when && /\{\{\s*(inputs|event)\./.test(value.when))
      refuse(
        'a command is no template. It gets variables, such as "$JIDOKA_INPUT_NAME" and "$JIDOKA_EVENT_KEY"',
        'when',
      );
    if (Boolean(value.title.trim()) === value.learn) refuse('give either a `title` or `learn: true`');
    if (value.report && (value.plan || value.learn)) refuse('`report` cannot go with `plan` or `learn`');
    if (value.on && (value.learn || value.inputs)) refuse('`on` cannot go with `learn` or `inputs`');
    if (value.plan && !value.body.trim()) refuse('a plan needs a `body` as its brief');
  });

const Candidate = z.strictObject({
  agent: AgentChoice.optional().describe('The agent that writes the change. By default, the usual one.'),
  instructions: z.string().max(LIMITS.rules).optional().describe('Instructions that are added to its prompt.'),
});

export const upkeepKeys = {
  routines: z.record(name, Routine).default({}).describe('Recurring work, by name.'),
  watchdog: z
    .strictObject({
      every: interval.prefault('10m').describe('The time between its checks.'),
      maxCards: z.int().min(1).max(20).default(2).describe('The most cards that one check files.'),
      stuckAfter: Duration.prefault('3h').describe(
        'How long a card with no open ask may make no progress before an alarm.',
      ),
    })
    .optional()
    .describe('Checks regularly for a red base and other problems. `{}` turns it on.'),
  learning: z
    .strictObject({
      cards: z
        .int()
        .min(ENOUGH.pairs)
        .max(LIMITS.trialCards)
        .default(6)
        .describe('How many past cards a rule is tried on.'),
      retestAfter: Duration.prefault('21d').describe('How long after its adoption a rule is tested again.'),
    })
    .prefault({}),
  candidates: z
    .record(
      name.refine((given) => given !== CURRENT, `"${CURRENT}" means the project as it is`),
      Candidate,
    )
    .default({})
    .describe('What `jidoka backtest` and `jidoka eval` compare, by name.'),
};
