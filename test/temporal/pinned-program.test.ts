import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { expect, it } from 'vitest';
import { startEmbeddedServer } from '../../workers/temporal/embedded.ts';
import { findTemporalProgram, PINNED, serverVersionOf } from '../../workers/temporal/program.ts';
import { scratch, writeFiles } from '../support/repository.ts';

const progress = () => {};
const real = () => findTemporalProgram({ env: process.env, progress: console.error });

function script(dir, name, body) {
  writeFiles(dir, { [name]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(dir, name), 0o755);
  return join(dir, name);
}

/** A program that claims this server version, and is `behind` in all else. */
const claiming = (dir, server, behind = 'false') =>
  script(
    dir,
    'temporal',
    `[ "$1" = --version ] && echo "temporal version 0 (Server ${server}, UI 2)" || exec ${behind} "$@"`,
  );

async function onServer(stateDir, program, job = async (_: Client) => {}) {
  const server = await startEmbeddedServer({
    stateDir,
    env: { TEMPORAL_CLI_PATH: program },
    freePorts: true,
    progress,
  });
  const connection = await Connection.connect({ address: server.address });
  try {
    await job(new Client({ connection }));
  } finally {
    await connection.close();
    await server.stop();
  }
}

it.skipIf(process.env.TEMPORAL_CLI_PATH)('the pinned program has the pinned server', async () => {
  expect(await serverVersionOf(await real())).toBe(PINNED.server);
});

it('takes a program from PATH only if it is the pinned one, and any that TEMPORAL_CLI_PATH names', async () => {
  const dir = scratch();
  const env = { PATH: dir, XDG_CACHE_HOME: join(dir, 'cache') };
  const onPath = claiming(dir, PINNED.server);
  expect(await findTemporalProgram({ env, progress })).toBe(onPath);

  claiming(dir, '1.99.0');
  expect(await findTemporalProgram({ env: { ...env, TEMPORAL_CLI_PATH: onPath }, progress })).toBe(onPath);
  script(
    dir,
    'micromamba',
    `/bin/mkdir -p "$5/bin" && echo "$9" > "$5/bin/temporal" && /bin/chmod +x "$5/bin/temporal"`,
  );
  const installed = await findTemporalProgram({ env, progress });
  expect(readFileSync(installed, 'utf8')).toBe(`temporalio-cli=${PINNED.program}\n`);

  rmSync(join(dir, 'micromamba'));
  expect(await findTemporalProgram({ env, progress })).toBe(installed);
});

it('copies the database once before another version opens it, and the copy holds the latest write', async () => {
  const [stateDir, restored, program] = [scratch(), scratch(), await real()];
  const backups = join(stateDir, 'temporal/backups');
  await onServer(stateDir, program);
  await onServer(stateDir, program, async ({ workflow }) => {
    await workflow.start('any', { workflowId: 'kept', taskQueue: 'none' });
  });
  expect(existsSync(backups)).toBe(false);

  const broken = claiming(scratch(), '1.99.0');
  await expect(onServer(stateDir, broken)).rejects.toThrow(`from the previous version is in ${backups}`);
  await onServer(stateDir, claiming(scratch(), '1.99.0', program));
  const [copy, ...more] = readdirSync(backups);
  expect(more).toEqual([]);

  cpSync(join(backups, copy), join(restored, 'temporal'), { recursive: true });
  await onServer(restored, program, async ({ workflow }) => {
    expect((await workflow.getHandle('kept').describe()).status.name).toBe('RUNNING');
  });
  // Nothing said which version had written that one.
  expect(readdirSync(join(restored, 'temporal/backups'))).toEqual([expect.stringMatching(/-server-unknown$/)]);
});

it('starts the server again when it says that it listens and then does not answer', async () => {
  const dir = scratch();
  const silent = `: >${dir}/tried; echo "Temporal Server: localhost:\${4#--port=}"; exec /bin/sleep 60`;
  const program = script(
    dir,
    'temporal',
    `[ "$1" != server ] || [ -e ${dir}/tried ] || { ${silent}; }\nexec ${await real()} "$@"`,
  );
  await onServer(scratch(), program, async ({ workflow }) => {
    expect(await workflow.count()).toMatchObject({ count: 0 });
  });
  expect(existsSync(join(dir, 'tried'))).toBe(true);
});

it('leaves the database alone when it cannot be copied, or the program is not Temporal', async () => {
  const stateDir = scratch();
  writeFiles(stateDir, { 'temporal/temporal.db': 'data' });
  writeFileSync(join(stateDir, 'temporal/backups'), 'in the way');
  await expect(onServer(stateDir, await real())).rejects.toThrow('could not be copied first');
  await expect(onServer(stateDir, script(scratch(), 'other', 'true'))).rejects.toThrow(
    'did not print a Temporal version',
  );
  expect(readFileSync(join(stateDir, 'temporal/temporal.db'), 'utf8')).toBe('data');
  expect(existsSync(join(stateDir, 'temporal/version'))).toBe(false);
});
