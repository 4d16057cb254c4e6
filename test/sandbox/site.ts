import { once } from 'node:events';
import { copyFileSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, type TestContext } from 'vitest';
import { createContainers } from '../../adapters/local/containers/containers.ts';
import { machineSettings } from '../../adapters/local/packages/machine.ts';
import { createPackages } from '../../adapters/local/packages/packages.ts';
import type { OpenSandbox } from '../../adapters/local/sandbox/sandbox.ts';
import { createProcesses } from '../../adapters/local/shell/processes.ts';
import { createShell } from '../../adapters/local/shell/shell.ts';
import { checkConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { Image, Sandbox } from '../../domain/ports/sandbox.ts';
import type { ShellCommand } from '../../domain/ports/shell.ts';
import { containmentFor } from '../../workers/host-project.ts';
import { folder, KEY } from '../agents/turn.ts';
import { type Bases, mirrorOf } from '../packages/bases.ts';
import { ENGINE_ENV, type ImageContents, importImage, needEngine } from '../support/images.ts';
import { writeFiles } from '../support/repository.ts';

type Project = Partial<Config['projects'][string]>;
export type Acts = Record<string, [way: string, target?: string | number]>;

/** A server of the test's own that answers everything, on a port or on a Unix socket. */
export async function serve(socket?: string, hear?: (url: string) => void): Promise<number> {
  const server = createServer(({ url = '' }, response) => {
    hear?.(url);
    response.end('here');
  });
  await once(socket ? server.listen(socket) : server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** Skips the test where there is no sandbox, except in CI. */
export function need({ skip }: TestContext, status: { level: string; fix?: string }): void {
  if (status.level === 'ok') return;
  if (process.env.CI === 'true') throw new Error(`There is no sandbox. ${status.fix}`);
  skip(`There is no sandbox. ${status.fix}`);
}

/** A machine in small. It is not in the temporary folder, which is hidden whole and would prove nothing. */
export class Site {
  readonly root = realpathSync(mkdtempSync('/var/tmp/jidoka-site-'));
  readonly at = (path: string) => join(this.root, path);
  readonly cwd = this.at('state/worktrees/a/work');
  readonly tmp = folder();
  readonly factoryEnv: Record<string, string> = {
    PATH: `${this.at('home/.local/bin')}:${this.at('home')}:${process.env.PATH}`,
    HOME: this.at('home'),
    ...ENGINE_ENV,
    ANTHROPIC_API_KEY: KEY,
    TEMPORAL_TLS_CLIENT_KEY_PATH: this.at('elsewhere/client.pem'),
  };
  readonly env: Record<string, string> = { PATH: this.factoryEnv.PATH, HOME: this.at('home'), TMPDIR: this.tmp };
  sandbox?: OpenSandbox;
  image?: Image;
  /** What `doctor` says of it. */
  status = '';
  borrowed = () => [this.at('state/mirrors/own.git')];

  constructor() {
    onTestFinished(() => rmSync(this.root, { recursive: true, force: true }));
    const files = [
      ...['home/.ssh/id', 'home/.nvm/node', 'home/.local/bin/tool', 'home/.local/share/keyring', 'home/sdk/tool'],
      ...['config/.env', 'config/cards/A.md', 'cache/old', 'state/temporal.db', 'state/worktrees/b/work/code'],
      ...['state/mirrors/own.git/objects/pack', 'state/mirrors/other.git/objects/pack', 'state/worktrees/a/work/code'],
      ...['elsewhere/open', 'elsewhere/client.pem', 'elsewhere/private/file', 'shop/.env'],
    ];
    writeFiles(this.root, Object.fromEntries(files.map((file) => [file, 'text'])));
  }

  config(project: Project, env = this.factoryEnv) {
    const written = { stateDir: '../state', projects: { shop: { repo: '../shop', ...project } } };
    return checkConfig(written, this.at('config/temporal.config.ts'), env);
  }

  containment(project: Project, env = this.factoryEnv) {
    const config = this.config(project, env);
    return containmentFor(config, config.projects.shop, this.borrowed);
  }

  async confine(context: TestContext, project: Project = {}) {
    const { sandbox, status } = await this.containment(project);
    need(context, status);
    onTestFinished(() => sandbox?.close());
    this.sandbox = sandbox;
    this.status = status.text;
    return this;
  }

  /** As `confine`, but every program runs in a container. By default its image has Node. */
  async contain(context: TestContext, project: Project = {}, contents: ImageContents = { programs: ['node'] }) {
    const name = await importImage(await needEngine(context), contents);
    const own = (await this.confine(context, project)).sandbox as OpenSandbox;
    const { stateDir, projects, dir } = this.config(project);
    const surroundings = { dir, env: this.factoryEnv };
    const options = {
      sandbox: own,
      mirror: mirrorOf({}) as Mirror,
      stateDir,
      limits: projects.shop.limits,
      surroundings,
    };
    const { images, sandbox } = createContainers(options);
    const order = {
      signal: context.signal,
      timeout: 60_000,
      group: createProcesses(this.at('state/processes')).group('image'),
      log() {},
    };
    const result = await images.prepare({ kind: 'named', name, env: {}, namedIn: null }, order);
    if (result.kind !== 'ready') throw new Error(result.text);
    this.image = result.image;
    const forAgent = { image: result.image, adopt: () => () => {}, forAgent: true };
    this.sandbox = {
      ...own,
      enclose: (asked) => (sandbox as Sandbox).enclose({ ...asked, container: asked.container ?? forAgent }),
    };
    return this;
  }

  packages(bases: Bases, secrets: string[] = []) {
    const settings = () => machineSettings(this.factoryEnv, this.at('home'));
    const cacheDir = this.at('state/packages');
    return createPackages({
      mirror: mirrorOf(bases),
      sandbox: this.sandbox,
      cacheDir,
      settings,
      secrets: () => secrets,
    });
  }

  release = (command: string, more: Partial<ShellCommand> = {}) => this.run(command, more, this.sandbox?.forReleases);

  run(command: string, more: Partial<ShellCommand> = {}, sandbox: Sandbox | undefined = this.sandbox) {
    const { cwd, env } = this;
    const group = createProcesses(this.at('state/processes')).group('test');
    onTestFinished(() => group.end());
    const signal = new AbortController().signal;
    return createShell(sandbox).run({
      command,
      cwd,
      env,
      image: this.image,
      group,
      signal,
      timeout: 60_000,
      log() {},
      ...more,
    });
  }

  /** `play` has to run `node attempts.mjs` in the checkout. Gives the names of the acts that worked. */
  async attempt(acts: Acts, play: () => Promise<unknown>): Promise<string[]> {
    copyFileSync(new URL('./attempts.mjs', import.meta.url), join(this.cwd, 'attempts.mjs'));
    writeFiles(this.cwd, { 'attempts.json': JSON.stringify(acts) });
    const record = join(this.tmp, 'attempted.json');
    const ending = await play();
    expect(existsSync(record), JSON.stringify(ending)).toBe(true);
    const worked = JSON.parse(readFileSync(record, 'utf8'));
    const written = Object.values(acts).flatMap(([way, target]) => (way === 'write' ? String(target) : []));
    const names = Object.entries(acts)
      .filter(([name, [way, target]]) => (way === 'write' ? existsSync(String(target)) : worked[name]))
      .map(([name]) => name);
    for (const file of [record, ...written]) rmSync(file, { force: true });
    return names;
  }
}
