// Claude Code ignores a Stop hook's block when a turn ends with structured output, so the gate asks them itself.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { StopHook } from '../../domain/charter.ts';
import { dataIn } from '../../domain/gate/part.ts';
import { code } from '../../domain/wording/markdown.ts';
import type { Failure } from '../../domain/work.ts';
import type { LocalBench } from './bench.ts';
import { type Place, run } from './checkouts.ts';

/** Claude Code's own default, in seconds. */
const HOOK_TIMEOUT = 600;
const BLOCKS = 2;
/** The shell's codes for a program that it could not start. A check that did not run is not green. */
const DID_NOT_RUN = [126, 127];
const Block = z.object({ decision: z.literal('block'), reason: z.string().optional() });

export async function runStopHook(bench: LocalBench, place: Place, hook: StopHook): Promise<Failure | null> {
  const { command, timeout = HOOK_TIMEOUT } = hook;
  const { dir } = place.checkout;
  const hooked = { ...place, env: { ...place.env, CLAUDE_PROJECT_DIR: dir } };
  // A hook guards against loops by checking only a session's first stop, so each run is that.
  const firstStop = { session_id: randomUUID(), stop_hook_active: false };
  const stdin = JSON.stringify({ ...firstStop, transcript_path: '/dev/null', cwd: dir, hook_event_name: 'Stop' });

  const result = await run(bench, hooked, { command, stdin, group: 'step', timeout: timeout * 1000 });
  if (result.kind === 'timedOut') throw new Error(`The Stop hook ${code(command)} gave no answer in ${timeout} s.`);
  const block = result.code === 0 && Block.safeParse(dataIn('json', result.stdout)).data;
  if (!block && result.code !== BLOCKS && !DID_NOT_RUN.includes(result.code)) return null;
  return { name: command, tail: (block && bench.host.mask(block.reason ?? '')) || result.tail };
}
