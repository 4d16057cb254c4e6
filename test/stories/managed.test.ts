import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import proto from '@temporalio/proto';
import { expect, inject, it, onTestFinished } from 'vitest';
import { findFreePorts } from '../../workers/temporal/free-ports.ts';
import { ids } from '../../workflows/messages.ts';
import { scratch } from '../support/repository.ts';
import { Story, story, until } from '../support/story.ts';

/** The shared server behind TLS, for clients with a certificate. */
async function behindTls() {
  const dir = scratch();
  function issue(name: string, ...more: string[]) {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', `${name}.key`];
    execFileSync('openssl', ['req', '-x509', ...key, '-out', `${name}.pem`, '-subj', `/CN=${name}`, ...more], {
      cwd: dir,
      stdio: 'pipe',
    });
  }
  issue('ca');
  const leaf = [
    '-CA',
    'ca.pem',
    '-CAkey',
    'ca.key',
    '-addext',
    'basicConstraints=CA:FALSE',
    '-addext',
    'subjectAltName=DNS:localhost',
  ];
  for (const name of ['server', 'client']) issue(name, ...leaf);

  const [host, port] = inject('temporalAddress').split(':');
  const [key, cert, ca] = ['server.key', 'server.pem', 'ca.pem'].map((name) => readFileSync(join(dir, name)));
  const front = createServer({ key, cert, ca, requestCert: true, ALPNProtocols: ['h2'] }, (socket) => {
    pipeline(socket.setNoDelay(), connect({ host, port: Number(port), noDelay: true }), socket, () => {});
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void front.close());
  return {
    address: `127.0.0.1:${(front.address() as AddressInfo).port}`,
    trusting: { TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(dir, 'ca.pem'), TEMPORAL_TLS_SERVER_NAME: 'localhost' },
    certified: {
      TEMPORAL_TLS_CLIENT_CERT_PATH: join(dir, 'client.pem'),
      TEMPORAL_TLS_CLIENT_KEY_PATH: join(dir, 'client.key'),
    },
  };
}

it('connects through TLS with a client certificate, and leaves no card text in an encrypted history', async () => {
  const { address, trusting, certified } = await behindTls();
  const s = new Story({
    env: { ...trusting, HISTORY_KEY: randomBytes(32).toString('base64') },
    config: { temporal: { address, encryptionKeyEnv: 'HISTORY_KEY' } },
    script: {
      draft: (play) => play.contract({ outcome: 'Marzipan is sold.' }),
      readiness: ({ nth }) => (nth === 1 ? { kind: 'failed', message: 'Marzipan overflow.' } : { ready: true }),
    },
  });
  await expect(s.up()).rejects.toThrow('Could not reach Temporal');
  s.options.env = { ...s.options.env, ...certified };
  await s.up();
  const key = await s.add('Sweets', 'Sell Marzipan.');
  await s.merges(key);

  const { workflow } = s.client.gateway.client;
  for (const id of [
    ids.card(s.taskQueue, { project: 'shop', key }),
    ids.landing(s.taskQueue, s.wiring.projects[0].policy.landing),
  ]) {
    const stored = Buffer.from(
      proto.temporal.api.history.v1.History.encode(await workflow.getHandle(id).fetchHistory()).finish(),
    );
    expect([stored.includes('binary/encrypted'), stored.includes('Marzipan'), stored.includes('Sweets')]).toEqual([
      true,
      false,
      false,
    ]);
  }
});

it("serves the factory's figures to Prometheus", async () => {
  const { port } = await findFreePorts({ port: 0 });
  const s = await story({ config: { metrics: { port } }, project: { autonomy: 'supervised' } });
  await s.asks(await s.add('Greet'), 'contract');
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  await until('the ask', async () => /^jidoka_asks\{project="shop",kind="contract"\} 1$/m.test(await scrape()));
  await expect.poll(scrape).toContain('jidoka_day_spent_usd{project="shop"} 0.25');
});
