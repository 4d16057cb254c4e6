import { tmpdir } from 'node:os';
import type { AccountInfo } from '@anthropic-ai/claude-agent-sdk';
import { messageOf } from '../../../domain/faults.ts';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { diagnoseKey } from '../anthropic/account.ts';
import { type Credential, readCredential } from './credential.ts';
import type { ClaudeCodeOptions } from './options.ts';
import { withProgram } from './program.ts';

const subject = 'claude-code agent';
const START_LIMIT = 30_000;

export async function diagnoseClaudeCode(options: ClaudeCodeOptions, surroundings: Surroundings): Promise<Diagnosis[]> {
  let credential: Credential;
  try {
    credential = readCredential(options, surroundings);
  } catch (error) {
    return [{ level: 'error', subject, text: messageOf(error) }];
  }
  try {
    const account = await askAccount(credential, surroundings);
    if (credential.kind === 'key') return [await diagnoseKey(subject, options, surroundings)];
    if ([account.tokenSource, account.apiKeySource, account.subscriptionType].some((by) => by && by !== 'none')) {
      return [
        { level: 'ok', subject, text: 'Uses your Claude Code login. The first turn shows if it is still valid.' },
      ];
    }
    return [{ level: 'error', subject, text: 'There is no API key and no Claude Code login.', fix: credential.fix }];
  } catch (error) {
    const fix = 'Install Jidoka again with its optional dependencies, which hold the program.';
    return [{ level: 'error', subject, text: `Claude Code did not start: ${messageOf(error)}`, fix }];
  }
}

/** Starts the program with no prompt, so nothing reaches a model. */
function askAccount(credential: Credential, { env }: Surroundings): Promise<AccountInfo> {
  const options = { cwd: tmpdir(), env: { PATH: env.PATH, HOME: env.HOME }, settingSources: [], strictMcpConfig: true };
  return withProgram({ credential, options }, ({ session, kill }) => {
    const deadline = setTimeout(kill, START_LIMIT);
    return session.accountInfo().finally(() => clearTimeout(deadline));
  });
}
