import { existsSync } from 'node:fs';
import { NO_USAGE } from '../../../domain/budget/usage.ts';
import { messageOf } from '../../../domain/faults.ts';
import { clip } from '../../../domain/limits.ts';
import type { Agent, TurnEnding, TurnRequest, TurnResponse } from '../../../domain/ports/agent.ts';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import type { Sandbox } from '../../../domain/ports/sandbox.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { startRelay } from '../../local/sandbox/relay.ts';
import { apiFailureEnding, LONGEST_WAIT } from '../anthropic/api-failure.ts';
import { rehearse } from '../scripted-model/rehearsal.ts';
import { API_ERROR, OUTPUT, READER, STOPPING } from '../scripted-model/rehearsals.ts';
import { baseUrlOf, credentialOf, diagnoseAccount, keyFix } from './account.ts';
import type { CodexOptions } from './options.ts';
import { type CodexPackage, findCodex, INSTALL } from './package.ts';
import { runProgram } from './program.ts';
import { watchReplies } from './replies.ts';
import { outputIn } from './strict-schema.ts';
import { follow } from './transcript.ts';

const MISSING = 'The Codex SDK, or its program for this machine, is not installed.';
const STOPPED = failed('The turn was stopped.');

export function createCodexAgent(options: CodexOptions, surroundings: Surroundings): Agent {
  const codex = findCodex(surroundings.dir);
  const name = `Codex ${codex?.version}`;

  /** Codex always goes through a relay, which is what meters a turn reply by reply and holds it to its cap. */
  async function play(
    found: CodexPackage,
    request: TurnRequest,
    headers: Record<string, string>,
  ): Promise<TurnResponse> {
    const { capUsd = Number.POSITIVE_INFINITY, signal } = request;
    const replies = watchReplies(options, request.spent);
    const longWait = new AbortController();
    let capped = false;
    const relay = await startRelay(
      {
        upstream: baseUrlOf(options, surroundings),
        paths: ['/responses', '/responses/compact'],
        credential: async () => headers,
        admits() {
          capped ||= replies.usage.costUsd >= capUsd;
          return !capped && !signal.aborted;
        },
        watch(reply) {
          // Codex would sit it out in an agent's slot. A card waits for free when it is parked.
          if (reply.status >= 400 && Number(reply.headers['retry-after']) > LONGEST_WAIT) longWait.abort();
          return replies.watch(reply);
        },
      },
      surroundings.env,
    );
    const turn = { ...request, signal: AbortSignal.any([signal, longWait.signal]) };
    const { said, fault } = await follow(runProgram(found, options, turn, relay), request).finally(relay.close);

    function ending(): TurnEnding {
      if (fault !== null && signal.aborted) return STOPPED;
      if (fault !== null && capped) return { kind: 'capped' };
      if (fault !== null) return apiFailureEnding(replies.failure ?? { text: fault }, keyFix(options));
      const output = outputIn(said, request.schema);
      if (output !== undefined) return { kind: 'output', output };
      return failed(`The model ended its turn without giving an output.\n${clip(said, 2000)}`);
    }
    return { ...ending(), usage: replies.usage };
  }

  function probe(sandbox?: Sandbox): Promise<Diagnosis[]> {
    const { PATH = '' } = surroundings.env;
    const agent = (url: string, HOME: string): Agent =>
      createCodexAgent(
        { ...options, baseUrl: `${url}/v1`, retries: 0 },
        { dir: surroundings.dir, env: { PATH, HOME, [options.apiKeyEnv]: 'scripted-model-needs-no-key' } },
      );
    return rehearse(name, { agent, path: PATH, sandbox }, [OUTPUT, API_ERROR, READER, STOPPING]);
  }

  return {
    async run(request: TurnRequest): Promise<TurnResponse> {
      const free = (ending: TurnEnding): TurnResponse => ({ ...ending, usage: NO_USAGE });
      if (request.signal.aborted) return free(STOPPED);
      if (!codex) return free({ kind: 'failed', message: `${MISSING} ${INSTALL}`, permanent: true });
      if (request.capUsd !== undefined && request.capUsd <= 0) return free({ kind: 'capped' });
      if (!existsSync(request.cwd)) return free(failed(`The worktree ${request.cwd} does not exist.`));
      let headers: Record<string, string>;
      try {
        headers = credentialOf(options, surroundings);
      } catch (error) {
        return free({ kind: 'unauthorized', message: messageOf(error) });
      }
      return play(codex, request, headers);
    },

    async diagnose(): Promise<Diagnosis[]> {
      if (!codex) return [{ level: 'error', subject: 'codex agent', text: MISSING, fix: INSTALL }];
      return [await diagnoseAccount(options, surroundings)];
    },

    program: codex ? { name, probe } : undefined,
  };
}

function failed(message: string): TurnEnding {
  return { kind: 'failed', message };
}
