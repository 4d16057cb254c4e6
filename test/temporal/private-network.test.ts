import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { killGroup } from '../../adapters/local/child-process.ts';
import { findFreePorts } from '../../workers/temporal/free-ports.ts';
import { findNetworkLauncher, spawnInPrivateNetwork } from '../../workers/temporal/private-network.ts';

it('a client that connects while the server starts is answered or turned away, and is never left waiting', async ({
  skip,
}) => {
  const bwrap = (await findNetworkLauncher({ env: process.env })) ?? skip('This machine makes no private network.');
  const { port } = await findFreePorts({ port: 17_233 });
  const greets = `net.createServer((socket) => socket.on('error', () => {}).end('here')).listen(${port}, '127.0.0.1')`;
  const order = { program: process.execPath, args: ['-e', greets], port };
  const { child } = await spawnInPrivateNetwork(bwrap, order, { detached: true }, 2);
  const waiting = new Set<Socket>();
  onTestFinished(() => killGroup(child));

  let answered = false;
  for (const deadline = Date.now() + 60_000; !answered && Date.now() < deadline; await sleep(1)) {
    // A flood would only measure how fast a busy machine works off its backlog.
    if (waiting.size >= 10) continue;
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    waiting.add(socket.once('data', () => (answered = true)).once('close', () => waiting.delete(socket)));
  }
  expect(answered).toBe(true);
  await expect.poll(() => waiting.size, { timeout: 30_000 }).toBe(0);
});
