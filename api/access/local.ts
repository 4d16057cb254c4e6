// Who runs a command, or a script, that has the factory's configuration and reaches Temporal by itself.
import { userInfo } from 'node:os';
import { attempt } from '../../adapters/attempts.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { claiming, type Identity } from '../../domain/access/identity.ts';
import { ForbiddenError } from '../../domain/faults.ts';
import { clip } from '../../domain/limits.ts';
import type { Artifacts } from '../../domain/ports/artifacts.ts';
import { ensureToken } from './api-token.ts';
import { Credentials } from './credentials.ts';

interface Factory {
  config: LoadedConfig;
  artifacts: Artifacts;
}

export async function credentialsOf({ config, artifacts }: Factory): Promise<Credentials> {
  return new Credentials(artifacts, await ensureToken(config.stateDir, config.env, config.api.tokenEnv));
}

/** It asks the system, because anyone can set `USER`. A container may run under an id that has no name. */
export function osAccount(env: LoadedConfig['env']): Identity {
  const name = attempt(() => userInfo().username) ?? String(process.getuid?.());
  return claiming<Identity>(
    { name, identifiedBy: 'os', account: `os:${name}` },
    clip(env.JIDOKA_USER?.trim() ?? '', 80),
  );
}

/** The holder of the personal token in `JIDOKA_TOKEN`, with that token's id. Without one, the OS account. */
export async function localCaller(factory: Factory): Promise<{ caller: Identity; token: string | null }> {
  const { env } = factory.config;
  const secret = env.JIDOKA_TOKEN?.trim();
  if (!secret) return { caller: osAccount(env), token: null };
  const token = await (await credentialsOf(factory)).check('token', secret);
  if (token) return { caller: token.holder, token: token.id };
  throw new ForbiddenError(
    'JIDOKA_TOKEN is not a personal token of this factory, or it has expired or been revoked. ' +
      'Unset it, and create another with `jidoka tokens create NAME`.',
  );
}
