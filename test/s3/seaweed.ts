import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsClient } from 'aws4fetch';
import { messageOf } from '../../domain/faults.ts';
import { findFreePorts } from '../../workers/temporal/free-ports.ts';
import { findInCache, installFromCondaForge } from '../../workers/temporal/program-cache.ts';

const { env } = process;
const KEYS = { accessKey: 'test-access-key', secretKey: 'test-secret-key' };

export const BUCKET = 'artifacts';
export const S3_ENV = { AWS_ACCESS_KEY_ID: KEYS.accessKey, AWS_SECRET_ACCESS_KEY: KEYS.secretKey };

/** SeaweedFS's program, installed if need be. Null, with a note, where it cannot be had. */
export async function findSeaweed(): Promise<string | null> {
  try {
    return env.WEED_PATH || (await findInCache('weed', env)) || (await installFromCondaForge('weed', 'seaweedfs', env));
  } catch (error) {
    const why = `SeaweedFS could not be installed (${messageOf(error)}). Install micromamba, or set WEED_PATH.`;
    if (env.CI === 'true') throw new Error(why);
    console.warn(`Skipping the tests on a real S3 server. ${why}`);
    return null;
  }
}

/** A real S3 server on loopback, which checks signatures and has one bucket. */
export async function startSeaweed(program: string) {
  const dir = mkdtempSync(join(tmpdir(), 'jidoka-s3-'));
  const identity = { name: 'factory', credentials: [KEYS], actions: ['Admin', 'Read', 'Write', 'List'] };
  writeFileSync(join(dir, 's3.json'), JSON.stringify({ identities: [identity] }));
  const names = ['master', 'volume', 'filer', 's3'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  // It binds some of them only seconds later, so they lie below the range that the system gives to other tests' servers.
  const first = 10_000 + (process.pid % 800) * names.length;
  const ports = await findFreePorts(Object.fromEntries(names.map((name, nth) => [name, first + nth])));
  const flags = {
    ...ports,
    dir,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    s3: true,
    's3.config': join(dir, 's3.json'),
    's3.port.iceberg': 0,
    's3.localSocket': join(dir, 's3.sock'),
    'filer.localSocket': join(dir, 'filer.sock'),
    'master.peers': 'none',
    'master.telemetry': false,
    'master.volumeSizeLimitMB': 64,
    'volume.max': 20,
    'volume.minFreeSpace': 0,
  };
  const log = openSync(join(dir, 'log'), 'w');
  const args = ['server', ...Object.entries(flags).map(([flag, value]) => `-${flag}=${value}`)];
  const child = spawn(program, args, { cwd: dir, env: { HOME: dir, TMPDIR: dir }, stdio: ['ignore', log, log] });
  const exited = once(child, 'exit');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  async function stop() {
    kill();
    await exited;
    rmSync(dir, { recursive: true, force: true });
  }

  const endpoint = `http://127.0.0.1:${ports['s3.port']}`;
  const aws = new AwsClient({
    accessKeyId: KEYS.accessKey,
    secretAccessKey: KEYS.secretKey,
    service: 's3',
    retries: 0,
  });
  const puts = (path: string, body?: string) =>
    aws.fetch(`${endpoint}/${path}`, { method: 'PUT', body }).then(
      ({ ok }) => ok,
      () => false,
    );
  const deadline = Date.now() + 120_000;
  for (const [path, body] of [[BUCKET], [`${BUCKET}/ready`, 'yes']] as const) {
    while (!(await puts(path, body))) {
      if (child.exitCode !== null || Date.now() > deadline) {
        const said = readFileSync(join(dir, 'log'), 'utf8').slice(-2000);
        await stop();
        throw new Error(`SeaweedFS did not start:\n${said}`);
      }
      await sleep(100);
    }
  }
  return { endpoint, stop };
}
