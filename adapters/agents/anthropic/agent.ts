import { APIError } from '@anthropic-ai/sdk';
import { NO_USAGE } from '../../../domain/budget/usage.ts';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import type { Agent, TurnEnding, TurnRequest, TurnResponse } from '../../../domain/ports/agent.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { writes } from '../../../domain/turn/roles.ts';
import { connect, diagnoseKey, keyFix } from './account.ts';
import { apiFailureEnding } from './api-failure.ts';
import { converse } from './conversation.ts';
import { createMeter } from './meter.ts';
import type { AnthropicOptions } from './options.ts';

export function createAnthropicAgent(options: AnthropicOptions, surroundings: Surroundings): Agent {
  function endingOf(error: unknown): TurnEnding {
    if (error instanceof PermanentError) return { kind: 'unauthorized', message: error.message };
    if (!(error instanceof APIError)) return apiFailureEnding({ text: messageOf(error) }, keyFix(options));
    const seconds = Number(error.headers?.get('retry-after'));
    const resetsAt = seconds > 0 ? Date.now() + seconds * 1000 : undefined;
    return apiFailureEnding({ status: error.status, text: error.message, resetsAt }, keyFix(options));
  }

  return {
    async run(request: TurnRequest): Promise<TurnResponse> {
      if (writes(request.role)) {
        const message = `The anthropic agent only reads, so it cannot take the ${request.role} role. Name it under \`roles\` for one that reads, such as draft or review, and make \`agent\` one that writes.`;
        return { kind: 'failed', message, permanent: true, usage: NO_USAGE };
      }
      const meter = createMeter(options.prices, request.spent);
      try {
        const ending = await converse(connect(options, surroundings), options, request, meter);
        return { ...ending, usage: meter.total() };
      } catch (error) {
        if (request.signal.aborted) return { kind: 'failed', message: 'The turn was stopped.', usage: meter.total() };
        return { ...endingOf(error), usage: meter.total() };
      }
    },
    diagnose: async () => [await diagnoseKey('anthropic agent', options, surroundings)],
  };
}
