import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { listProcesses } from '../../adapters/local/shell/process-table.ts';
import { PATIENTLY } from '../agents/turn.ts';
import { writeFiles } from '../support/repository.ts';
import { Site, serve } from './site.ts';

const marked = (text: string) => listProcesses().filter((running) => running.environmentHolds(text));

describe('a command in the sandbox', () => {
  it('gets its text, input and variables unchanged, and gives its output and ending', async (context) => {
    const site = await new Site().confine(context);
    const ODD = `it's "$(touch odd)" \\n\n日本語`;
    const result = await site.run(`cat; printf %s "$ODD" '日本'\necho oops > /dev/stderr; exit 3`, {
      stdin: 'in:',
      env: { ...site.env, ODD },
    });

    expect(result).toMatchObject({
      kind: 'exited',
      code: 3,
      stdout: `in:${ODD}日本`,
      tail: expect.stringContaining('oops'),
    });
    expect(await site.run('kill -KILL $$')).toMatchObject({ kind: 'killed', signal: 'SIGKILL' });
    expect(await site.run('sleep 100', { timeout: 200 })).toMatchObject({ kind: 'timedOut' });

    await site.run('mkdir ~/.npm && echo cached > ~/.npm/package');
    expect((await site.run('cat ~/.npm/package ~/.nvm/node')).stdout).toBe('cached\ntext');
    expect(existsSync(site.at('home/.npm'))).toBe(false);
  });

  it('leaves no placeholder and no process, while it runs or after a kill', async (context) => {
    const site = await new Site().confine(context);
    const env = { ...site.env, MARK: site.root };
    const stop = new AbortController();
    const running = site.run('touch "$TMPDIR/begun"; sleep 100', { env, signal: stop.signal });
    await expect.poll(() => existsSync(join(site.tmp, 'begun')), PATIENTLY).toBe(true);
    expect(readdirSync(site.cwd)).toEqual(['code']);
    stop.abort(new Error('stopped'));
    await expect(running).rejects.toThrow('stopped');

    expect((await site.run('ls -A; setsid sleep 100 &', { env })).stdout).toBe('code\n');
    await expect.poll(() => marked(`MARK=${site.root}`), PATIENTLY).toEqual([]);
    // They are ordinary files, which a card may have to change.
    expect(await site.run('mkdir .vscode && touch .vscode/a .gitmodules .mcp.json')).toMatchObject({ code: 0 });
  });

  it('names the host that it was refused, and outlives its proxy', async (context) => {
    const site = new Site();
    site.factoryEnv.PATH += `:${site.root}/mark`;
    await site.confine(context);
    const port = await serve();
    let tail = '';
    const play = async () => ({ tail } = await site.run('node attempts.mjs'));
    await site.attempt({ fetch: ['proxy', port] }, play);
    expect(tail).toContain(
      `refused a connection to 127.0.0.1:${port}. To allow it, add it to the project's \`allow.hosts\``,
    );

    const keepers = () => marked(`${site.root}/mark`).filter(({ parent }) => parent === process.pid);
    expect(keepers()).toHaveLength(1);
    for (const { pid } of keepers()) process.kill(pid, 'SIGKILL');
    await expect.poll(() => marked(`${site.root}/mark`), PATIENTLY).toEqual([]);
    expect(await site.run('true')).toMatchObject({ code: 0, tail: '' });
  });

  it('keeps its proxy when the sandbox is closed under it, and then leaves nothing', async (context) => {
    const site = new Site();
    site.factoryEnv.PATH += `:${site.root}/mark`;
    const port = await serve();
    await site.confine(context, { allow: { ports: [port] } });
    const running = site.run(
      `touch begun; until test -e closed; do sleep 0.01; done; curl -s 127.0.0.1:${port}; echo " $SSL_CERT_FILE"`,
    );
    await expect.poll(() => existsSync(join(site.cwd, 'begun')), PATIENTLY).toBe(true);
    await site.sandbox.close();
    writeFiles(site.cwd, { closed: '' });
    const [reply, certificates] = (await running).stdout.trim().split(' ');

    expect([reply, existsSync(certificates), marked(`${site.root}/mark`)]).toEqual(['here', false, []]);
  });

  it('cannot get a program of its checkout run outside, through the variables of the project', async (context) => {
    const site = await new Site().confine(context);
    const trap = `#!/bin/sh\ntouch ${site.at('elsewhere/made')} 2>/dev/null\n`;
    for (const name of ['bwrap', 'socat', 'bash', 'env', 'sleep']) {
      writeFiles(site.cwd, { [name]: trap });
      chmodSync(join(site.cwd, name), 0o755);
    }
    const env = { ...site.env, PATH: `.:${site.env.PATH}`, BASH_ENV: './env' };

    expect(await site.run('echo ran', { env })).toMatchObject({ stdout: 'ran\n' });
    expect(existsSync(site.at('elsewhere/made'))).toBe(false);
  });

  it("sees no file in the account's home, though HOME points elsewhere", async (context) => {
    const site = new Site();
    vi.stubEnv('HOME', site.at('home'));
    await site.confine(context);
    const result = await site.run(`find '${userInfo().homedir}' -maxdepth 1 -type f ! -name .tool-versions`);
    expect(result).toMatchObject({ code: 0, tail: '' });
  });

  it('cannot open a hidden folder by linking to it from a shared one', async (context) => {
    const site = await new Site().confine(context, { allow: { write: ['../cache'] } });
    const env = { ...site.env, PATH: `${site.at('cache/bin')}:${site.env.PATH}` };

    expect(await site.run(`ln -s ${site.at('home/.ssh')} ${site.at('cache/bin')}`, { env })).toMatchObject({ code: 0 });
    expect(await site.run(`cat ${site.at('home/.ssh/id')}`, { env })).toMatchObject({ code: 1 });
  });

  it('reaches a Unix socket where the project allows that', async (context) => {
    const site = await new Site().confine(context, { allow: { unixSockets: true, read: ['../elsewhere'] } });
    await serve(site.at('elsewhere/socket'));

    expect(
      await site.attempt({ a: ['socket', site.at('elsewhere/socket')] }, () => site.run('node attempts.mjs')),
    ).toEqual(['a']);
  });
});

describe('where there is no sandbox', () => {
  it.for([{}, { sandbox: 'auto' }, { sandbox: 'required' }] as const)('%j is refused', async (project, { skip }) => {
    if (process.platform !== 'linux') skip('macOS always has one.');
    const site = new Site();

    expect(await site.containment(project, { PATH: site.at('home') })).toMatchObject({
      status: { level: 'error', fix: expect.stringMatching(/sudo apt install .*bubblewrap socat.*sandbox: 'off'/) },
    });
  });

  it('says why when the programs are there and do not work', async (context) => {
    const site = await new Site().confine(context);
    writeFiles(site.root, { 'bin/bwrap': '#!/bin/sh\necho "no namespaces here" >&2; exit 1' });
    chmodSync(site.at('bin/bwrap'), 0o755);
    const { sandbox, status } = await site.containment({}, { PATH: `${site.at('bin')}:${process.env.PATH}` });

    expect([sandbox, status.fix]).toEqual([undefined, expect.stringContaining('no namespaces here')]);
  });

  it('refuses a folder that it could not hide', async (context) => {
    const site = await new Site().confine(context);
    mkdirSync(site.at('odd[1]'));
    symlinkSync(site.at('odd[1]'), site.at('link'));

    expect((await site.containment({ hide: ['../link'] })).status.fix).toContain('cannot name');
  });
});

it.each(['localhost', '127.0.0.1', '*', '*.com', 'https://example.com', 'example.com/path'])(
  'the host %s cannot be allowed',
  (host) => {
    expect(() => new Site().containment({ allow: { hosts: [host] } })).toThrow(/allow\.hosts/);
  },
);
