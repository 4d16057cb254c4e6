// The protocol has no budget. So a program's requests go through a relay that counts them and holds them to the cap.
// A program on a credential of its own is held to it by what it reports.

import * as z from 'zod';
import { addUsage, addUsd, NO_USAGE, type Tokens, type Usage } from '../../../domain/budget/usage.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { TurnEnding, TurnRequest } from '../../../domain/ports/agent.ts';
import { type Relay, startRelay } from '../../local/sandbox/relay.ts';
import type { Account } from '../account.ts';
import { type ApiFailure, apiFailureEnding, resetTime } from '../endings.ts';
import { NO_TOKENS } from '../meter.ts';
import type { AcpOptions, ModelApi } from '../options.ts';
import { createBackoff } from '../overload.ts';
import { priceTokens } from '../prices.ts';
import { askingForUsage, errorIn, toldIn } from '../wires.ts';
import { readNote, writeNote } from './notes.ts';

/** A turn's model, as far as we can see it. */
export interface Model {
  relay?: Relay;
  /** The turn cannot go on. `ending` says why. */
  halted: AbortSignal;
  usage(): Usage;
  /** The program says what its session has cost so far. */
  reported(usd: number): void;
  /** The program has answered a prompt. */
  answered(reply: unknown): void;
  /** Waits, and gives true, where an overload broke the last reply off. */
  rideOut(): Promise<boolean>;
  /** Why the last reply did not get to its end. */
  brokeOff(): string | undefined;
  /** How a turn without an output ends, where the model is the cause. */
  ending(): TurnEnding | null;
}

/** A program would try these again for minutes, in an agent's slot. The relay has waited for those that pass. */
const FINAL = [401, 402, 403, 429, 503, 529];

export async function relayedModel(
  { account, api, id }: { account: Account; api: ModelApi; id: string },
  options: AcpOptions,
  request: TurnRequest,
  { env }: Surroundings,
): Promise<Model> {
  const { capUsd = Number.POSITIVE_INFINITY } = request;
  const backoff = createBackoff(options.overloadWait, request);
  const halt = new AbortController();
  let usage = NO_USAGE;
  let last: { failure?: ApiFailure; stop?: string } = {};
  let [failures, capped, replied] = [0, false, false];

  /** Gives what takes one reply's events. */
  function count(status: number, resetsAt: number | undefined): (event: unknown) => void {
    const reply: typeof last = {
      failure: status >= 400 ? { status, text: `It answered ${status}.`, resetsAt } : undefined,
    };
    let [model, tokens, usd] = [id, NO_TOKENS, 0];
    [last, replied] = [reply, true];
    return (event) => {
      const [told, error] = [toldIn(api, event), errorIn(event)];
      if (error) reply.failure = { status, text: error, resetsAt };
      reply.stop ??= told.stop;
      model = told.model || model;
      if (!told.tokens) return;
      const before = tokens;
      const each = (of: (kind: keyof Tokens) => number): Tokens => ({
        input: of('input'),
        output: of('output'),
        cacheRead: of('cacheRead'),
        cacheWrite: of('cacheWrite'),
      });
      tokens = each((kind) => told.tokens?.[kind] ?? before[kind]);
      const costUsd = priceTokens(model, tokens, options.prices) - usd;
      usd += costUsd;
      usage = addUsage(usage, { costUsd, estimated: true, model, tokens: each((kind) => tokens[kind] - before[kind]) });
      request.spent(usage);
    };
  }

  const relay = await startRelay(
    {
      ...(api.startsWith('openai') && { translate: askingForUsage }),
      ...account.route,
      admits() {
        // Only now is it known that no overload broke the last reply off.
        if (replied && !last.failure) backoff.served();
        replied = false;
        capped ||= usage.costUsd >= capUsd;
        if (capped) halt.abort();
        return !halt.signal.aborted && !request.signal.aborted;
      },
      again: backoff.again,
      watch({ status, headers }) {
        const take = count(status, resetTime(headers['retry-after']));
        failures = status >= 400 ? failures + 1 : 0;
        // A program may mend a request that is too long, by summarising.
        const spent = failures > options.retries + (status === 400 || status === 413 ? 1 : 0);
        if (spent || FINAL.includes(status)) setImmediate(() => halt.abort());
        // Without `alt=sse`, Gemini streams one JSON list.
        return (event) => [event].flat().forEach(take);
      },
    },
    env,
  );

  return {
    relay,
    halted: halt.signal,
    usage: () => usage,
    reported() {},
    answered() {},
    rideOut: async () => last.failure?.status === 200 && backoff.wait(last.failure),
    brokeOff: () => (last.failure ? 'error' : last.stop),
    ending() {
      if (capped) return { kind: 'capped' };
      const continued = Boolean(request.conversation?.id);
      return last.failure ? backoff.explain(apiFailureEnding(last.failure, account.fix, continued)) : null;
    },
  };
}

const tokenCount = z.number().nonnegative().catch(0);
/** This part of the protocol is not stable yet. */
const Answered = z.object({
  usage: z.object({
    inputTokens: tokenCount,
    outputTokens: tokenCount,
    cachedReadTokens: tokenCount,
    cachedWriteTokens: tokenCount,
  }),
});

export function ownModel({ conversation, capUsd = Number.POSITIVE_INFINITY, spent }: TurnRequest): Model {
  const halt = new AbortController();
  // A session's cost includes its earlier turns.
  let before = (conversation?.id && Number(readNote(conversation, 'cost'))) || 0;
  let [told, estimated]: [Usage | null, Usage] = [null, NO_USAGE];
  const usage = (): Usage => told ?? estimated;
  function report(): void {
    spent(usage());
    if (usage().costUsd >= capUsd) halt.abort();
  }

  return {
    halted: halt.signal,
    usage,
    reported(usd) {
      if (!(usd >= 0)) return;
      // One that is lower than before has begun to count anew.
      told = { costUsd: addUsd(told?.costUsd ?? 0, usd >= before ? usd - before : usd) };
      before = usd;
      if (conversation) writeNote(conversation, 'cost', String(usd));
      report();
    },
    answered(reply) {
      const used = Answered.safeParse(reply).data?.usage;
      if (!used) return;
      const {
        inputTokens: input,
        outputTokens: output,
        cachedReadTokens: cacheRead,
        cachedWriteTokens: cacheWrite,
      } = used;
      const tokens = { input, output, cacheRead, cacheWrite };
      estimated = addUsage(estimated, { costUsd: priceTokens('', tokens), estimated: true, tokens });
      report();
    },
    rideOut: async () => false,
    brokeOff: () => undefined,
    ending: () => (halt.signal.aborted ? { kind: 'capped' } : null),
  };
}
