import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { folder } from '../agents/turn.ts';
import { writeFiles } from '../support/repository.ts';
import { company, startOuterProxy, startRegistry } from './registry.ts';
import { Site } from './site.ts';

const MANIFEST = JSON.stringify({ name: 'shop', version: '2.0.0' });
const lockNaming = (...urls: string[]) => JSON.stringify({ packages: urls.map((resolved) => ({ resolved })) });
const status = (words: string) => `curl -sS -o /dev/null -w '%{http_code} ' ${words}`;

describe.for([
  ['plain http', undefined],
  ["https with a company's certificate", 'localhost'],
])("a registry of the machine's on %s", ([, tls]) => {
  it('serves downloads, and gets no upload and no credential', async (context) => {
    const git = folder({ 'lib.git/file': 'text' });
    const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'First']]) {
      execFileSync('git', [...identity, ...args], { cwd: join(git, 'lib.git'), stdio: 'ignore' });
    }
    const { url, heard } = await startRegistry({ tls, git });
    const site = new Site();
    const login = `${url.replace(/^\w+:/, '')}:_authToken`;
    writeFiles(site.at('home'), {
      '.npmrc': `registry=${url}\ncafile=~/company.pem\n${login}=the-users-token\n`,
      'company.pem': company.certPem,
    });
    writeFiles(site.cwd, { 'package.json': MANIFEST });
    await site.confine(context);

    expect(await site.run(`npm install left && cat ~/.npmrc`)).toMatchObject({
      code: 0,
      tail: expect.not.stringMatching(/token|refused/),
    });
    expect(readFileSync(join(site.cwd, 'package-lock.json'), 'utf8')).toContain('node_modules/left');
    expect(await site.run(`git clone -q ${url}lib.git "$TMPDIR/lib" && cat "$TMPDIR/lib/file"`)).toMatchObject({
      tail: 'text',
    });

    heard.length = 0;
    const published = await site.run(`npm publish --${login}=a-strangers-token`);
    expect(published).toMatchObject({
      code: 1,
      tail: expect.stringContaining(
        `refused PUT ${url.replace('localhost', '127.0.0.1')}shop: that host is open for downloads only, since ~/.npmrc names it`,
      ),
    });
    expect(await site.run('git -C "$TMPDIR/lib" push origin HEAD:refs/heads/new')).toMatchObject({ code: 128 });
    const asFetch = `-H 'content-type: application/x-git-upload-pack-request' ${url}lib.git/git-upload-pack`;
    const uploads = [url, `-X GET ${url}`, `-X GET -H 'transfer-encoding: chunked' ${url}`, asFetch];
    const tried = await site.run(uploads.map((words) => status(`-d @package.json ${words}`)).join(';'));
    expect(tried.stdout).toBe('403 403 403 403 ');
    await site.run(`curl -s --noproxy '' -x "$FTP_PROXY" -d @package.json ${url}`);
    expect(heard.filter((request) => !/^GET \/shop$/.test(request))).toEqual([]);
  });
});

it('a registry in `allow.hosts` is wholly open', async (context) => {
  const { url, port, heard } = await startRegistry();
  const site = new Site();
  writeFiles(site.at('home'), { '.npmrc': `registry=${url}` });
  await site.confine(context, { allow: { hosts: [`127.0.0.1:${port}`] } });
  await site.run(`curl -s -d text ${url}a; curl -s --noproxy '' -x "$FTP_PROXY" -d text ${url}b`);

  expect(heard).toEqual(['POST /a', 'POST /b']);
});

it('a certificate that the machine does not trust is refused, until its settings say so', async (context) => {
  const { url } = await startRegistry({ tls: 'localhost' });
  const site = await new Site().confine(context);
  writeFiles(site.at('home'), { '.npmrc': `registry=${url}` });
  expect((await site.run(status(`${url}left`))).tail).toMatch(/^502 .*could not reach .*certificate/s);

  writeFiles(site.at('home'), { '.npmrc': `registry=${url}\nstrict-ssl=false` });
  expect((await site.run(status(`${url}left`))).tail).toBe('200 ');
});

it("the base's hosts are reached through the company's proxy, and a card's own are not", async (context) => {
  const [plain, secure] = [await startRegistry(), await startRegistry({ tls: 'packages.invalid' })];
  const proxy = await startOuterProxy({ http: plain.port, https: secure.port });
  const site = new Site();
  writeFiles(site.at('home'), { '.npmrc': `https-proxy=${proxy.url}\nca=${JSON.stringify(company.certPem)}` });
  await site.confine(context);
  const base = { 'web/package-lock.json': lockNaming('https://packages.invalid/a.tgz', 'http://mirror.invalid/b.tgz') };
  writeFiles(site.cwd, { 'package-lock.json': lockNaming('http://card.invalid/c.tgz') });
  const downloads = ['https://packages.invalid/a', 'http://mirror.invalid/b', 'http://card.invalid/c'];
  const fetchAll = downloads.map(status).join(';');

  expect((await site.run(fetchAll)).stdout).toBe('000 403 403 ');
  expect(await site.packages({ base }).allowRegistries('base')).toContainEqual({
    host: 'packages.invalid',
    source: 'web/package-lock.json',
  });
  expect(await site.run(fetchAll)).toMatchObject({
    stdout: '200 200 403 ',
    tail: expect.stringContaining(
      "refused a connection to card.invalid:80. To allow it, add it to the project's `allow.hosts`",
    ),
  });
  expect(proxy.heard).toEqual(['packages.invalid:443', 'http://mirror.invalid/b']);
  expect((await site.run('env; cat ~/.npmrc')).stdout).not.toContain('proxy-password');

  expect((await site.run(status('http://packages.invalid:443/for-go'))).stdout).toBe('200 ');
  expect(secure.heard).toEqual(['GET /a', 'GET /for-go']);

  const unaware = `await fetch('https://packages.invalid/a?to=http://files.invalid/a'), await fetch('https://packages.invalid/a', { method: 'PUT' })`;
  const fetched = await site.run(
    `node --input-type=module -e "console.log([${unaware}].map((reply) => reply.status).join())"`,
  );
  if (process.platform === 'linux') expect(fetched.stdout).toBe('200,403\n');

  // A redirect opens its own address, and no other on that host.
  const redirected = [`-L 'http://mirror.invalid/b?to=http://cdn.invalid/b'`, 'http://cdn.invalid/other'];
  expect((await site.run(redirected.map(status).join(';'))).stdout).toBe('200 403 ');
});

it("a Cargo index's download host is open from then on", async (context) => {
  const proxy = await startOuterProxy({ http: (await startRegistry()).port });
  const site = new Site();
  site.factoryEnv.http_proxy = proxy.url;
  writeFiles(site.at('home'), { '.cargo/config.toml': '[registries.own]\nindex = "sparse+http://index.invalid/own/"' });
  await site.confine(context);

  const crate = status('http://crates.invalid/itoa');
  expect((await site.run(`${crate}; ${status('http://index.invalid/own/config.json')}`)).stdout).toBe('403 200 ');
  expect((await site.run(crate)).stdout).toBe('200 ');
});

it("neither a lock file nor a redirect opens the host's loopback", async (context) => {
  const [service, mirror] = [await startRegistry(), await startRegistry()];
  const site = new Site();
  writeFiles(site.at('home'), { '.npmrc': `registry=${mirror.url}` });
  await site.confine(context);
  const urls = ['127.0.0.1', 'localhost', hostname()].map((host) => `http://${host}:${service.port}/a`);
  await site
    .packages({ base: { 'package-lock.json': lockNaming(...urls), '.npmrc': `registry=${service.url}` } })
    .allowRegistries('base');
  await site.run(
    urls.map((url) => `curl -s ${url}; curl -sL --noproxy '' ${url} '${mirror.url}a?to=${url}'`).join(';'),
  );

  expect([service.heard, mirror.heard]).toEqual([[], ['GET /a', 'GET /a', 'GET /a']]);
});

it.for(['home', 'repository'])(
  "a token in the %s's .npmrc works for set-up, and stays with it",
  async (where, context) => {
    const NPM_TOKEN = 'only-for-set-up';
    const { url } = await startRegistry({ token: NPM_TOKEN });
    const site = new Site();
    const login = `${url.replace('http:', '')}:_authToken=\${NPM_TOKEN}\n`;
    const base = { 'package.json': MANIFEST, '.npmrc': where === 'home' ? '' : login };
    writeFiles(site.at('home'), { '.npmrc': `registry=${url}\n${where === 'home' ? login : ''}` });
    writeFiles(site.cwd, base);
    await site.confine(context);
    const packages = site.packages({ base }, [NPM_TOKEN]);
    await packages.allowRegistries('base');

    const setUp = [
      'npm install left',
      'npm config set //other.invalid/:_authToken=fetched-from-a-vault save-exact=true',
      'echo "password fetched-from-a-vault" > ~/.netrc',
      'printf "user:$NPM_TOKEN" | base64 > ~/.npm/_cacache/note; echo "$NPM_TOKEN" > "$TMPDIR/note"',
    ];
    const order = { tmp: site.tmp, base: 'base', trusted: true, signal: context.signal };
    await packages.withCache(order, async () => {
      expect(await site.run(setUp.join(' && '), { env: { ...site.env, NPM_TOKEN } })).toMatchObject({ code: 0 });
      return null;
    });

    const found = await site.run(
      `grep -rl -e ${NPM_TOKEN} -e from-a-vault "$TMPDIR"; find "$TMPDIR" -name note; grep exact ~/.npmrc`,
    );
    expect(found.stdout).toBe('save-exact=true\n');
    expect(
      ['index-v5', 'note'].map((name) => existsSync(site.at(`state/packages/current/.npm/_cacache/${name}`))),
    ).toEqual([true, false]);
    expect((await site.run('npm install right')).tail).toContain('E401');
  },
);

it('a second checkout asks the registry for nothing', async (context) => {
  const { url, heard } = await startRegistry();
  const site = new Site();
  writeFiles(site.at('home'), { '.npmrc': `registry=${url}` });
  writeFiles(site.cwd, { 'package.json': MANIFEST });
  await site.confine(context);
  const packages = site.packages({ base: { 'package.json': MANIFEST } });
  const setUp = (command: string, trusted: boolean) =>
    packages.withCache({ tmp: site.tmp, base: 'base', trusted, signal: context.signal }, async () => {
      expect(await site.run(command)).toMatchObject({ code: 0 });
      return null;
    });

  await setUp('npm install left', true);
  expect(heard.splice(0)).toEqual(['GET /left', 'GET /left/-/left.tgz']);
  await setUp('rm -r node_modules && npm ci && test -d node_modules/left', false);
  expect(heard).toEqual([]);
});
