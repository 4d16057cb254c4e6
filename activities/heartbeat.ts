import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { messageOf, PermanentError } from '../domain/faults.ts';
import { SLOT_WAIT } from '../domain/policy.ts';
import { durationText } from '../domain/text/markdown.ts';

/** A cancel reaches an activity only in the answer to a heartbeat. */
const QUICK_BEAT = 1000;

export interface Heartbeat {
  signal: AbortSignal;
  /** Aborts just before `signal` where the reason is that the worker is stopping. */
  shutdown?: AbortSignal;
  /** Kept by Temporal with each heartbeat, so that it outlives a killed worker. */
  details?: unknown;
  /** A step that only waits for a slot beats just often enough to stay alive. */
  queued: boolean;
}

/**
 * Runs an activity's body with a heartbeat, and masks the message of what it throws. A `slow` one is never
 * cancelled. A `seldom` one beats as little as it may, and has to learn of a cancel in another way.
 */
export async function withHeartbeat<T>(
  mask: (text: string) => string,
  body: (heartbeat: Heartbeat) => Promise<T>,
  pace: 'quick' | 'slow' | 'seldom' = 'quick',
): Promise<T> {
  const context = Context.current();
  const { heartbeatTimeoutMs = QUICK_BEAT, startToCloseTimeoutMs: allowed } = context.info;
  // Temporal cannot tell work from a wait for a slot, so the limit on the work is kept here.
  const limit = allowed > SLOT_WAIT ? allowed - SLOT_WAIT : allowed;
  const { cancellationSignal: cancelled } = context;
  const [stop, shutdown] = [new AbortController(), new AbortController()];
  const heartbeat: Heartbeat = { signal: stop.signal, shutdown: shutdown.signal, queued: false };
  if (cancelled.aborted) stop.abort(cancelled.reason);
  cancelled.addEventListener('abort', () => {
    if (context.cancellationDetails?.workerShutdown) shutdown.abort();
    stop.abort(cancelled.reason);
  });
  const slowBeat = heartbeatTimeoutMs / 3;
  const tick = { quick: Math.min(QUICK_BEAT, slowBeat), slow: slowBeat, seldom: heartbeatTimeoutMs * 0.8 }[pace];
  let beatAt = 0;
  let worked = 0;
  let timer: NodeJS.Timeout | undefined;
  const overdue = new Promise<never>((_, reject) => {
    timer = setInterval(() => {
      if (!heartbeat.queued) worked += tick;
      if (worked > limit) {
        reject(new Error(`The step was stopped after ${durationText(limit)} of work.`));
        stop.abort();
      }
      if (heartbeat.queued && Date.now() - beatAt < slowBeat) return;
      beatAt = Date.now();
      context.heartbeat(heartbeat.details);
    }, tick);
  });
  try {
    return await Promise.race([body(heartbeat), overdue]);
  } catch (error) {
    cancelled.throwIfAborted();
    throw ApplicationFailure.create({
      message: mask(messageOf(error)),
      nonRetryable: error instanceof PermanentError,
      details: [heartbeat.details],
    });
  } finally {
    clearInterval(timer);
  }
}
