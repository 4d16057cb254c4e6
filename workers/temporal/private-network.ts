// Temporal's dev server takes no credential. On Linux it runs in a network of its own, and one port of the machine's
// loopback leads there through a proxy that admits only this user.
import { type ChildProcess, execFile, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { connect, createServer, type Server } from 'node:net';
import { promisify } from 'node:util';
import which from 'which';
import type { Surroundings } from '../../domain/ports/adapter.ts';
import { LOOPBACK } from './embedded-record.ts';
import { isOwnPeer } from './peer.ts';

const SOCKET_TABLES = ['/proc/net/tcp', '/proc/net/tcp6'];
const NEW_NETWORK = ['--dev-bind', '/', '/', '--unshare-net'];

export interface ProxyOrder {
  program: string;
  args: string[];
  port: number;
  /** Descriptors of the machine's socket tables, which cannot be opened from inside. */
  tables: number[];
  uid: number;
}

/** The path of bubblewrap, or null where this machine makes no such network or does not tell whose a connection is. */
export async function findNetworkLauncher({ env }: Pick<Surroundings, 'env'>): Promise<string | null> {
  const bwrap = process.platform === 'linux' && (await which('bwrap', { path: env.PATH, nothrow: true }));
  if (!bwrap) return null;
  return Promise.all([promisify(execFile)(bwrap, [...NEW_NETWORK, '/bin/sh', '-c', ':']), knowsOwnConnection()]).then(
    ([, knows]) => (knows ? bwrap : null),
    () => null,
  );
}

async function knowsOwnConnection(): Promise<boolean> {
  const server = await listen(0);
  const client = connect((server.address() as { port: number }).port, LOOPBACK).on('error', () => {});
  try {
    const [accepted] = await once(server, 'connection');
    return withTables((tables) => isOwnPeer(accepted, tables, process.getuid?.() ?? 0));
  } finally {
    client.destroy();
    server.close();
  }
}

export interface Spawned {
  /** The program, or what ends with it. */
  child: ChildProcess;
  /** The program's own, once it is known. */
  pid(): number | undefined;
}

export async function spawnInPrivateNetwork(
  bwrap: string,
  order: Pick<ProxyOrder, 'program' | 'args' | 'port'>,
  options: SpawnOptions,
  log: number,
): Promise<Spawned> {
  const words = [...NEW_NETWORK, process.execPath, createRequire(import.meta.url).resolve('#temporal-proxy')];
  // A socket stays in the network where it was made, so the proxy is handed one that already listens.
  const server = (await listen(order.port)).on('connection', (socket) => socket.destroy());
  return withTables((tables) => {
    const own = ['ignore', log, log, 'ipc'] as const;
    const child = spawn(bwrap, words, { ...options, stdio: [...own, ...tables] });
    const rest = { tables: tables.map((_, at) => own.length + at), uid: process.getuid?.() ?? 0 };
    let pid: number | undefined;
    child.once('message', () => {
      child.send({ ...order, ...rest } satisfies ProxyOrder, server, () => server.close());
      child.once('message', (told: number) => {
        pid = told;
      });
    });
    child.once('close', () => server.close());
    return { child, pid: () => pid };
  });
}

async function listen(port: number): Promise<Server> {
  const server = createServer().listen(port, LOOPBACK);
  await once(server, 'listening');
  return server;
}

function withTables<T>(use: (tables: number[]) => T): T {
  const tables = SOCKET_TABLES.filter(existsSync).map((path) => openSync(path, 'r'));
  try {
    return use(tables);
  } finally {
    for (const table of tables) closeSync(table);
  }
}
