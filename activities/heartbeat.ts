import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { messageOf, PermanentError } from '../domain/faults.ts';

/** A cancel reaches an activity only in the answer to a heartbeat. */
const QUICK_BEAT = 1000;

export interface Heartbeat {
  signal: AbortSignal;
  /** Kept by Temporal with each heartbeat, so that it outlives a killed worker. */
  details?: unknown;
  /** A step that only waits for a slot beats just often enough to stay alive. */
  queued: boolean;
}

/** Runs an activity's body with a heartbeat, and masks the message of what it throws. */
export async function withHeartbeat<T>(
  mask: (text: string) => string,
  body: (heartbeat: Heartbeat) => Promise<T>,
): Promise<T> {
  const context = Context.current();
  const heartbeat: Heartbeat = { signal: context.cancellationSignal, queued: false };
  const slowBeat = (context.info.heartbeatTimeoutMs ?? QUICK_BEAT) / 3;
  let beatAt = 0;
  const timer = setInterval(
    () => {
      if (heartbeat.queued && Date.now() - beatAt < slowBeat) return;
      beatAt = Date.now();
      context.heartbeat(heartbeat.details);
    },
    Math.min(QUICK_BEAT, slowBeat),
  );
  try {
    return await body(heartbeat);
  } catch (error) {
    heartbeat.signal.throwIfAborted();
    throw ApplicationFailure.create({
      message: mask(messageOf(error)),
      nonRetryable: error instanceof PermanentError,
      details: [heartbeat.details],
    });
  } finally {
    clearInterval(timer);
  }
}
