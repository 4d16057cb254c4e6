// The program that holds the sandbox runtime and the proxies for one project, so that downloads do not hold up the
// host. The runtime puts placeholder files in its process's working folder. Here that is an empty one, not a checkout.
import { appendFileSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { cleanupBwrapMountPoints } from '@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js';
import { messageOf } from '../../../domain/faults.ts';
import { hashOf } from '../../../domain/hash.ts';
import { hostsLine } from './direct.ts';
import { type Reach, type RunningProxy, startProxy } from './proxy.ts';
import { createTrust, type Trust } from './trust.ts';
import { TRUST_FILES } from './variables.ts';
import { hostsIn, socketsIn, type Walls, wrapForLinux, wrapForMac } from './wrap.ts';

export type Order =
  { kind: 'open'; cell: string; walls: Walls; reach: Reach; certificates: string[] } | { kind: 'close'; cell: string };

/** `open` gives the wrapped command and the folder of certificates, and `close` what the proxy refused. */
export type Answer = { id: number; lines: string[] } | { id: number; error: string };

const root = process.argv[2] ?? '';
const proxies = new Map<string, RunningProxy>();
const trusts = new Map<string, Trust>();

function trustIn(certificates: string[]): Trust {
  const changed = (source: string): unknown =>
    source.startsWith('/') && statSync(source, { throwIfNoEntry: false })?.mtimeMs;
  const key = hashOf([certificates, certificates.map(changed)], 12);
  const trust = trusts.get(key) ?? createTrust(join(root, `trust-${key}`), certificates);
  trusts.set(key, trust);
  // This fails once the temporary folder has been swept, and the host then starts a new sandbox process.
  statSync(join(trust.dir, TRUST_FILES.all));
  return trust;
}

async function obey(order: Order): Promise<string[]> {
  const dir = join(root, order.cell);
  if (order.kind === 'open') {
    const trust = trustIn(order.certificates);
    const { view } = order.walls;
    const walls = { ...order.walls, view: { ...view, allowRead: [...view.allowRead, trust.dir] } };
    const linux = process.platform === 'linux';
    mkdirSync(dir);
    const name = (host: string): void => appendFileSync(hostsIn(dir), hostsLine(host));
    for (const { host } of order.reach.registries) name(host);
    if (walls.network) appendFileSync(hostsIn(dir), `${readFileSync('/etc/hosts', 'utf8')}\n`);
    const proxy = await startProxy({ ...order.reach, opened: name }, trust, linux ? socketsIn(dir) : undefined);
    proxies.set(order.cell, proxy);
    return [linux ? await wrapForLinux(walls, dir) : wrapForMac(walls, dir, proxy.ports), trust.dir];
  }
  const refusals = proxies.get(order.cell)?.close() ?? [];
  proxies.delete(order.cell);
  cleanupBwrapMountPoints();
  for (const folder of [dir, `${dir}.overlays`]) rmSync(folder, { recursive: true, force: true });
  return refusals;
}

process.on('message', async ({ id, order }: { id: number; order: Order }) => {
  const answer: Answer = await obey(order).then(
    (lines) => ({ id, lines }),
    (error) => ({ id, error: messageOf(error) }),
  );
  // A host that has gone meanwhile needs no answer.
  process.send?.(answer, () => {});
});

// A disconnect comes when the host is killed, too.
for (const event of ['disconnect', 'SIGTERM', 'SIGINT']) {
  process.once(event, () => {
    rmSync(root, { recursive: true, force: true });
    process.kill(-process.pid, 'SIGKILL');
  });
}
