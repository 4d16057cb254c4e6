// Whether this machine can run a sandbox, and what to do where it cannot.
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { getApplySeccompBinaryPath } from '@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js';
import which from 'which';
import { messageOf } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { launch, type Sandbox } from '../../../domain/ports/sandbox.ts';
import type { UnixSockets } from './sockets.ts';
import type { Programs } from './wrap.ts';

const TEST_TIMEOUT = 60_000;

/** Those that may work here, the best first. */
export function socketRules(unixSockets: boolean, { bwrap, perl, unshare }: Programs): UnixSockets[] {
  if (unixSockets) return ['all'];
  if (!bwrap) return ['seatbelt'];
  // Without its filter the runtime would go on, and leave every socket open.
  const means = { landlock: perl, overlay: unshare, none: getApplySeccompBinaryPath() };
  const usable = (['landlock', 'overlay', 'none'] as const).filter((rule) => means[rule]);
  if (usable.length === 0) throw new Error('Install perl, as with `sudo apt install perl-base`.');
  return usable;
}

export async function findPrograms({ env }: Surroundings): Promise<Programs> {
  if (process.platform !== 'linux' && process.platform !== 'darwin') throw new Error('It needs Linux or macOS.');
  const find = (name: string): Promise<string | null> => which(name, { path: env.PATH, nothrow: true });
  if (process.platform === 'darwin') return { bash: '/bin/bash', bwrap: null, socat: null, perl: null, unshare: null };
  const [bash, bwrap, socat] = await Promise.all([find('bash'), find('bwrap'), find('socat')]);
  if (bash && bwrap && socat) return { bash, bwrap, socat, perl: await find('perl'), unshare: await find('unshare') };
  const missing = Object.entries({ bash, bubblewrap: bwrap, socat }).flatMap(([name, found]) => (found ? [] : name));
  throw new Error(`Install ${missing.join(' and ')}, as with \`sudo apt install ${missing.join(' ')}\`.`);
}

/** Installed is not enough: many containers, and some distributions, refuse the namespaces that it needs. */
export async function tryOut(sandbox: Sandbox): Promise<void> {
  const cwd = await mkdtemp(join(tmpdir(), 'jidoka-test-'));
  try {
    const cell = await sandbox.enclose({ cwd, writes: true, env: {} });
    await promisify(execFile)(...launch(cell, ['true']), { cwd, env: cell.env, timeout: TEST_TIMEOUT })
      .catch((error) => {
        const said = String(error.stderr ?? messageOf(error)).trim() || 'it gave no reason';
        throw new Error(
          `It could not start a program (${said}). Allow this user to create user namespaces, then run \`jidoka doctor\`.`,
        );
      })
      .finally(cell.close);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
