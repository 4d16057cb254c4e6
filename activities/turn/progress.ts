// What people can follow of a running turn: its steps, its spend and its change so far.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Usage } from '../../domain/budget/usage.ts';
import { clip, LIMITS } from '../../domain/limits.ts';
import type { SecretScanner } from '../../domain/ports/host.ts';
import { filePatches } from '../../domain/text/patch.ts';
import { type AgentStep, stepLines, type TranscriptEntry } from '../../domain/turn/agent-steps.ts';
import { progressRef, transcriptRef } from '../../domain/work-item/names.ts';
import { checkoutFor } from '../workspace/checkouts.ts';
import type { StepContext } from '../workspace/context.ts';
import { setUpOf } from '../workspace/set-up.ts';

const LONGEST_STEP = 4000;
const SHORTEST_PAUSE = 2000;
/** A job that is repeated beside a turn takes at most about this share of the time. */
const SHARE = 1 / 30;
/** Of a change in progress. It is stored again whenever it changes. */
const LONGEST_PATCH = LIMITS.patch / 10;

export interface Transcript {
  step(step: AgentStep): void;
  spent(usage: Usage): void;
  close(): Promise<void>;
}

/** Steps go to the turn's log as lines, and to an artifact of their own as JSON, each with the spend so far. */
export function openTranscript({ host, log, step: { log: ref } }: StepContext): Transcript {
  let opened: ReturnType<typeof host.artifacts.append> | undefined;
  let spend: Pick<Usage, 'costUsd' | 'estimated'> = { costUsd: 0 };

  function add(step?: AgentStep): void {
    const entry: TranscriptEntry = { at: Date.now(), ...spend, step };
    const line = JSON.stringify(entry, (_, value) =>
      typeof value === 'string' ? clip(host.mask(value), LONGEST_STEP) : value,
    );
    opened ??= host.artifacts.append(transcriptRef(ref));
    opened.then((entries) => entries.write(`${line}\n`)).catch(() => {});
  }

  return {
    step(step) {
      for (const line of stepLines(step)) log.line(line);
      add(step);
    },
    spent({ costUsd, estimated }) {
      const changed = costUsd !== spend.costUsd;
      spend = { costUsd, estimated };
      if (changed && opened) add();
    },
    close: async () => opened?.then((entries) => entries.close()).catch(() => {}),
  };
}

/** Gives the job that stores the card's change as the files have it now. */
export function changeSoFar(context: StepContext, base: string): () => Promise<void> {
  const { host } = context;
  let stored: string | undefined;
  return async () => {
    const checkout = await checkoutFor(context, 'work');
    const products = (await setUpOf(context, checkout))?.products ?? [];
    const { text, whole } = await checkout.git.diff(base, products, LONGEST_PATCH);
    if (text === stored) return;
    const masked = await withoutSecrets(host.scanner, host.mask(text));
    const rest = whole ? '' : '\nThe rest is cut off. More is shown once the gate has run.\n';
    await host.artifacts.put(progressRef(context.step.log), masked + rest);
    stored = text;
  };
}

/** A change that holds a secret is never pushed, but this one has not been through that check yet. */
async function withoutSecrets(scanner: SecretScanner, patch: string): Promise<string> {
  const secrets: string[] = [];
  for (const file of filePatches(patch)) {
    const [, path = '', hunks = ''] = /^\+\+\+ "?b\/(.*?)"?\t?\n(.*)/ms.exec(file) ?? [];
    const found = hunks ? await scanner.scan(path, hunks.replace(/^[-@\\].*\n|^[+ ]/gm, '')) : [];
    // Line by line, so that the patch keeps its shape.
    secrets.push(...found.flatMap(({ text }) => text.split('\n').map((line) => line.trim())));
  }
  return secrets.filter((line) => line.length > 3).reduce((text, line) => text.replaceAll(line, '[masked]'), patch);
}

/** Repeats a job until the function that it returns is called, which says whether it ran. A failure only skips one round. */
export function repeating(job: () => Promise<void>): () => Promise<boolean> {
  const stop = new AbortController();
  async function repeat(): Promise<boolean> {
    for (let pause = SHORTEST_PAUSE, ran = false; ; ran = true) {
      if (!(await sleep(pause, true, { signal: stop.signal }).catch(() => false))) return ran;
      const began = Date.now();
      await job().catch(() => {});
      pause = Math.min(Math.max(SHORTEST_PAUSE, (Date.now() - began) / SHARE), 30 * SHORTEST_PAUSE);
    }
  }
  const ended = repeat();
  return () => {
    stop.abort();
    return ended;
  };
}
