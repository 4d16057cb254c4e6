// Passes a program's downloads on to the registries, and nothing else.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { gunzipSync } from 'node:zlib';
import { stripHopByHop } from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js';
import { isResolvedAddressDenied } from '@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js';
import { type OwnPackage, ownPackageAt } from '../../../domain/backtest/own-packages.ts';
import { messageOf } from '../../../domain/faults.ts';
import { attempt } from '../../attempts.ts';
import { requestBody } from '../../http/loopback.ts';
import { isLoopback, type Route } from '../packages/routes.ts';
import { urlsIn } from '../packages/settings.ts';
import { portOf, type Upstream } from './upstream.ts';

/** Some servers take a GET with one of these for the method that it names. */
const NOT_PASSED_ON = /^(x-(http-)?method(-override)?|content-(length|encoding)|expect)$/;
/** What each Cargo index last said of its download host. Cargo does not ask again in every command. */
const downloadHosts = new Map<string, string>();

export const refusals = {
  host: (address: string) =>
    `The sandbox refused a connection to ${address}. To allow it, add it to the project's \`allow.hosts\`.`,
  upload: (method: string, { origin, pathname }: URL, { source }: Route) =>
    `The sandbox refused ${method} ${origin}${pathname.slice(0, 200)}: that host is open for downloads only, since ${source} names it. To allow more, add it to the project's \`allow.hosts\`.`,
  later: (name: string) =>
    `The sandbox refused a download of ${name}: a trial on a past commit gets no published version of the repository itself.`,
  address: ({ host }: URL, { source }: Route) =>
    `The sandbox refused a connection to ${host}: ${source} leads there, but that is this machine or a metadata service. If it is your registry, name it in this machine's package-manager settings.`,
};

export class Downloads {
  /** The addresses that registries have redirected to, by host. Each is open, and the rest of its host is not. */
  private readonly redirects = new Map<string, Map<string, Route>>();

  constructor(
    private readonly routes: Route[],
    private readonly upstream: Upstream,
    private readonly tell: { refused(sentence: string): void; opened(host: string): void },
    private readonly withheld: OwnPackage[] = [],
  ) {}

  reaches(url: URL): boolean {
    return this.registryAt(url) !== undefined || this.redirects.has(hostAndPort(url));
  }

  async serve(url: URL, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refuse = (sentence: string, status = 403): void => {
      this.tell.refused(sentence);
      // npm shows the `error` of a reply, and no other text.
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ error: sentence }));
    };
    const route = this.registryAt(url) ?? this.redirects.get(hostAndPort(url))?.get(resourceOf(url));
    if (!route) return refuse(refusals.host(hostAndPort(url)));
    const own = ownPackageAt(unescape(url.pathname), this.withheld);
    if (own) return refuse(refusals.later(own));
    try {
      const body = await downloadBody(request, url);
      if (body) await this.forward(url, route, request, body, response);
      else refuse(refusals.upload(request.method ?? '', url, route));
    } catch (error) {
      if (response.headersSent || response.destroyed) response.destroy();
      else if (isResolvedAddressDenied(error)) refuse(refusals.address(url, route));
      else refuse(`The sandbox could not reach ${url.origin}: ${messageOf(error)}.`, 502);
    }
  }

  private async forward(
    url: URL,
    route: Route,
    request: IncomingMessage,
    body: Buffer,
    response: ServerResponse,
  ): Promise<void> {
    const isIndex = url.href === route.index;
    const passed = Object.entries(stripHopByHop(request.headers)).filter(
      ([name]) => !NOT_PASSED_ON.test(name) && !(isIndex && /^(if-|accept-encoding)/.test(name)),
    );
    // Inside, every name of the loopback leads to one port. The registry listens at the one that the settings give.
    const target =
      isLoopback(url.hostname) && route.local
        ? new URL(`${url.protocol}//${route.host}${url.pathname}${url.search}`)
        : url;
    const send = async (): Promise<IncomingMessage> => {
      const sent = await this.upstream.request(target, route, request.method, Object.fromEntries(passed));
      response.once('close', () => response.writableFinished || sent.destroy());
      sent.on('error', () => {}).end(body.length > 0 ? body : undefined);
      return once(sent, 'response').then(
        ([reply]) => reply,
        // The registry closed an idle connection just as it was used again.
        (error) => (sent.reusedSocket && !response.destroyed ? send() : Promise.reject(error)),
      );
    };
    const reply = await send();
    const { location } = reply.headers;
    if (location && URL.canParse(location, url.href)) this.follow(new URL(location, url), route);
    if (isIndex && reply.statusCode === 200) noteDownloadHost(url.href, reply);
    response.writeHead(reply.statusCode ?? 502, stripHopByHop(reply.headers));
    await pipeline(reply, response);
  }

  private follow(to: URL, from: Route): void {
    if (!this.reaches(to)) this.tell.opened(to.host);
    const known = this.redirects.get(hostAndPort(to)) ?? new Map<string, Route>();
    this.redirects.set(hostAndPort(to), known.set(resourceOf(to), { ...from, host: to.host, local: false }));
  }

  private registryAt(url: URL): Route | undefined {
    const named = this.routes.find((route) => covers(route.host, url));
    if (named) return named;
    const index = this.routes.find((route) => covers(downloadHosts.get(route.index ?? ''), url));
    return index && { ...index, host: url.host, local: false };
  }
}

export const hostAndPort = (url: URL): string => `${url.hostname}:${portOf(url)}`;
/** Clients differ in which characters they escape. */
const resourceOf = ({ pathname, search }: URL): string => unescape(pathname + search);

/** A host with no port stands for those of http and https. */
function covers(host: string | undefined, url: URL): boolean {
  const [, name = '', port] = /^(.*?)(?::(\d+))?$/.exec(host ?? '') ?? [];
  const same = name === url.hostname || (isLoopback(name) && isLoopback(url.hostname));
  return same && (port ? [Number(port)] : [80, 443]).includes(portOf(url));
}

function noteDownloadHost(index: string, reply: IncomingMessage): void {
  let text = '';
  reply.on('data', (chunk: Buffer) => {
    text = (text + chunk.toString()).slice(0, 4096);
    const [url] = urlsIn(/"dl"\s*:\s*"[^"]*"/.exec(text)?.[0] ?? '');
    if (url) downloadHosts.set(index, url.host);
  });
}

const LARGEST_FETCH = 16 * 1024 * 1024;
/** All that git says when it asks for objects. None of it has room for a file. */
const FETCH_LINE =
  /^((want|have|shallow) [\da-f]{40,64}( [\w=./():+-]{1,80}){0,20}|(command|agent|object-format|session-id)=[!-~]{1,80}|(ref-prefix|want-ref|filter|deepen(-since|-not)?) [!-~]{1,250}|[a-z-]{1,20})\n?$/;

/** The body to send on, which only git's fetch has. Null when the request is no download. */
async function downloadBody(request: IncomingMessage, { pathname, search }: URL): Promise<Buffer | null> {
  const { method, headers } = request;
  if (method === 'GET' || method === 'HEAD') {
    const hasBody = headers['transfer-encoding'] || Number(headers['content-length'] ?? 0) > 0;
    return hasBody || headers.upgrade || search.includes('service=git-receive-pack') ? null : Buffer.alloc(0);
  }
  const isFetch =
    pathname.endsWith('/git-upload-pack') && headers['content-type'] === 'application/x-git-upload-pack-request';
  if (method !== 'POST' || !isFetch) return null;

  const sent = await requestBody(request, LARGEST_FETCH);
  const body =
    sent && headers['content-encoding'] ? attempt(() => gunzipSync(sent, { maxOutputLength: LARGEST_FETCH })) : sent;
  return body && asksForObjects(body.toString('latin1')) ? body : null;
}

/** Each of git's lines begins with its length in four hex digits. The lengths below four only divide the lines. */
function asksForObjects(body: string): boolean {
  for (let at = 0; at < body.length; ) {
    const digits = body.slice(at, at + 4);
    if (!/^[\da-f]{4}$/.test(digits)) return false;
    const length = Math.max(Number.parseInt(digits, 16), 4);
    if (length > 4 && !FETCH_LINE.test(body.slice(at + 4, at + length))) return false;
    at += length;
  }
  return true;
}
