// Connections from the proxy to a registry.
import { lookup } from 'node:dns/promises';
import http, { type ClientRequest, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import type { SecureContext } from 'node:tls';
import {
  proxyAuthHeader,
  resolveParentProxy,
  selectParentProxyUrl,
  shouldBypassParentProxy,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js';
import {
  createResolvedAddressGuard,
  ResolvedAddressDeniedError,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { bare, isElsewhere, type Route } from '../packages/routes.ts';

export const portOf = ({ port, protocol }: URL): number => Number(port) || (protocol === 'https:' ? 443 : 80);

/** Keeps connections open for one program. `trusted` holds the certificates that this machine trusts. */
export class Upstream {
  private readonly agents = new Map<string, http.Agent>();
  private readonly checks = new Map<string, Promise<void>>();

  constructor(private readonly trusted: () => { context: SecureContext; roots: string[] }) {}

  /** Rejects with a `ResolvedAddressDeniedError` where a repository's host turns out to be this machine. */
  async request(
    url: URL,
    route: Route,
    method: string | undefined,
    given: OutgoingHttpHeaders,
  ): Promise<ClientRequest> {
    const secure = url.protocol === 'https:';
    const outer = resolveParentProxy({ http: route.proxy, https: route.proxy, noProxy: route.noProxy });
    const proxy =
      outer && !shouldBypassParentProxy(outer, url.hostname)
        ? selectParentProxyUrl(outer, { isHttps: secure })
        : undefined;
    // The guard below sees neither an address nor what a proxy looks up, and lets `localhost` through.
    if (!route.local) await this.checkAddress(bare(url.hostname));

    const headers = { ...given, host: url.host };
    // It is checked again as the connection is made, so that its address cannot change in between.
    const guarded = route.local || proxy ? {} : { lookup: createResolvedAddressGuard().lookupFor(portOf(url)) };
    const options = { method, headers, ...guarded };
    if (secure) {
      const { context: secureContext, roots: ca } = this.trusted();
      const make = () =>
        proxy ? new HttpsProxyAgent(proxy, { keepAlive: true, ca }) : new https.Agent({ keepAlive: true });
      const agent = this.agent(`${url.origin} ${proxy}`, make);
      const tls = { secureContext, rejectUnauthorized: !route.unverified };
      return https.request(url, { ...options, ...tls, agent });
    }
    if (!proxy) {
      return http.request(url, {
        ...options,
        agent: this.agent(url.origin, () => new http.Agent({ keepAlive: true })),
      });
    }
    // Many proxies tunnel to port 443 alone.
    const login = proxyAuthHeader(proxy);
    if (login) Object.assign(headers, { 'proxy-authorization': login });
    const forwarded = { method, headers, path: url.href, agent: false };
    return proxy.protocol === 'https:'
      ? https.request(proxy.origin, { ...forwarded, ca: this.trusted().roots })
      : http.request(proxy.origin, forwarded);
  }

  close(): void {
    for (const agent of this.agents.values()) agent.destroy();
  }

  private agent(key: string, make: () => http.Agent): http.Agent {
    const agent = this.agents.get(key) ?? make();
    this.agents.set(key, agent);
    return agent;
  }

  /** Behind a company's proxy a public name often has no address here, which is no reason to refuse it. */
  private checkAddress(hostname: string): Promise<void> {
    const check =
      this.checks.get(hostname) ??
      lookup(hostname, { all: true })
        .catch(() => [])
        .then((found) => {
          const closed = found.map(({ address }) => address).filter((address) => !isElsewhere(address));
          if (closed.length > 0) throw new ResolvedAddressDeniedError(hostname, 'not a public address', closed);
        });
    this.checks.set(hostname, check);
    return check;
  }
}
