import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import http, { type RequestListener } from 'node:http';
import https from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createMitmCA, generateCa } from '@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js';
import { secureContextFor } from '@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js';
import { expect, it, onTestFinished } from 'vitest';
import { allPages } from '../../adapters/http/answer.ts';
import { Http, type Service } from '../../adapters/http/client.ts';
import { renewable } from '../../adapters/http/credential.ts';
import { PermanentError } from '../../domain/faults.ts';

async function listening(server: http.Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

const serving = async (answer: RequestListener) => `http://127.0.0.1:${await listening(http.createServer(answer))}`;

const clientOf = (root: string, more: Partial<Service> = {}, env = {}) =>
  new Http({ name: 'Acme', root, setting: '`url`', credential: { fix: 'Set ACME_TOKEN.' }, ...more }, env);

it.each<[string, RequestListener]>([
  ['never answers', () => {}],
  ['stalls in the body', (_, response) => response.write('[')],
  [
    'keeps trickling',
    (_, response) => {
      const drip = setInterval(() => response.write(' '), 20);
      response.on('close', () => clearInterval(drip));
    },
  ],
])('gives up on a server that %s, with a fault that may pass', async (_, answer) => {
  const client = clientOf(await serving(answer), { timeout: 300 });
  const fault = await client.fetch('/list').catch((error) => error);
  expect(fault.message).toContain('timed out after 0.3 s');
  expect(fault).not.toBeInstanceOf(PermanentError);
});

it('sends a failed write once, unless the service says that its requests are safe to repeat', async () => {
  let count = 0;
  const root = await serving((_, response) => response.writeHead(++count < 3 ? 502 : 200).end());
  await expect(clientOf(root).send('/comments', { method: 'POST' })).rejects.toThrow('HTTP 502');
  expect(count).toBe(1);
  await clientOf(root, { retryPauses: [1] }).send('/object', { method: 'PUT' });
  expect(count).toBe(3);
});

it('follows a redirected read, and takes no redirected write for a success', async () => {
  const root = await serving(({ url }, response) =>
    url === '/old' ? response.writeHead(301, { location: '/new' }).end() : response.end('here'),
  );
  const client = clientOf(root, { restful: true });
  expect(await client.tail('/old', 3)).toBe('ere');
  await expect(client.send('/old', { method: 'POST' })).rejects.toThrow('Acme redirects POST /old');
});

it('gets one new token for requests that are refused together, and does not ask for ever', async () => {
  let [minted, accepted] = [0, 'Bearer 2'];
  const root = await serving(({ headers }, response) =>
    response.writeHead(headers.authorization === accepted ? 200 : 401).end(),
  );
  const credential = { fix: 'Check the app.', ...renewable(async () => ({ token: String(++minted) })) };
  const client = clientOf(root, { credential });
  await Promise.all([client.send('/a'), client.send('/b'), client.send('/c')]);
  expect(minted).toBe(2);
  accepted = '';
  await expect(client.send('/a')).rejects.toThrow('Check the app.');
  expect(minted).toBe(3);
});

it('stops at a list whose pages go round in a circle', async () => {
  await expect(allPages(async () => [[1], 'again'])).rejects.toThrow('same page');
});

it('sends plain http through the proxy, and a request for the loopback past it', async () => {
  const proxy = await serving(({ url }, response) => response.end(`proxied ${url}`));
  const direct = await serving((_, response) => response.end('direct'));
  const env = { HTTP_PROXY: proxy };
  expect(await clientOf('http://code.test', {}, env).tail('/user', 99)).toBe('proxied http://code.test/user');
  expect(await clientOf(direct, {}, env).tail('/user', 99)).toBe('direct');
});

it("tunnels https through the proxy with its login, and trusts a company's certificate only when it is named", async () => {
  const { certPem, keyPem } = generateCa({ cn: 'Acme', validityDays: 1 });
  const authority = createMitmCA({ caCertPem: certPem, caKeyPem: keyPem });
  const SNICallback: https.ServerOptions['SNICallback'] = (name, use) => use(null, secureContextFor(authority, name));
  const port = await listening(https.createServer({ SNICallback }, (_, response) => response.end('secure')));
  const tunnels: string[] = [];
  const proxy = http.createServer().on('connect', ({ url, headers }, socket) => {
    tunnels.push(`${url} ${headers['proxy-authorization']}`);
    const onward = connect(port, '127.0.0.1').on('error', () => {});
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(onward).pipe(socket);
  });
  const env = { HTTPS_PROXY: `http://ana:secret@127.0.0.1:${await listening(proxy)}` };
  const dir = await mkdtemp(join(tmpdir(), 'jidoka-test-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  const NODE_EXTRA_CA_CERTS = join(dir, 'acme.pem');
  writeFileSync(NODE_EXTRA_CA_CERTS, certPem);

  await expect(clientOf('https://code.test', {}, env).send('/user')).rejects.toThrow('set NODE_EXTRA_CA_CERTS');
  expect(await clientOf('https://code.test', {}, { ...env, NODE_EXTRA_CA_CERTS }).tail('/user', 99)).toBe('secure');
  expect(tunnels.at(-1)).toBe(`code.test:443 Basic ${btoa('ana:secret')}`);
});
