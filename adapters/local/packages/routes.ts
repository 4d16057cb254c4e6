// The registries that a sandbox may download from, and the way to each.
import { isIP } from 'node:net';
import { isLoopbackAddress, isLoopbackName } from '@anthropic-ai/sandbox-runtime/dist/sandbox/address.js';
import { createResolvedAddressGuard } from '@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js';
import type { Registry } from '../../../domain/ports/host.ts';
import type { MachineSettings } from './machine.ts';
import type { Named } from './repository.ts';

export interface Route extends Registry {
  /** This machine's settings name it, so it may be on this machine. */
  local: boolean;
  /** The proxy that its package manager is told to use, in place of the environment's. */
  proxy?: string;
  noProxy?: string;
  /** Its package manager is told not to check its certificate. */
  unverified: boolean;
  /** The address of a Cargo index, which names the host of its downloads itself. */
  index?: string;
}

export const bare = (hostname: string): string => hostname.replace(/^\[|\]$/g, '');
export const isLoopback = (hostname: string): boolean => isLoopbackName(hostname) || isLoopbackAddress(bare(hostname));

/** Whether an address is neither this machine's nor a cloud's metadata service. */
export const isElsewhere = (address: string): boolean =>
  createResolvedAddressGuard().permits('registry.invalid', address, 443);

export function routesTo(repository: Named[], machine: MachineSettings[]): Route[] {
  const routes = new Map<string, Route>();
  const add = ({ url, source, family }: Named, local: boolean): void => {
    if (routes.has(url.host) || !/^([\w.-]+|\[[\da-f:]+\])$/.test(url.hostname)) return;
    const address = bare(url.hostname);
    if (!local && (isLoopback(address) || (isIP(address) && !isElsewhere(address)))) return;
    const own = machine.filter((settings) => settings.family === family);
    routes.set(url.host, {
      host: url.host,
      source,
      local,
      proxy: own.findLast(({ proxy }) => proxy && !/^(null|false)$/.test(proxy))?.proxy,
      noProxy: own.findLast(({ noProxy }) => noProxy)?.noProxy,
      unverified: own.some(({ unverified }) => ['*', url.host, url.hostname].some((host) => unverified.includes(host))),
      index: family === 'cargo' ? url.href.replace(/\/?$/, '/config.json') : undefined,
    });
  };
  for (const { registries, source, family } of machine)
    for (const url of registries) add({ url, source, family }, true);
  for (const named of repository) add(named, false);
  return [...routes.values()];
}

/** A sandbox cannot listen on a port below 1024, to lead it to the host's. */
export function loopbackPorts(routes: Route[]): number[] {
  const urls = routes.map(({ host }) => new URL(`http://${host}`));
  return urls
    .filter(({ hostname, port }) => isLoopback(hostname) && Number(port) >= 1024)
    .map(({ port }) => Number(port));
}
