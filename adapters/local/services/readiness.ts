// Whether a service can be reached, and the wait until it can.
import { once } from 'node:events';
import net, { type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ServiceOrder } from '../../../domain/ports/services.ts';
import { durationText } from '../../../domain/text/markdown.ts';
import { attempt } from '../../attempts.ts';
import { connectTo } from '../sandbox/services.ts';

const USUAL_START_SECONDS = 120;
/** What only passes a connection on takes it first, and hangs up when nobody is behind it. A busy host needs a while for that. */
const HANGS_UP_WITHIN = 1000;

/** The port that a checkout knows a service by. Without a socket, that is a port of the host's own loopback. */
export interface Address {
  port: number;
  socket?: string;
}

/** A service that has been started, and may not be ready yet. */
export interface Started {
  isReady(): Promise<boolean>;
  /** What it has not done yet, such as "listened on port 80". */
  awaited(): string;
  ended: Promise<string>;
  stop(): Promise<void>;
}

async function connected({ port, socket }: Address): Promise<Socket | null> {
  const connection = socket ? attempt(() => connectTo(socket)) : net.connect({ port, host: '127.0.0.1' });
  if (!connection) return null;
  connection.on('error', () => {});
  return once(connection, 'connect').then(
    () => connection,
    () => null,
  );
}

export const listens = async (address: Address): Promise<boolean> => Boolean((await connected(address))?.destroy());

export async function answers(address: Address): Promise<boolean> {
  const connection = await connected(address);
  if (!connection) return false;
  return new Promise<boolean>((resolve) => {
    connection.setTimeout(HANGS_UP_WITHIN);
    for (const event of ['data', 'timeout']) connection.once(event, () => resolve(true));
    for (const event of ['end', 'close']) connection.once(event, () => resolve(false));
  }).finally(() => connection.destroy());
}

export async function untilReady(started: Started, { service, signal }: ServiceOrder): Promise<void> {
  const patience = (service.startSeconds ?? USUAL_START_SECONDS) * 1000;
  const began = Date.now();
  let ending: string | undefined;
  void started.ended.then((text) => (ending = text));
  while (!(await started.isReady())) {
    const waited = Date.now() - began;
    if (ending) throw new Error(ending);
    if (waited > patience)
      throw new Error(`After ${durationText(patience)}, ${started.awaited()}. \`startSeconds\` gives it longer.`);
    await sleep(Math.min(10 + waited / 50, 500), null, { signal });
  }
}
