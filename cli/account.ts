// Who runs a command. It needs no Temporal.
import { recordedServer } from '../api/access/api-token.ts';
import { credentialsOf, localCaller } from '../api/access/local.ts';
import { whoami } from '../api/access/rights.ts';
import { Tokens } from '../api/access/tokens.ts';
import type { Account } from '../api/api-client.ts';
import { PermanentError } from '../domain/faults.ts';
import { wire } from '../workers/projects.ts';
import { runningConfig } from '../workers/running-config.ts';
import { isRemote, remote } from './api-clients.ts';
import { complain, type GlobalOptions } from './output.ts';

export async function accountFor(options: GlobalOptions): Promise<Account> {
  if (isRemote(options)) return remote();
  const wiring = await wire(await runningConfig(complain, options.config));
  const { config, projects } = wiring;
  const credentials = await credentialsOf(wiring);
  const { caller, token } = await localCaller(wiring);
  return {
    whoami: async () => whoami(projects, caller),
    tokens: new Tokens(credentials, projects, caller),
    signInLink: async (view) =>
      credentials.signInLink((config.api.publicUrl ?? (await runningServer(config.stateDir))) + view, caller, token),
  };
}

async function runningServer(stateDir: string): Promise<string> {
  const url = (await recordedServer(stateDir))?.url;
  const health = url ? await fetch(`${url}/healthz`, { signal: AbortSignal.timeout(5000) }).catch(() => null) : null;
  if (url && health?.ok) return url;
  throw new PermanentError('The board is not running. To start it, run `jidoka up` or `jidoka serve`.');
}
