import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { recordServer } from '../../api/access/api-token.ts';
import { BUILT } from '../support/process-factory.ts';
import { scratch } from '../support/repository.ts';

/** A state folder with no Temporal, whose recorded server has no cards. */
async function served(project = {}, code = 200) {
  const dir = scratch();
  const tokens: string[] = [];
  const server = createServer(({ headers }, response) => {
    tokens.push(headers.authorization);
    response.writeHead(code, { 'content-type': 'application/json' }).end('[]');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  await recordServer(join(dir, 'state'), `http://127.0.0.1:${server.address().port}`);
  const config = { stateDir: 'state', projects: { shop: { repo: '.', ...project } } };
  writeFileSync(join(dir, 'temporal.config.ts'), `export default ${JSON.stringify(config)};`);
  async function status(env = {}) {
    const options = { cwd: dir, env: { HOME: dir, ...env }, extendEnv: false, reject: false, all: true };
    return (await execa(process.execPath, [BUILT, 'status'], options)).all;
  }
  return { dir, tokens, status };
}

it('status asks the server that runs on its state folder', async () => {
  const { dir, tokens, status } = await served();
  expect(await status()).toContain('There are no cards yet.');
  expect(tokens).toContain(`Bearer ${readFileSync(join(dir, 'state/api-token'), 'utf8').trim()}`);
});

it('status asks Temporal when that server fails', async () => {
  const { status } = await served({}, 500);
  expect(await status()).toContain('Jidoka is not running.');
});

it("status sends no token to a dead server's port", async () => {
  const { dir, tokens, status } = await served();
  const file = join(dir, 'state/api-url');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/ \S+\n$/, ' earlier\n'));
  expect([await status(), tokens]).toEqual([expect.stringContaining('Jidoka is not running.'), []]);
});

it.each([
  ['access rules', { access: { approve: ['os:ana'] } }, {}, 'Jidoka is not running.'],
  ['a personal token', {}, { JIDOKA_TOKEN: 'made-up' }, 'Jidoka is not running.'],
  ["Temporal's own settings", {}, { TEMPORAL_NAMESPACE: 'other' }, 'A Temporal namespace or credential is set'],
])('with %s, status does not see with the API token', async (_, project, env, said) => {
  const { tokens, status } = await served(project);
  expect([await status(env), tokens]).toEqual([expect.stringContaining(said), []]);
});
