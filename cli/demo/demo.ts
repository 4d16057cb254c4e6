import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SCRIPTED_KEY } from '../../adapters/agents/scripted-model/script.ts';
import { startScriptedModel } from '../../adapters/agents/scripted-model/server.ts';
import { osAccount } from '../../api/access/local.ts';
import { CONFIG_FILE, checkConfig, type LoadedConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import { PermanentError } from '../../domain/faults.ts';
import { startFactory } from '../../workers/factory.ts';
import { sandboxStatus } from '../../workers/host-project.ts';
import { wire } from '../../workers/projects.ts';
import { findFreePorts } from '../../workers/temporal/free-ports.ts';
import { type Attendant, askAtPrompt, atTerminal, attend } from '../attend.ts';
import { askedToStop, runUntil } from '../commands/parts.ts';
import { complain, type GlobalOptions, print, show } from '../output.ts';
import { clientOf } from '../session.ts';
import { startSurfaces } from '../surfaces.ts';
import { createRepository, type Scenario } from './scenario.ts';
import { shopScenario } from './shop.ts';
import { siteScenario } from './site.ts';

/** Enough to find programs and to install Temporal. No credential and no other factory's setting is among them. */
const NEEDED = /^(PATH|HOME|LANG|XDG_\w+|TEMPORAL_CLI_PATH|(CONDA|MAMBA)_?\w+|SSL_CERT_\w+|(HTTPS?|NO)_PROXY)$/i;

const NO_SANDBOX =
  'This machine has none. The demo runs only its own script, so it goes on. A real project needs one, and `jidoka doctor` says how to get it.';

const agreeing =
  (tell: (text: string) => void, answer: string): Attendant =>
  async ({ kind }) => {
    if (kind === 'park') return null;
    tell(kind === 'question' ? `> ${answer}\n` : '> Approve\n');
    return kind === 'question' ? { kind: 'answer', text: answer } : { kind: 'approve' };
  };

export async function demo(options: GlobalOptions & { auto?: boolean; brief?: boolean }): Promise<void> {
  const asked = askedToStop();
  const tell = options.json ? complain : print;
  const dir = await mkdtemp(join(tmpdir(), 'jidoka-demo-'));
  const { port } = await findFreePorts({ port: 0 });
  const scenario = options.brief ? siteScenario(dir, port) : shopScenario;
  const model = await startScriptedModel(scenario.script);
  try {
    tell(
      'Temporal, git and Claude Code are real here. The model is scripted, so nothing is sent anywhere or charged.\n',
    );
    await Promise.all([createRepository(join(dir, 'shop'), scenario.files), mkdir(join(dir, 'cards'))]);
    const confined = demoConfig(dir, model.url, scenario, 'auto');
    const [sandbox] = await Promise.all(Object.values(confined.projects).map((shop) => sandboxStatus(confined, shop)));
    // Every command here is the demo's own, so it can do without a sandbox.
    const wiring = await wire(sandbox?.level === 'ok' ? confined : demoConfig(dir, model.url, scenario, 'off'));
    const factory = await startFactory(wiring);
    const unattended = options.auto || options.json || !atTerminal();
    const attendant = unattended ? agreeing(tell, scenario.answer) : askAtPrompt;
    let done = false;
    const carry = async (): Promise<void> => {
      const client = clientOf(wiring, factory.gateway).as({ ...osAccount(process.env), via: 'cli' });
      const surfaces = await startSurfaces(wiring, clientOf(wiring, factory.gateway));
      tell(`Board: ${await surfaces.signInLink(osAccount(process.env))}\nTemporal UI: ${surfaces.uiUrl}`);
      tell(
        `Sandbox: ${sandbox?.level === 'ok' ? sandbox.text : NO_SANDBOX}\n\n${options.brief ? 'Brief' : 'Card'}: ${scenario.title}\n`,
      );
      const card = await attend(client, await scenario.begin(client), attendant, options.json).finally(surfaces.stop);
      if (card.stage !== 'done') throw new PermanentError(`The demo ended with nothing merged. ${card.status}`);
      const ending = await scenario.ending(client, card);
      show(options, card, () => `\n${ending}`);
      done = true;
      if (unattended || !scenario.close) return;
      tell('Press Ctrl-C to stop it.');
      await asked;
    };
    await runUntil(Promise.race([asked, carry()]), factory);
    if (!done) throw new PermanentError('The demo was stopped before its end.');
  } finally {
    await scenario.close?.();
    await model.close();
    await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  }
}

function demoConfig(dir: string, baseUrl: string, { project }: Scenario, sandbox: 'auto' | 'off'): LoadedConfig {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => NEEDED.test(name)));
  const config: Config = {
    stateDir: 'state',
    api: { port: 0 },
    projects: { shop: { repo: 'shop', base: 'main', agent: { kind: 'claude-code', baseUrl }, sandbox, ...project } },
  };
  return checkConfig(config, join(dir, CONFIG_FILE), { ...env, ANTHROPIC_API_KEY: SCRIPTED_KEY });
}
