import { statSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RequestError } from '@agentclientprotocol/sdk';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import type { Agent, AgentProgram, TurnEnding, TurnRequest, TurnResponse } from '../../../domain/ports/agent.ts';
import { failure, ok } from '../../diagnosis.ts';
import { accountAt } from '../account.ts';
import { type CommandLine, commandLine } from '../command-line.ts';
import { apiFailureEnding, failed, obstacleTo, STOPPED, unpaid } from '../endings.ts';
import { type AcpOptions, apiOf, MODEL_APIS } from '../options.ts';
import { API_ERROR, OUTPUT, READER, runProbes, STOPPING } from '../probes.ts';
import { SCRIPTED_KEY } from '../scripted-model/script.ts';
import { ownModel, relayedModel } from './model.ts';
import { presetFor } from './presets.ts';
import { NotMoved, withProgram } from './program.ts';
import { faultOf, greet, runSession } from './session.ts';

const AUTH_REQUIRED = -32000;
const START_LIMIT = 60_000;
const OWN_CREDENTIAL =
  'Give the agent a `model`, so that Jidoka supplies the key, or give the program its own in `env`.';

export function createAcpAgent(options: AcpOptions, surroundings: Surroundings): Agent {
  const command = commandLine(options.command, surroundings);
  const served = servedBy(options, surroundings);

  async function run(request: TurnRequest): Promise<TurnResponse> {
    const obstacle = obstacleTo(request) ?? (await command.obstacle(request));
    if (obstacle) return unpaid(obstacle);
    const missing = await served?.account.missing();
    if (missing) return unpaid({ kind: 'unauthorized', message: missing });

    const model = served ? await relayedModel(served, options, request, surroundings) : ownModel(request);
    const { relay } = model;
    const endpoint = served && relay && { api: served.api, model: served.id, url: relay.url, key: relay.pass };
    const turn = { ...request, signal: AbortSignal.any([request.signal, model.halted]) };
    const ending = await withProgram({ command, options, request: turn, endpoint }, (stream) =>
      runSession(stream, turn, model),
    )
      .catch((error) => endingAfter(error, served?.account.fix ?? OWN_CREDENTIAL))
      .finally(relay?.close);
    const usage = model.usage();
    // A turn that had finished a moment before the stop is not paid for twice.
    if (ending.kind === 'output') return { ...ending, usage };
    return { ...(request.signal.aborted ? STOPPED : (model.ending() ?? ending)), usage };
  }

  async function diagnose(): Promise<Diagnosis[]> {
    const subject = 'acp agent';
    const program = command.problem(subject) ?? (await diagnoseProgram(subject, command, options, surroundings));
    if (program.level !== 'ok') return [program];
    if (!served) {
      const own = 'It is on its own credential, so its cap holds only if it reports what it spends.';
      return [ok(subject, `${program.text} ${own}`)];
    }
    const account = await served.account.diagnose(subject);
    return account.level === 'ok' ? [ok(subject, `${program.text} ${account.text}`)] : [account];
  }

  return { resumes: true, run, diagnose, program: served && programOf(command, options, surroundings) };
}

function servedBy(options: AcpOptions, surroundings: Surroundings) {
  const api = apiOf(options);
  if (!api || !options.model) return undefined;
  const { vendor, apiKeyEnv } = MODEL_APIS[api];
  const account = accountAt(
    vendor,
    { ...options, model: options.model, apiKeyEnv: options.apiKeyEnv ?? apiKeyEnv },
    surroundings,
  );
  return { account, api, id: options.model };
}

function endingAfter(error: unknown, fix: string): TurnEnding {
  if (error instanceof PermanentError) return { kind: 'failed', message: error.message, permanent: true };
  if (error instanceof NotMoved) return { kind: 'conversation_lost', message: error.message };
  const code = error instanceof RequestError ? error.code : 0;
  if (code === AUTH_REQUIRED)
    return { kind: 'unauthorized', message: `The agent's program has no credential. ${fix}\n${faultOf(error)}` };
  // Gemini CLI gives its API's status for a code.
  if (code >= 400 && code < 600) return apiFailureEnding({ status: code, text: faultOf(error) }, fix);
  return failed("The agent's program failed.", faultOf(error));
}

/** Starts it in an empty folder with no credential, and only asks what it is. */
async function diagnoseProgram(
  subject: string,
  command: CommandLine,
  options: AcpOptions,
  { env }: Surroundings,
): Promise<Diagnosis> {
  const cwd = await mkdtemp(join(tmpdir(), 'jidoka-acp-'));
  const signal = AbortSignal.timeout(START_LIMIT);
  const request = {
    cwd,
    role: 'review' as const,
    attachments: [],
    env: { PATH: env.PATH ?? '', HOME: cwd },
    signal,
    started() {},
    log() {},
  };
  try {
    const { agentInfo, agentCapabilities: can } = await withProgram({ command, options, request }, greet);
    const name = agentInfo ? `${agentInfo.title ?? agentInfo.name} ${agentInfo.version}` : command.find();
    const lacks = [
      !can?.loadSession && 'cannot continue a conversation',
      !can?.promptCapabilities?.image && 'takes no images',
    ];
    return ok(subject, [`Runs ${name}.`, ...lacks.flatMap((lack) => (lack ? `It ${lack}.` : []))].join(' '));
  } catch (error) {
    const cause = signal.aborted ? 'It gave no answer in a minute.' : messageOf(error);
    const fix =
      "Check that the agent's `command` starts the program in that mode, as `opencode acp` and `gemini --acp` do.";
    return failure(subject, `${command.words[0]} does not speak the Agent Client Protocol. ${cause}`, fix);
  } finally {
    await rm(cwd, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** The scripted model knows the tools of the programs that have a preset, and of no others. */
function programOf(
  command: CommandLine,
  options: AcpOptions,
  { dir, env: { PATH = '' } }: Surroundings,
): AgentProgram | undefined {
  const [preset, file] = [presetFor(command.words), command.find()];
  if (!preset || !file) return undefined;
  // Only starting it would tell its version.
  const name = `${preset.name} as installed on ${statSync(file).mtime.toISOString().slice(0, 10)}`;
  const scripted = {
    model: preset.probeModel,
    api: undefined,
    apiKeyEnv: 'PROBE_KEY',
    headers: undefined,
    provider: undefined,
  };
  const agent = (baseUrl: string, HOME: string): Agent =>
    createAcpAgent(
      { ...options, ...scripted, baseUrl, retries: 0 },
      { dir, env: { PATH, HOME, PROBE_KEY: SCRIPTED_KEY } },
    );
  return {
    name,
    probe: (sandbox) => runProbes(name, { agent, path: PATH, sandbox }, [OUTPUT, API_ERROR, READER, STOPPING]),
  };
}
