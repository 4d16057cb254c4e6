// One program's way out. Hosts that the project allows go through the runtime's proxy untouched. For a registry we end
// TLS here, to see each request: the runtime's own filter lets plain tunnels and SOCKS by, and ignores an outer proxy.
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import net, { type AddressInfo, type Server, type Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { matchesDomainPatternWithPort } from '@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js';
import { createHttpProxyServer } from '@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js';
import {
  canonicalizeHost,
  isValidHost,
  resolveParentProxy,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js';
import { createResolvedAddressGuard } from '@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js';
import { createSocksProxyServer } from '@anthropic-ai/sandbox-runtime/dist/sandbox/socks-proxy.js';
import type { OwnPackage } from '../../../domain/backtest/own-packages.ts';
import type { ServiceRoute } from '../../../domain/ports/sandbox.ts';
import { attempt } from '../../attempts.ts';
import { isLoopback, type Route } from '../packages/routes.ts';
import { DIRECT } from './direct.ts';
import { Downloads, hostAndPort, refusals } from './downloads.ts';
import { connectTo, splice } from './services.ts';
import type { Trust } from './trust.ts';
import { portOf, Upstream } from './upstream.ts';

export interface Reach {
  /** Wholly open, as `allow.hosts` has them. */
  hosts: string[];
  registries: Route[];
  /** What no registry may give. */
  withheld?: OwnPackage[];
  services?: ServiceRoute[];
}

export interface RunningProxy {
  /** Of each server, where it was given no socket. */
  ports: { http: number; socks: number };
  /** Gives a sentence for each thing that was refused. */
  close(): string[];
}

const MOST_REFUSALS = 10;
const TLS_HANDSHAKE = 0x16;
const ESTABLISHED = 'HTTP/1.1 200 Connection Established\r\n\r\n';

function leadTo(route: ServiceRoute, client: Socket, head: Buffer): void {
  const service = attempt(() => connectTo(route.socket));
  if (!service) return void client.destroy();
  client.write(ESTABLISHED);
  if (head.length > 0) client.unshift(head);
  splice(client, service);
}

export async function startProxy(
  reach: Reach & { opened(host: string): void },
  trust: Trust,
  sockets?: { http: string; socks: string },
): Promise<RunningProxy> {
  const refused = new Set<string>();
  const note = (sentence: string): void => void (refused.size < MOST_REFUSALS && refused.add(sentence));
  const upstream = new Upstream(() => trust.machine());
  const downloads = new Downloads(reach.registries, upstream, { refused: note, opened: reach.opened }, reach.withheld);
  const isOpen = (port: number, host: string): boolean =>
    isValidHost(host) &&
    reach.hosts.some((pattern) => matchesDomainPatternWithPort(canonicalizeHost(host) ?? host, port, pattern));
  const rules = {
    filter(port: number, host: string): boolean {
      if (!isOpen(port, host)) note(refusals.host(`${host.slice(0, 255).replace(/[^\w.:-]/g, '?')}:${port}`));
      return isOpen(port, host);
    },
    parentProxy: resolveParentProxy(),
    lookupFor: createResolvedAddressGuard({ allowedDomains: reach.hosts }).lookupFor,
  };
  const open = createHttpProxyServer(rules);
  const registryAt = (address = ''): URL | null => {
    const url = /^https?:/.test(address) && URL.canParse(address) ? new URL(address) : null;
    return url && !isOpen(portOf(url), url.hostname) && downloads.reaches(url) ? url : null;
  };

  // Whatever a request in a tunnel says of its host, it goes where the tunnel was opened to. One that came with no word
  // of a proxy has only its own to go by, which is checked like any other.
  const origins = new WeakMap<Socket, (request: IncomingMessage) => string>();
  const tunnelled = http.createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const address = `${origins.get(request.socket)?.(request)}${request.url}`;
    if (request.url?.startsWith('/') && URL.canParse(address))
      void downloads.serve(new URL(address), request, response);
    else response.writeHead(400).end();
  });

  function tunnel(to: URL, socket: Socket, head: Buffer): void {
    const direct = to.hostname === DIRECT.address;
    // A certificate takes long to make, so there is none for a name that leads nowhere.
    const nameFor = (name: string): string =>
      (direct ? registryAt(`https://${name}`) : isLoopback(to.hostname) && name === 'localhost') ? name : to.hostname;
    socket.write(ESTABLISHED);
    if (head.length > 0) socket.unshift(head);
    socket.once('readable', () => {
      const first: Buffer | null = socket.read();
      if (!first) return void socket.destroy();
      socket.unshift(first);
      const secure = first[0] === TLS_HANDSHAKE;
      const inner = secure
        ? new TLSSocket(socket, {
            isServer: true,
            ALPNProtocols: ['http/1.1'],
            secureContext: trust.posingAs(to.hostname),
            SNICallback: (name, use) => use(null, trust.posingAs(nameFor(name))),
          })
        : socket;
      origins.set(inner, ({ headers }) => `${secure ? 'https' : 'http'}://${direct ? headers.host : hostAndPort(to)}`);
      tunnelled.emit('connection', inner);
    });
  }

  const front = http.createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (request, response) => {
    // Plain http for port 443 is how Go on macOS asks for https.
    const url = registryAt(request.url?.replace(/^http(:\/\/[^/]+:443\/)/, 'https$1'));
    if (url) void downloads.serve(url, request, response);
    else open.emit('request', request, response);
  });
  front.on('connect', (request: IncomingMessage, socket: Socket, head: Buffer) => {
    const address = `https://${request.url}`;
    const direct = DIRECT.ports.some((port) => request.url === `${DIRECT.address}:${port}`);
    const service = reach.services?.find(({ port }) => request.url === `127.0.0.1:${port}`);
    if (service) leadTo(service, socket, head);
    else if (direct || registryAt(address)) tunnel(new URL(address), socket, head);
    else open.emit('connect', request, socket, head);
  });
  const socks = createSocksProxyServer(rules);
  const servers = { http: front, socks: net.createServer((socket) => socks.handleConnection(socket)) };

  const connections = new Set<Socket>();
  async function listen(server: Server, path?: string): Promise<number> {
    server.on('connection', (socket) => {
      connections.add(socket.on('error', () => {}).once('close', () => connections.delete(socket)));
    });
    await once(server.listen(path ? { path } : { port: 0, host: '127.0.0.1' }), 'listening');
    return (server.address() as AddressInfo).port;
  }

  return {
    ports: { http: await listen(servers.http, sockets?.http), socks: await listen(servers.socks, sockets?.socks) },
    close() {
      for (const server of Object.values(servers)) server.close();
      for (const socket of connections) socket.destroy();
      upstream.close();
      return [...refused];
    },
  };
}
