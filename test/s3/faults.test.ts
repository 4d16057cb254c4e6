import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { S3Options } from '../../adapters/storage/options.ts';
import { Bucket } from '../../adapters/storage/s3/bucket.ts';
import { PermanentError } from '../../domain/faults.ts';
import { storeAt } from './connection.ts';

const fault = (code: string) => `<Error><Code>${code}</Code><Message>No.</Message></Error>`;

async function serverThat(answer: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const server = createServer(answer).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

it('stores a log once and whole through an outage and a lost reply', async () => {
  let stored = '';
  let puts = 0;
  const endpoint = await serverThat(async (request, response) => {
    if (request.method === 'GET') return response.writeHead(404).end(fault('NoSuchKey'));
    if (++puts === 1) return response.writeHead(403).end(fault('AccessDenied'));
    if (puts === 2) return response.writeHead(503).end(fault('SlowDown'));
    stored = await text(request);
    return puts === 3 ? response.destroy() : response.end();
  });
  const log = await storeAt(endpoint).append('a.log');
  log.write('one\n');
  await expect.poll(() => puts, { timeout: 30_000 }).toBe(1);
  log.write('two\n');
  await log.close();
  expect(stored).toBe('one\ntwo\n');
});

it("names the bucket's region, and follows no redirect", async () => {
  const endpoint = await serverThat((_, response) =>
    response
      .writeHead(301, { 'x-amz-bucket-region': 'eu-west-1', location: '/elsewhere' })
      .end(fault('PermanentRedirect')),
  );
  await expect(storeAt(endpoint).read('a')).rejects.toThrow('Set `artifacts.region` to eu-west-1');
  const log = await storeAt(endpoint).append('a.log');
  log.write('lost');
  await expect(log.close()).rejects.toThrow(PermanentError);
});

it('does not take some other web server for an empty bucket', async () => {
  const endpoint = await serverThat((request, response) =>
    response.writeHead(request.url?.includes('list-type') ? 200 : 404).end('<html>Welcome</html>'),
  );
  await expect(storeAt(endpoint).read('a')).rejects.toThrow('Check `artifacts.endpoint`');
  await expect(storeAt(endpoint).list('a/')).rejects.toThrow('Check `artifacts.endpoint`');
});

it.each([
  ['logs', 'https://logs.s3.eu-west-1.amazonaws.com'],
  ['logs.example', 'https://s3.eu-west-1.amazonaws.com/logs.example'],
])("works out the address of Amazon's bucket %s", (bucket, url) => {
  expect(new Bucket(S3Options.parse({ kind: 's3', bucket }), { dir: '.', env: { AWS_REGION: 'eu-west-1' } }).url).toBe(
    url,
  );
});
