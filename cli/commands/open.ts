import { ensureToken, recordedAddress, signInLink } from '../../api/http/credentials.ts';
import { PermanentError } from '../../domain/faults.ts';
import { runningConfig } from '../../workers/running-config.ts';
import { complain, type GlobalOptions, show } from '../output.ts';
import { whoever } from '../session.ts';

export async function open(key: string | undefined, options: GlobalOptions & { print?: boolean }): Promise<void> {
  const { api, stateDir, env } = await runningConfig(complain, options.config);
  const base = api.publicUrl ?? (await runningServer(stateDir));
  const { project } = options;
  const query = new URLSearchParams({ ...(project && { project }), ...(key && { view: 'card', key }) });
  const token = await ensureToken(stateDir, env, api.tokenEnv);
  const url = signInLink(base, token, whoever().name, query.size > 0 ? `/?${query}` : '/');
  show(options, { url }, () => url);

  if (options.print || options.json || !process.stdout.isTTY) return;
  const { default: browse } = await import('open');
  // Where there is no browser, the link above is all that is needed.
  await browse(url).catch(() => {});
}

async function runningServer(stateDir: string): Promise<string> {
  const url = await recordedAddress(stateDir);
  const health = url ? await fetch(`${url}/healthz`, { signal: AbortSignal.timeout(5000) }).catch(() => null) : null;
  if (url && health?.ok) return url;
  throw new PermanentError('The board is not running. To start it, run `jidoka up` or `jidoka serve`.');
}
