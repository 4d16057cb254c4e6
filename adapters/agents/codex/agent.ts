import { messageOf } from '../../../domain/faults.ts';
import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import type { Agent, TurnEnding, TurnRequest, TurnResponse } from '../../../domain/ports/agent.ts';
import type { Sandbox } from '../../../domain/ports/sandbox.ts';
import { failure } from '../../diagnosis.ts';
import { startRelay } from '../../local/sandbox/relay.ts';
import { accountAt } from '../account.ts';
import { transcriptHas, watchDeliveries } from '../conversation.ts';
import { apiFailureEnding, failed, LONGEST_WAIT, NO_OUTPUT, obstacleTo, STOPPED, unpaid } from '../endings.ts';
import type { CodexOptions } from '../options.ts';
import { createBackoff } from '../overload.ts';
import { API_ERROR, OUTPUT, READER, runProbes, STOPPING } from '../probes.ts';
import { SCRIPTED_KEY } from '../scripted-model/script.ts';
import { outputIn } from '../structured-output.ts';
import { type CodexPackage, findCodex, INSTALL, withProgram } from './program.ts';
import { runThread } from './thread.ts';
import { watchReplies } from './transcript.ts';

const MISSING = 'The Codex SDK, or its program for this machine, is not installed.';

export function createCodexAgent(options: CodexOptions, surroundings: Surroundings): Agent {
  const codex = findCodex(surroundings.dir);
  const account = accountAt('OpenAI', options, surroundings);
  const name = `Codex ${codex?.version}`;

  /** Codex always goes through a relay, which is what meters a turn reply by reply and holds it to its cap. */
  async function runTurn(found: CodexPackage, request: TurnRequest): Promise<TurnResponse> {
    const { capUsd = Number.POSITIVE_INFINITY, signal } = request;
    const replies = watchReplies(options, request.spent);
    const longWait = new AbortController();
    const backoff = createBackoff(options.overloadWait, request);
    const deliveries = watchDeliveries(request.steering);
    let capped = false;
    const relay = await startRelay(
      {
        ...account.route,
        paths: ['/responses', '/responses/compact'],
        admits() {
          capped ||= replies.usage.costUsd >= capUsd;
          return !capped && !signal.aborted;
        },
        again: backoff.again,
        watch(reply) {
          // Codex would sit it out in an agent's slot. A card waits for free when it is parked.
          if (reply.status >= 400 && Number(reply.headers['retry-after']) > LONGEST_WAIT) longWait.abort();
          if (reply.status < 400) deliveries.accepted(reply.asked);
          const watch = replies.watch(reply);
          return (event) => {
            if (Object(event).type === 'response.completed') backoff.served();
            watch(event);
          };
        },
      },
      surroundings.env,
    );
    const turn = { ...request, signal: AbortSignal.any([signal, longWait.signal]) };
    const rideOut = async (): Promise<boolean> => replies.failure !== null && backoff.wait(replies.failure);
    const ended = await withProgram(found, options, turn, relay, (server) =>
      runThread(server, turn, deliveries, rideOut),
    )
      .catch((error) => ({ said: '', fault: messageOf(error) }))
      .finally(relay.close);

    function ending(): TurnEnding {
      if ('lost' in ended) return { kind: 'conversation_lost', message: ended.lost };
      const { said, fault } = ended;
      if (fault !== null && signal.aborted) return STOPPED;
      if (fault !== null && capped) return { kind: 'capped' };
      if (fault !== null) {
        const continued = Boolean(request.conversation?.id);
        return backoff.explain(apiFailureEnding(replies.failure ?? { text: fault }, account.fix, continued));
      }
      const output = outputIn(said, request.schema);
      if (output !== undefined) return { kind: 'output', output };
      return failed(NO_OUTPUT, said);
    }
    return { ...ending(), usage: replies.usage };
  }

  function probe(sandbox?: Sandbox): Promise<Diagnosis[]> {
    const { PATH = '' } = surroundings.env;
    const agent = (url: string, HOME: string): Agent =>
      createCodexAgent(
        { ...options, baseUrl: `${url}/v1`, headers: undefined, retries: 0 },
        { dir: surroundings.dir, env: { PATH, HOME, [options.apiKeyEnv]: SCRIPTED_KEY } },
      );
    return runProbes(name, { agent, path: PATH, sandbox }, [OUTPUT, API_ERROR, READER, STOPPING]);
  }

  return {
    steers: true,
    resumes: true,
    recalls: (dir, feedback) => transcriptHas(dir, feedback, (line) => line.includes('"type":"response_item"')),

    async run(request: TurnRequest): Promise<TurnResponse> {
      if (!codex) return unpaid({ kind: 'failed', message: `${MISSING} ${INSTALL}`, permanent: true });
      const obstacle = obstacleTo(request);
      if (obstacle) return unpaid(obstacle);
      const missing = await account.missing();
      return missing ? unpaid({ kind: 'unauthorized', message: missing }) : runTurn(codex, request);
    },

    async diagnose(): Promise<Diagnosis[]> {
      if (!codex) return [failure('codex agent', MISSING, INSTALL)];
      return [await account.diagnose('codex agent')];
    },

    program: codex ? { name, probe } : undefined,
  };
}
