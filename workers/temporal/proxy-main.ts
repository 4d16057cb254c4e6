// Runs in the server's private network. It starts the server, passes this user's connections on to it, and ends with it.
import { spawn } from 'node:child_process';
import { connect, type Server, type Socket } from 'node:net';
import { constants } from 'node:os';
import { pipeline } from 'node:stream';
import { isOwnPeer } from './peer.ts';
import type { ProxyOrder } from './private-network.ts';

process.once('message', ({ program, args, port, tables, uid }: ProxyOrder, listener) => {
  const server = spawn(program, args, { stdio: 'inherit' });
  server.on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
  process.on('exit', () => server.kill('SIGKILL'));

  (listener as Server).on('connection', (outer: Socket) => {
    if (!isOwnPeer(outer, tables, uid)) return void outer.destroy();
    const inner = connect({ port, host: outer.localAddress, noDelay: true });
    pipeline(outer.setNoDelay(), inner, outer, () => {});
  });
  process.send?.(server.pid, () => process.connected && process.disconnect());
});
// A listener accepts from the moment that it arrives. Before the handler above, its connections would never be answered.
process.send?.('ready');
