import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { optionalSecret } from '../../http/credential.ts';
import { accountAt } from '../account.ts';
import type { ClaudeCodeOptions } from '../options.ts';

export interface Credential {
  kind: 'key' | 'login';
  /** What the program needs in its environment to use it. */
  env: Record<string, string>;
  /** What to do when it is refused. */
  fix: string;
}

/** Where Claude Code looks for a login. macOS finds it in the keychain by the user's name. */
const LOGIN_VARIABLES = ['HOME', 'USER', 'CLAUDE_CONFIG_DIR', 'CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_AUTH_TOKEN'];

/** Throws when the configuration names a key that is missing: falling back would bill another account. */
export function readCredential(options: ClaudeCodeOptions, surroundings: Surroundings): Credential {
  const account = accountAt('Anthropic', options, surroundings);
  const env: Record<string, string> = { ANTHROPIC_BASE_URL: account.url };
  if (options.apiKeyEnv !== 'ANTHROPIC_API_KEY' || optionalSecret(surroundings, options.apiKeyEnv)) {
    return { kind: 'key', env: { ...env, ANTHROPIC_API_KEY: account.key() }, fix: account.fix };
  }
  for (const variable of LOGIN_VARIABLES) {
    const value = optionalSecret(surroundings, variable);
    if (value) env[variable] = value;
  }
  const fix = 'Set ANTHROPIC_API_KEY, or log in with `claude auth login`, then run `jidoka doctor`.';
  return { kind: 'login', env, fix };
}
