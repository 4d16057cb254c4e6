import type { Options } from '@anthropic-ai/claude-agent-sdk';
import { messageOf } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Agent, TurnRequest, TurnResponse } from '../../../domain/ports/agent.ts';
import { explores, writes } from '../../../domain/turn/roles.ts';
import { directToRelay } from '../../local/sandbox/relay.ts';
import { failed, obstacleTo, STOPPED, unpaid } from '../endings.ts';
import { createMeter, type Meter } from '../meter.ts';
import type { ClaudeCodeOptions } from '../options.ts';
import { toolSchema } from '../structured-output.ts';
import { type CredentialProxy, credentialProxiesFor } from './credential-proxy.ts';
import { diagnoseClaudeCode, probeClaudeCode } from './diagnose.ts';
import { permissionsFor } from './permissions.ts';
import { type Credential, type Program, programVersion, readCredential, withProgram } from './program.ts';
import { endingOf, follow, noCredential, usageOf } from './transcript.ts';

export function createClaudeCodeAgent(options: ClaudeCodeOptions, surroundings: Surroundings): Agent {
  const openCredentialProxy = credentialProxiesFor(surroundings);
  const name = `Claude Code ${programVersion()}`;

  return {
    async run(request: TurnRequest): Promise<TurnResponse> {
      const obstacle = obstacleTo(request);
      if (obstacle) return unpaid(obstacle);
      let credential: Credential;
      try {
        credential = readCredential(options, surroundings);
      } catch (error) {
        return unpaid({ kind: 'unauthorized', message: messageOf(error) });
      }

      const meter = createMeter(options.prices, request.spent);
      try {
        const proxy = await openCredentialProxy(credential, request, meter);
        if (!proxy) return unpaid(noCredential(credential));
        return await runTurn(options, request, meter, proxy).finally(proxy.close);
      } catch (error) {
        const ending = failed(`Claude Code could not run: ${messageOf(error)}`);
        return { ...(request.signal.aborted ? STOPPED : ending), usage: meter.total() };
      }
    },
    diagnose: () => diagnoseClaudeCode(options, surroundings),
    program: { name, probe: (sandbox) => probeClaudeCode(name, createClaudeCodeAgent, surroundings, sandbox) },
  };
}

function runTurn(
  options: ClaudeCodeOptions,
  request: TurnRequest,
  meter: Meter,
  proxy: CredentialProxy,
): Promise<TurnResponse> {
  const { prompt, signal, started, sandbox, role, log } = request;
  const { credential } = proxy;
  const hooked = new Set<string>();
  const confinement = sandbox && { sandbox, writes: writes(role) || explores(role), port: proxy.port, log };

  return withProgram(
    { prompt, credential, started, confinement, options: sdkOptions(options, request, hooked) },
    async (program) => {
      const release = stopOnAbort(program, signal, options.stopGrace);
      const transcript = await follow(program, request).finally(release);
      const usage = usageOf(transcript.result, meter.total());
      request.spent(usage);
      const ending = endingOf(transcript, request, credential, hooked);
      // A turn that had finished a moment before the stop is not paid for twice.
      if (ending.kind === 'output') return { ...ending, usage };
      if (signal.aborted) return { ...STOPPED, usage };
      return { ...(proxy.capped() ? { kind: 'capped' } : ending), usage };
    },
  );
}

function sdkOptions(options: ClaudeCodeOptions, request: TurnRequest, hooked: Set<string>): Options {
  return {
    cwd: request.cwd,
    // Left alone, the program retries for minutes, even with a wrong key.
    env: { ...request.env, ...directToRelay(request.env), CLAUDE_CODE_MAX_RETRIES: String(options.retries) },
    // Unpinned, it steps down to older models at a usage limit.
    model: options.model,
    effort: options.effort,
    systemPrompt: { type: 'preset', preset: 'claude_code' },
    settingSources: ['project'],
    // Otherwise `@/some/path` in a card's text would put that file in the prompt.
    verbatimPrompts: true,
    outputFormat: { type: 'json_schema', schema: toolSchema(request.schema) },
    maxBudgetUsd: request.capUsd,
    // A repository may ask for the program's own sandbox, which cannot start inside ours.
    ...(request.sandbox && { sandbox: { enabled: false }, settingsDelivery: 'initialize' }),
    ...permissionsFor(request, hooked),
  };
}

/** An interrupt is quick and ends the running shell command, which a kill would orphan. Returns its own undoing. */
function stopOnAbort(program: Program, signal: AbortSignal, grace: number): () => void {
  let deadline: NodeJS.Timeout | undefined;
  const stop = (): void => {
    deadline = setTimeout(program.kill, grace);
    program.session.interrupt().catch(program.kill);
  };
  if (signal.aborted) program.kill();
  signal.addEventListener('abort', stop);
  return () => {
    signal.removeEventListener('abort', stop);
    clearTimeout(deadline);
  };
}
