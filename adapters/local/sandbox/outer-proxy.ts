import type { Agent } from 'node:http';
import { HttpsProxyAgent } from 'https-proxy-agent';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';

/** The way through the proxy that the host's own environment names for an address, where it names one. */
export function proxyFor({ protocol, hostname, host }: URL, env: Surroundings['env']): Agent | undefined {
  const setting = (name: string): string => env[name] || env[name.toUpperCase()] || '';
  const proxy = setting(protocol === 'https:' ? 'https_proxy' : 'http_proxy');
  const exempt = ['localhost', '127.0.0.1', '[::1]', ...setting('no_proxy').split(/[\s,]+/)]
    .map((entry) => entry.replace(/^\*?\./, '').toLowerCase())
    .some((entry) => entry === '*' || [hostname, host].some((name) => `.${name}`.endsWith(`.${entry}`)));
  return proxy && !exempt ? new HttpsProxyAgent(proxy.includes('://') ? proxy : `http://${proxy}`) : undefined;
}
