// Which factory a command is for, and who runs it. It needs no Temporal.
import { recordedAddress } from '../api/access/api-token.ts';
import { credentialsOf, localCaller } from '../api/access/local.ts';
import { whoami } from '../api/access/rights.ts';
import { Tokens } from '../api/access/tokens.ts';
import type { Account, CardClient } from '../api/remote.ts';
import { PermanentError } from '../domain/faults.ts';
import { wire } from '../workers/projects.ts';
import { runningConfig } from '../workers/running-config.ts';
import { complain, type GlobalOptions } from './output.ts';

/** Read at once, so that a `.env` beside a configuration cannot send half of a command elsewhere. */
const ADDRESS = process.env.JIDOKA_URL?.trim();

export const isRemote = ({ config }: GlobalOptions): boolean => Boolean(ADDRESS) && config === undefined;

export async function remote(): Promise<CardClient & Account> {
  return (await import('../api/remote.ts')).remoteFactory(ADDRESS ?? '', process.env);
}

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
  const url = await recordedAddress(stateDir);
  const health = url ? await fetch(`${url}/healthz`, { signal: AbortSignal.timeout(5000) }).catch(() => null) : null;
  if (url && health?.ok) return url;
  throw new PermanentError('The board is not running. To start it, run `jidoka up` or `jidoka serve`.');
}
