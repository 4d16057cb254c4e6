import type * as z from 'zod';
import { NO_USAGE, type Usage } from '../../domain/budget/usage.ts';
import type { Work } from '../../domain/card/work.ts';
import { messageOf } from '../../domain/faults.ts';
import { clip, LIMITS, overLimit, tail } from '../../domain/limits.ts';
import type { TurnEnding, TurnRequest, TurnResponse } from '../../domain/ports/agent.ts';
import type { Report } from '../../domain/report/report.ts';
import { outputSchema } from '../../domain/schemas/outputs.ts';
import { schemaProblems } from '../../domain/schemas/problems.ts';
import { durationText } from '../../domain/text/markdown.ts';
import { type AgentStep, stepLines } from '../../domain/turn/agent-steps.ts';
import type { TurnOutcome, TurnStep } from '../../domain/turn/step.ts';
import { watchIn } from '../workspace/admission.ts';
import { checkoutFor } from '../workspace/checkouts.ts';
import { groupOf, type LocalContext } from '../workspace/context.ts';
import type { OtherProject } from './other-projects.ts';

/** The commits that a turn began from, the report that it was given to revise, and the other projects that it could read. */
export type Start = Pick<Work, 'base' | 'head'> & { revised?: Report; others?: OtherProject[] };

/** What an agent said, before anything of it is believed. */
export interface Answer {
  ending: Extract<TurnEnding, { kind: 'output' }> | Unfit;
  usage: Usage;
  /** How much of the card's guidance a writer was given. */
  heard?: number;
  /** What the agent of a report ran. Null when it tells nothing of what it does. */
  commands?: string[] | null;
}

/** Who follows a turn. */
export interface Watchers {
  spent(usage: Usage): void;
  /** By default, steps go to the log alone. */
  step?(step: AgentStep): void;
  /** A line that the agent has logged, which is no step. */
  line?(line: string): void;
  /** Stops the agent, so that it starts again with new feedback. */
  restart?: AbortSignal;
}

type Order = Pick<TurnStep, 'role' | 'agentName' | 'key' | 'title' | 'body' | 'capUsd' | 'whenCapped' | 'offered'> &
  Pick<TurnRequest, 'prompt' | 'standing' | 'conversation' | 'steering'> &
  Partial<Pick<TurnRequest, 'attachments' | 'recall'>>;

/** Runs the agent in the card's worktree. Nothing that it started outlives this call. */
export async function askAgent(context: LocalContext, step: Order, watchers: Watchers): Promise<Answer> {
  const { spent, restart = new AbortController().signal } = watchers;
  const { project, heartbeat, host } = context;
  const { git, env, tmp, image, services } = await checkoutFor(context, 'work');
  const group = groupOf(context, 'step');
  const limit = project.policy.timeouts.turn;
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), limit);
  const watch = watchIn(context, group, [git.dir, tmp]);
  // An agent that is given time to stop would go on taking memory.
  watch.signal.addEventListener('abort', () => void group.end().catch(() => {}));
  const container = image && { image, adopt: group.adopt, forAgent: true };
  let reported = NO_USAGE;
  let response: TurnResponse;
  try {
    response = await project.agentFor(step.role, step.agentName, container).agent.run({
      role: step.role,
      card: { key: step.key, title: step.title, body: step.body },
      prompt: step.prompt,
      attachments: step.attachments ?? [],
      standing: step.standing,
      conversation: step.conversation,
      steering: step.steering,
      recall: step.recall,
      schema: outputSchema(step.role, step.offered),
      cwd: git.dir,
      env: { ...env, ...services.variables, ...group.marker },
      reach: services.reach,
      capUsd: step.capUsd,
      signal: AbortSignal.any([heartbeat.signal, late.signal, watch.signal, restart]),
      log(line) {
        context.log.line(line);
        watchers.line?.(line);
      },
      step: watchers.step ?? ((done) => stepLines(done).forEach(context.log.line)),
      started: group.started,
      spent(usage) {
        reported = usage;
        spent(usage);
      },
    });
  } catch (error) {
    response = { kind: 'failed', message: messageOf(error), usage: reported };
  } finally {
    clearTimeout(timer);
    watch.stop();
    await group.end();
  }

  const { usage, ...ending } = response;
  if (ending.kind !== 'output' && heartbeat.signal.aborted) return { ending: { kind: 'interrupted' }, usage };
  if (ending.kind !== 'output' && watch.signal.aborted)
    return { ending: { kind: 'failed', message: watch.signal.reason }, usage };
  if (ending.kind !== 'output' && late.signal.aborted) {
    return { ending: { kind: 'failed', message: `The turn was stopped after ${durationText(limit)}.` }, usage };
  }
  if (ending.kind === 'failed' && restart.aborted) return { ending: { kind: 'steered' }, usage };
  return { ending: endingOf(ending, step, host.mask), usage };
}

function endingOf(ending: TurnEnding, { whenCapped = null }: Order, mask: (text: string) => string): Answer['ending'] {
  if (ending.kind === 'capped') return { kind: 'capped', hold: whenCapped };
  if (ending.kind === 'output') {
    const json = JSON.stringify(ending.output ?? null, (_, value) => (typeof value === 'string' ? mask(value) : value));
    const tooLong = overLimit("The agent's output", json, LIMITS.output);
    return tooLong ? { kind: 'failed', message: tooLong } : { kind: 'output', output: JSON.parse(json) };
  }
  const text = tail(mask(ending.message));
  if (ending.kind === 'failed') return { ...ending, message: text };
  if (ending.kind === 'overloaded') return { kind: 'overloaded', message: text };
  if (ending.kind === 'conversation_lost') return { kind: 'failed', message: text, conversationLost: true };
  if (ending.kind === 'unauthorized') return { kind: 'accountStopped', stop: { reason: 'credential', text } };
  return { kind: 'accountStopped', stop: { reason: 'usage_limit', text, resetsAt: ending.resetsAt } };
}

type Unfit = Extract<
  TurnOutcome,
  { kind: 'failed' | 'capped' | 'accountStopped' | 'interrupted' | 'overloaded' | 'steered' }
>;

export function read<T>(schema: z.ZodType<T>, ending: Answer['ending']): { kind: 'fits'; value: T } | Unfit {
  if (ending.kind !== 'output') return ending;
  const parsed = schema.safeParse(ending.output);
  if (parsed.success) return { kind: 'fits', value: parsed.data };
  const problems = clip(schemaProblems(parsed.error).join('; '), 1000);
  return { kind: 'failed', message: `The agent's output does not match the schema of its role: ${problems}` };
}
