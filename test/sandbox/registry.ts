import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { generateCa, type MitmCA } from '@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js';
import { mintLeafCert } from '@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js';
import { onTestFinished } from 'vitest';
import { folder } from '../agents/turn.ts';

/** The authority of a company, which signs its registry's certificate. */
export const company = { ...generateCa({ cn: 'Test company' }), leafCerts: new Map() } as unknown as MitmCA;

async function listen(server: http.Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

export function tarballOf(name: string): Buffer {
  const dir = folder({ 'package/package.json': JSON.stringify({ name, version: '1.0.0' }) });
  return execFileSync('tar', ['-cz', '-C', dir, 'package']);
}

interface Options {
  /** The name on its certificate. Without one it speaks plain http. */
  tls?: string;
  token?: string;
  /** A folder of git repositories, which it serves too. */
  git?: string;
}

/** An npm registry that has version 1.0.0 of every package, and accepts any upload. */
export async function startRegistry({ tls, token, git }: Options = {}) {
  const heard: string[] = [];
  const tarballs = new Map<string, Buffer>();

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const { method, headers } = request;
    const url = new URL(request.url, `${tls ? 'https' : 'http'}://${headers.host}`);
    const input = await buffer(request);
    heard.push(`${method} ${url.pathname}`);
    if (token && headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end('{}');
    if (url.searchParams.has('to')) return response.writeHead(302, { location: url.searchParams.get('to') }).end();
    if (url.pathname.endsWith('/config.json')) return response.end('{"dl":"http://crates.invalid/{crate}"}');
    if (git && url.pathname.includes('.git/')) {
      const env = {
        ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: git, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'anyone' },
        ...{ REQUEST_METHOD: method, PATH_INFO: url.pathname, QUERY_STRING: url.search.slice(1) },
        ...{ CONTENT_TYPE: headers['content-type'], GIT_PROTOCOL: String(headers['git-protocol'] ?? '') },
      };
      const reply = execFileSync('git', ['http-backend'], { env, input });
      response.setHeader('content-type', /Content-Type: (\S+)/.exec(reply.toString())[1]);
      return response.end(reply.subarray(reply.indexOf('\r\n\r\n') + 4));
    }
    const name = url.pathname.split('/')[1];
    const tarball = tarballs.get(name) ?? tarballOf(name);
    tarballs.set(name, tarball);
    if (url.pathname.endsWith('.tgz')) return response.end(tarball);
    const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
    const version = { name, version: '1.0.0', dist: { tarball: `${url.origin}/${name}/-/${name}.tgz`, integrity } };
    response.setHeader('content-type', 'application/json');
    return response.end(JSON.stringify({ name, 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }));
  }

  const leaf = tls && mintLeafCert(company, tls);
  const port = await listen(
    leaf ? https.createServer({ cert: leaf.certPem, key: leaf.keyPem }, answer) : http.createServer(answer),
  );
  return { heard, port, url: `${tls ? 'https://localhost' : 'http://127.0.0.1'}:${port}/` };
}

/** A company's proxy, behind which every host is one of two registries. It asks for a login. */
export async function startOuterProxy(ports: { http?: number; https?: number }) {
  const heard: string[] = [];
  const admits = ({ headers, url }: IncomingMessage) =>
    headers['proxy-authorization'] === `Basic ${btoa('user:proxy-password')}` && heard.push(url);
  const server = http.createServer((request, response) => {
    if (!admits(request)) return void response.writeHead(407).end();
    const options = { host: '127.0.0.1', port: ports.http, path: request.url, headers: request.headers };
    http.get(options, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
  });
  server.on('connect', (request, socket) => {
    if (!admits(request)) return void socket.end('HTTP/1.1 407 No\r\n\r\n');
    const registry = connect(ports.https, '127.0.0.1').on('error', () => socket.destroy());
    socket.on('error', () => registry.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(registry).pipe(socket);
  });
  return { heard, url: `http://user:proxy-password@127.0.0.1:${await listen(server)}` };
}
