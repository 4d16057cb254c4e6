// How requests leave this machine: through the proxy that the environment names, trusting the certificates that it adds.
import { readFileSync } from 'node:fs';
import tls from 'node:tls';
import { Agent, Pool, ProxyAgent, fetch as undiciFetch } from 'undici';
import type { Surroundings } from '../../domain/ports/adapter.ts';
import { attempt } from '../attempts.ts';

type Env = Surroundings['env'];

/** The proxy for an address. The loopback never has one, since a proxy would take it for its own. */
export function proxyFor({ protocol, hostname, host }: URL, env: Env): string | undefined {
  const setting = (name: string): string => env[name] || env[name.toUpperCase()] || '';
  const proxy = setting(protocol === 'https:' ? 'https_proxy' : 'http_proxy');
  const exempt = ['localhost', '127.0.0.1', '[::1]', ...setting('no_proxy').split(/[\s,]+/)]
    .map((entry) => entry.replace(/^\*?\./, '').toLowerCase())
    .some((entry) => entry === '*' || [hostname, host].some((name) => `.${name}`.endsWith(`.${entry}`)));
  if (!proxy || exempt) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** Node reads these variables only as it starts, which is before `.env` is loaded. Undefined leaves Node's default. */
export function trustedCertificates({ NODE_EXTRA_CA_CERTS, SSL_CERT_FILE }: Env): string[] | undefined {
  const added = [NODE_EXTRA_CA_CERTS, SSL_CERT_FILE].flatMap(
    (file) => (file && attempt(() => readFileSync(file, 'utf8'))) || [],
  );
  // From Node 22 on, the default can include the system's certificates.
  const usual = (tls as { getCACertificates?(): string[] }).getCACertificates?.() ?? tls.rootCertificates;
  return added.length > 0 ? [...usual, ...added] : undefined;
}

const fetchers = new WeakMap<Env, typeof fetch>();

/** Node 20's own `fetch` ignores proxy variables. The route is chosen for each server, so also after a redirect. */
export function fetchIn(env: Env): typeof fetch {
  const known = fetchers.get(env);
  if (known) return known;
  let secureContext: tls.SecureContext | undefined;
  const dispatcher = new Agent({
    factory(origin) {
      const url = new URL(origin);
      const uri = proxyFor(url, env);
      if (uri || url.protocol === 'https:') secureContext ??= tls.createSecureContext({ ca: trustedCertificates(env) });
      const trust = { secureContext };
      // Many proxies tunnel to port 443 alone, so plain http is not tunnelled.
      if (uri) return new ProxyAgent({ uri, proxyTunnel: false, requestTls: trust, proxyTls: trust });
      return new Pool(origin, { connect: trust });
    },
  });
  const fetcher = ((url: string, init?: object) => undiciFetch(url, { ...init, dispatcher })) as typeof fetch;
  fetchers.set(env, fetcher);
  return fetcher;
}
