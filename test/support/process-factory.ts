import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createProcesses } from '../../adapters/local/shell/processes.ts';
import { JidokaClient } from '../../api/client.ts';
import { checkConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import { type Wiring, wire } from '../../workers/projects.ts';
import { connectTo } from '../../workers/temporal/connection.ts';
import { type EmbeddedServer, startEmbeddedServer } from '../../workers/temporal/embedded.ts';
import { PlayingAgent } from './playing-agent.ts';
import { until } from './story.ts';

export const BUILT = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const COMMANDS = { control: ['worker', '--role', 'control'], host: ['worker', '--role', 'host'], api: ['serve'] };

const hasExited = (child: ChildProcess) => child.exitCode !== null || child.signalCode !== null;

/** The built `jidoka`, one process for each part, each with a state folder of its own. `JIDOKA_BIN` names another build. */
export class ProcessFactory {
  server?: EmbeddedServer;
  /** That of the last client. */
  wiring!: Wiring;
  private readonly children = new Map<string, ChildProcess>();
  private readonly lines: (() => Promise<void>)[] = [];
  private readonly env: Record<string, string | undefined>;

  /** `config` has to be plain JSON. Where it names no Temporal server, call `startServer` first. */
  constructor(
    readonly dir: string,
    readonly config: Config,
    env: Record<string, string> = {},
  ) {
    this.env = { PATH: process.env.PATH, HOME: dir, ...env };
    mkdirSync(dir, { recursive: true });
    process.once('exit', this.killAll);
  }

  /** After a kill it comes back on the same file and port. */
  async startServer() {
    const last = this.server;
    await last?.stop();
    const settings = { stateDir: join(this.dir, 'server'), env: process.env, freePorts: true };
    this.server = await startEmbeddedServer({ ...settings, progress: console.error });
    if (last && last.address !== this.server.address) throw new Error(`Something else took ${last.address}.`);
    this.config.temporal = { ...this.config.temporal, address: this.server.address };
  }

  /** Starts a part under a name, which is also a host's id, and gives its `ready` line. `within` runs it, as `ip netns exec` does. */
  async start(
    part: keyof typeof COMMANDS,
    name: string = part,
    bin = process.env.JIDOKA_BIN ?? BUILT,
    within: string[] = [],
  ) {
    const file = join(this.dir, `${name}.config.ts`);
    // An agent that plays in the test's own process has to have the same name in the others.
    const json = JSON.stringify(this.configOf(name), (_, value) => (value instanceof PlayingAgent ? 'PLAYING' : value));
    writeFileSync(file, `export default ${json.replaceAll('"PLAYING"', '{ run() {} }')};\n`);
    const seen = this.log(name).length;
    const log = openSync(join(this.dir, `${name}.log`), 'a');
    const [program, ...args] = [...within, process.execPath, bin, ...COMMANDS[part], '--config', file];
    const child = spawn(program, args, { cwd: this.dir, env: this.env, stdio: ['ignore', log, log] });
    closeSync(log);
    this.children.set(name, child);
    return until(
      `${name} being ready`,
      () => {
        if (hasExited(child)) throw new Error(`${name} has exited:\n${this.log(name).slice(seen)}`);
        return /^ready.*\n/m.exec(this.log(name).slice(seen))?.[0];
      },
      180,
    );
  }

  log(name: string) {
    const file = join(this.dir, `${name}.log`);
    return existsSync(file) ? readFileSync(file, 'utf8') : '';
  }

  pid = (name: string) => (name === 'server' ? this.server?.pid : this.children.get(name)?.pid) as number;

  /** The parts that have exited though nobody killed them. */
  crashed = () => [...this.children].flatMap(([name, child]) => (hasExited(child) ? name : []));

  /** For that process alone, so what it started lives on. */
  async kill(name: string, signal: NodeJS.Signals = 'SIGKILL') {
    if (name === 'server') return this.server?.stop();
    const child = this.children.get(name);
    this.children.delete(name);
    if (!child || hasExited(child)) return;
    child.kill(signal);
    await once(child, 'exit');
  }

  /** Ends all that a host has started. */
  async endPrograms(name: string) {
    for (const folder of ['host', 'host/releases'])
      await createProcesses(join(this.dir, name, folder, 'processes')).endAll();
  }

  /** As when a machine is gone: the host, all that it started, and its disk. */
  async lose(name: string) {
    await this.kill(name);
    await this.endPrograms(name);
    rmSync(join(this.dir, name), { recursive: true, force: true, maxRetries: 5 });
  }

  /** A client in this process. */
  async connect() {
    const wiring = await wire(checkConfig(this.configOf('control'), join(this.dir, 'temporal.config.ts'), this.env));
    const { gateway, close } = await connectTo(wiring.config);
    this.lines.push(close);
    this.wiring = wiring;
    return new JidokaClient(gateway, wiring.projects, wiring.artifacts);
  }

  async close() {
    await Promise.race([Promise.all(this.lines.map((close) => close())), sleep(1000)]);
    for (const name of [...this.children.keys()]) {
      await this.kill(name);
      await this.endPrograms(name);
    }
    await this.server?.stop();
    process.off('exit', this.killAll);
  }

  private configOf(name: string): Config {
    return { ...this.config, stateDir: name, api: { port: 0 }, host: { ...this.config.host, id: name } };
  }

  private readonly killAll = () => {
    for (const child of this.children.values()) child.kill('SIGKILL');
    this.server?.stop();
  };
}
