// A service that is a process. It runs as the checkout's commands do, with the same walls and limits.
import { randomUUID } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../domain/faults.ts';
import type { ServiceOrder } from '../../../domain/ports/services.ts';
import type { ShellResult } from '../../../domain/ports/shell.ts';
import { code } from '../../../domain/text/markdown.ts';
import { quoted } from '../sandbox/variables.ts';
import { type Address, listens, type Started } from './readiness.ts';

export interface Recipe {
  script: string;
  read?: string[];
  /** It has printed this once it is ready. */
  readyLine?: RegExp;
  stopSignal?: 'INT' | 'TERM';
}

/** How long it has to put its data in order. */
const GRACE_SECONDS = 5;

/** The service is stopped when its input ends, and so also when the host is killed. */
function supervised({ script, stopSignal = 'TERM' }: Recipe, ready: string | undefined, mark: string): string {
  // With a trap, a shell waits for the server that it has started, and does not die before it.
  const shell = (lines: string): string => `/bin/sh -c ${quoted(lines)} </dev/null 3<&-`;
  return [
    'mkdir -p "$DATA_DIR"; exec 3<&0',
    `${shell(`trap : TERM\n${script}`)} & service=$!`,
    ...(ready ? [`{ until ${shell(ready)} >/dev/null 2>&1; do sleep 0.1; done; echo ${mark}; } &`] : []),
    "trap '' INT TERM",
    `{ read -r _ <&3; kill -${stopSignal} 0; sleep ${GRACE_SECONDS}; kill -KILL 0; } >/dev/null 2>&1 &`,
    'wait $service; code=$?; kill -TERM 0; exit $code',
  ].join('\n');
}

function endingOf(result: ShellResult): string {
  if (result.kind === 'overLimit') return result.text;
  if (result.kind === 'killed') return `It was ended by ${result.signal}.`;
  if (result.kind === 'exited' && result.code !== 0) return `It exited with code ${result.code}.`;
  return 'It exited with code 0. A service has to stay in the foreground.';
}

export async function startProcess(order: ServiceOrder, recipe: Recipe, address: Address): Promise<Started> {
  const { name, service, cwd, shell, group, reach } = order;
  const { port, socket } = address;
  const own = join(order.dir, name);
  await mkdir(own, { recursive: true, mode: 0o700 });
  if (socket) await rm(socket, { recursive: true, force: true });

  const mark = `ready-${randomUUID()}`;
  const signs = new Set([recipe.readyLine ?? [], service.ready ? new RegExp(mark) : []].flat());
  let recent = '';
  const [stopping, killing] = [new AbortController(), new AbortController()];
  const watch = order.watch([own]);
  const ended = shell
    .run({
      ...reach,
      command: supervised(recipe, service.ready, mark),
      cwd,
      image: order.image,
      // What it wrote there would become part of the card's change.
      writes: false,
      env: { ...order.env, ...service.env, PORT: `${port}`, TMPDIR: own, DATA_DIR: join(own, 'data') },
      read: recipe.read,
      serves: socket ? { port, socket } : undefined,
      group,
      stdin: { openUntil: stopping.signal },
      timeout: Number.POSITIVE_INFINITY,
      signal: killing.signal,
      overLimit: watch.signal,
      log(text) {
        recent = recent.slice(-100) + text;
        for (const sign of signs) if (sign.test(recent)) signs.delete(sign);
        order.log(text.replace(`${mark}\n`, ''));
      },
    })
    .then(endingOf, messageOf)
    .finally(watch.stop);

  let listening = false;
  return {
    ended,
    async isReady() {
      listening ||= (!recipe.readyLine || !signs.has(recipe.readyLine)) && (await listens(address));
      // What a command has put in the background may listen before the command's end is reported.
      return listening && signs.size === 0 && group.isRunning();
    },
    awaited: () => (listening ? `${code(service.ready ?? '')} still fails` : `it takes no connection on port ${port}`),
    async stop() {
      stopping.abort();
      await Promise.race([ended, sleep((GRACE_SECONDS + 1) * 1000, null, { ref: false })]);
      killing.abort();
      await ended;
      await group.end();
    },
  };
}
