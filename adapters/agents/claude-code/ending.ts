import type { SDKResultMessage } from '@anthropic-ai/claude-agent-sdk';
import * as z from 'zod';
import { addUsage, NO_USAGE, type Usage } from '../../../domain/budget/usage.ts';
import type { TurnEnding, TurnRequest } from '../../../domain/ports/agent.ts';
import { apiFailureEnding, failed, NO_OUTPUT } from '../endings.ts';
import { unwrapOutput } from '../structured-output.ts';
import type { Credential } from './credential.ts';
import type { Transcript } from './transcript.ts';

/** `hooked` holds the calls that our hook judged. A hook that does not run fails open, and says nothing of it. */
export function endingOf(
  transcript: Transcript,
  request: TurnRequest,
  credential: Credential,
  hooked: Set<string>,
): TurnEnding {
  const unseen = [...transcript.ran].find(([id]) => !hooked.has(id));
  if (!unseen) return reportedEnding(transcript, request, credential);
  const message =
    `Claude Code ran ${unseen[1]} without Jidoka's hook, so this turn is not believed. Run \`jidoka doctor --probe\`, ` +
    "and look for a setting or a variable in the project's `env` that switches hooks off.";
  return { kind: 'failed', message, permanent: true };
}

export function noCredential({ fix }: Credential): TurnEnding {
  return { kind: 'unauthorized', message: `Claude Code has no credential that it can use. ${fix}` };
}

/** A result's `success` says only that the program ran to its end. Nothing but an output counts as one. */
function reportedEnding(transcript: Transcript, request: TurnRequest, credential: Credential): TurnEnding {
  const { result, offered, error, resetsAt, crash } = transcript;
  if (!result) return failed('Claude Code ended without a result.', crash);
  if (result.subtype === 'error_max_budget_usd') {
    // A turn that finished in the reply that crossed its cap is not paid for twice.
    const output = unwrapOutput(request.schema, offered);
    return z.fromJSONSchema(request.schema).safeParse(output).success ? { kind: 'output', output } : { kind: 'capped' };
  }
  if (result.subtype !== 'success') return failed('Claude Code gave up.', result.errors.join('\n'));
  if (result.is_error) {
    const status = result.api_error_status ?? undefined;
    if (error === 'authentication_failed' && !status) return noCredential(credential);
    return apiFailureEnding({ status, text: result.result, resetsAt }, credential.fix);
  }
  const output = unwrapOutput(request.schema, result.structured_output);
  if (output === undefined) return failed(NO_OUTPUT, result.result);
  return { kind: 'output', output };
}

/** The program's own figure, unless it left out a reply that was cut short or guessed at the model's price. */
export function usageOf(result: SDKResultMessage | undefined, metered: Usage): Usage {
  const models = Object.values(result?.modelUsage ?? {});
  if (models.length === 0 || models.some(({ costBasis }) => costBasis === 'unknown')) return metered;
  const reported = models
    .map((used) => ({
      costUsd: used.costUSD,
      model: metered.model,
      tokens: {
        input: used.inputTokens,
        output: used.outputTokens,
        cacheRead: used.cacheReadInputTokens,
        cacheWrite: used.cacheCreationInputTokens,
      },
    }))
    .reduce(addUsage, NO_USAGE);
  return tokenCount(reported) < tokenCount(metered) ? metered : reported;
}

function tokenCount({ tokens }: Usage): number {
  return tokens ? tokens.input + tokens.output + tokens.cacheRead + tokens.cacheWrite : 0;
}
