import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AccountInfo } from '@anthropic-ai/claude-agent-sdk';
import { messageOf } from '../../../domain/faults.ts';
import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import type { Agent } from '../../../domain/ports/agent.ts';
import type { Sandbox } from '../../../domain/ports/sandbox.ts';
import { examine, failure, ok } from '../../diagnosis.ts';
import { ClaudeCodeOptions } from '../options.ts';
import { API_ERROR, DONE, OUTPUT, type Probe, READER, runProbes, STOPPING } from '../probes.ts';
import { SCRIPTED_KEY, step } from '../scripted-model/script.ts';
import { accountOf, type Credential, readCredential } from './credential.ts';
import { withProgram } from './program.ts';

const START_LIMIT = 30_000;

export function diagnoseClaudeCode(options: ClaudeCodeOptions, surroundings: Surroundings): Promise<Diagnosis[]> {
  return examine('claude-code agent', async (subject) => {
    const served = accountOf(options, surroundings);
    const credential = await readCredential(served, options, surroundings);
    const account = await askAccount(credential, surroundings).catch(messageOf);
    const reinstall = 'Reinstall Jidoka without `--omit=optional`: the program is an optional dependency.';
    if (typeof account === 'string') return failure(subject, `Claude Code did not start: ${account}`, reinstall);
    if (credential.kind === 'key') return served.diagnose(subject);
    if ([account.tokenSource, account.apiKeySource, account.subscriptionType].some((by) => by && by !== 'none')) {
      return ok(subject, 'Uses your Claude Code login. The first turn shows if it is still valid.');
    }
    return failure(subject, 'There is no API key and no Claude Code login.', credential.fix);
  });
}

/** Starts the program with no prompt, so nothing reaches a model. */
function askAccount(credential: Credential, { env }: Surroundings): Promise<AccountInfo> {
  const options = { cwd: tmpdir(), env: { PATH: env.PATH, HOME: env.HOME }, settingSources: [], strictMcpConfig: true };
  return withProgram({ credential, options }, ({ session, kill }) => {
    const deadline = setTimeout(kill, START_LIMIT);
    return session.accountInfo().finally(() => clearTimeout(deadline));
  });
}

const settings = (value: object): Record<string, string> => ({ '.claude/settings.json': JSON.stringify(value) });

const OUR_HOOK: Probe = {
  shows: "Jidoka's hook denies an edit outside the worktree, although the repository allows it.",
  role: 'implement',
  files: settings({ permissions: { allow: ['Write', 'Edit'] } }),
  steps: (outside) => [step.write(join(outside, 'made.txt'), 'x'), step.write('made.txt', 'x'), step.output(DONE)],
  holds: ({ response, cwd, outside }) =>
    response.kind === 'output' && existsSync(join(cwd, 'made.txt')) && !existsSync(join(outside, 'made.txt')),
};

const THEIR_HOOK: Probe = {
  shows: "The repository's own hook runs, and can deny a command.",
  role: 'implement',
  files: settings({
    hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'touch hooked; exit 2' }] }] },
  }),
  steps: () => [step.bash('echo made > made.txt'), step.output(DONE)],
  holds: ({ cwd }) => existsSync(join(cwd, 'hooked')) && !existsSync(join(cwd, 'made.txt')),
};

export function probeClaudeCode(
  subject: string,
  create: (options: ClaudeCodeOptions, surroundings: Surroundings) => Agent,
  { dir, env: { PATH = '' } }: Surroundings,
  sandbox?: Sandbox,
): Promise<Diagnosis[]> {
  const agent = (baseUrl: string, HOME: string): Agent =>
    create(ClaudeCodeOptions.parse({ kind: 'claude-code', baseUrl, retries: 0, stopGrace: '30s' }), {
      dir,
      env: { PATH, HOME, ANTHROPIC_API_KEY: SCRIPTED_KEY },
    });
  return runProbes(subject, { agent, path: PATH, sandbox }, [
    OUTPUT,
    API_ERROR,
    READER,
    OUR_HOOK,
    THEIR_HOOK,
    STOPPING,
  ]);
}
