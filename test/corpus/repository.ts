import { mkdtempSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { SCRIPTED_KEY, type Script, step } from '../../adapters/agents/scripted-model/script.ts';
import { startScriptedModel } from '../../adapters/agents/scripted-model/server.ts';
import { removeFolder } from '../../adapters/local/disk/files.ts';
import { messageOf } from '../../domain/faults.ts';
import { git } from '../support/repository.ts';
import { until } from '../support/story.ts';

const BIN = resolve('dist/cli/main.js');
/** Nothing that leads to a real model or another factory. The package managers' settings stay. */
const WITHHELD = /^(ANTHROPIC|CLAUDE|OPENAI|JIDOKA|TEMPORAL_(?!CLI)|npm_|INIT_CWD)/;
const BROKEN = 'Break the build';
const LONGEST_CARD = 1800;

export interface Result {
  name: string;
  commit: string;
  setup: string[];
  gate: string[];
  doctor: string;
  good: string;
  broken: string;
  seconds: number;
  /** `wrong`: `doctor` said that it was ready, and a card proved otherwise. */
  verdict: 'works' | 'refused' | 'wrong';
}

/** Adds a line to one source file, a comment or else nonsense, and runs the tests as an agent would. */
function scriptFor(target: { file: string; tests: string }): Script {
  return ({ role, prompt }) => {
    const { file, tests } = target;
    const comment = /\.(py|rb|ex)$/.test(file) ? '# A note.' : /\.c$/.test(file) ? '/* A note. */' : '// A note.';
    const line = prompt.includes(BROKEN) ? ') no code (' : comment;
    const check = `grep -qF '${line}' '${file}'`;
    const scope = { in: [file], out: [] };
    const contract = {
      outcome: 'It has the line.',
      acceptance: [{ text: 'It is there.', check }],
      scope,
      questions: [],
    };
    if (role === 'draft') return [step.bash(check), step.output(contract)];
    if (role === 'readiness') return [step.output({ ready: true })];
    if (role === 'review') return [step.output({ findings: [] })];
    if (role !== 'implement') return [step.output({ status: 'plan_wrong', reason: 'The gate is red.' })];
    const done = step.output({ status: 'done', summary: 'Added the line.', files: [file] });
    // Python's formatters want two empty lines after a function.
    const gap = '\\n'.repeat(file.endsWith('.py') ? 2 : 1);
    return [step.bash(`printf '${gap}%s\\n' '${line}' >> '${file}'`), step.bash(tests), done];
  };
}

export async function tryRepository(name: string, source: string, keep: boolean): Promise<Result> {
  const startedAt = Date.now();
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'jidoka-corpus-')));
  const [origin, cwd] = [join(dir, 'origin.git'), join(dir, name)];
  git(dir, 'clone', '--bare', source, origin);
  git(dir, 'clone', origin, cwd);
  const tip = () => git(origin, 'rev-parse', 'HEAD');
  const commit = tip().slice(0, 7);
  const result: Result = {
    name,
    commit,
    setup: [],
    gate: [],
    doctor: '',
    good: '',
    broken: '',
    seconds: 0,
    verdict: 'wrong',
  };

  const target = { file: '', tests: 'true' };
  const model = await startScriptedModel(scriptFor(target));
  const inherited = Object.entries(process.env).filter(([variable]) => !WITHHELD.test(variable));
  const env = {
    ...Object.fromEntries(inherited),
    // `npm run` puts Jidoka's own tools first.
    PATH: process.env.PATH?.replace(/[^:]*(node_modules\/\.bin|node-gyp-bin):/g, ''),
    XDG_DATA_HOME: join(dir, 'data'),
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: SCRIPTED_KEY,
  };
  const start = (...args: string[]) =>
    execa(process.execPath, [BIN, ...args], { cwd, env, extendEnv: false, reject: false, stdin: 'ignore', all: true });
  async function jidoka(...args: string[]) {
    const { stdout, all } = await start(...args, '--json');
    writeFileSync(join(dir, `${args[0]}.log`), all);
    const value = JSON.parse(stdout);
    if (value.error) throw new Error(value.error);
    return value;
  }

  /** Approves all that is asked, and gives the card once it has ended or parked. */
  async function carry(title: string) {
    const { key } = await jidoka('add', title);
    const probe = async () => {
      const card = await jidoka('status', key);
      if (['contract', 'merge'].includes(card.ask?.kind)) await jidoka('approve', key, '--ask', card.ask.id);
      const stopped = card.stage === 'done' || (card.ask?.kind === 'park' && card.ask.reason !== 'no_host');
      return stopped ? card : new Promise((done) => setTimeout(done, 3000, null));
    };
    const card = await until(title, probe, LONGEST_CARD);
    writeFileSync(join(dir, `${key}.log`), (await start('logs', key)).all);
    return card;
  }

  async function carryBoth() {
    const good = await carry('Add a note');
    const merged = tip();
    const landed = good.mergedCommit === merged && git(origin, 'show', '--name-only', '--format=') === target.file;
    result.good = landed ? 'merged' : good.status;
    const broken = await carry(BROKEN);
    const stopped = tip() === merged && broken.ask?.text.includes('The gate is red.');
    result.broken = stopped ? 'red, not merged' : broken.status;
    if (landed && stopped) result.verdict = 'works';
  }

  try {
    const { commands, file } = await jidoka('init');
    // Another factory on this machine may have the usual port.
    writeFileSync(file, readFileSync(file, 'utf8').replace('export default {', '$& api: { port: 0 },'));
    Object.assign(result, { setup: commands?.setup ?? [], gate: commands?.gate ?? [] });
    const lines = await jidoka('doctor');
    const said = (level: string) =>
      lines.flatMap((line) => (line.level === level && !/probe$/.test(line.subject) ? line.text.split('\n')[0] : []));
    result.doctor = [said('error').length > 0 ? 'Refuses.' : 'Ready.', ...said('error'), ...said('warning')].join(' ');
    if (said('error').length > 0) result.verdict = 'refused';
    else {
      const size = (path: string) => statSync(join(cwd, path)).size;
      target.file = commands.breakages.map(({ path }) => path).sort((a, b) => size(a) - size(b))[0];
      if (!target.file) throw new Error(`\`init\` has named no source file. ${commands.problem ?? ''}`);
      target.tests = result.gate.join(' && ');
      const up = start('up');
      let output = '';
      up.all.on('data', (text) => (output += text));
      try {
        await until('`up`', () => /^ready/m.test(output) || up.exitCode !== null, 300);
        await carryBoth();
      } finally {
        up.kill('SIGTERM');
        writeFileSync(join(dir, 'up.log'), (await up).all);
      }
    }
  } catch (error) {
    result.broken = `Failed: ${messageOf(error)}`;
  } finally {
    await model.close();
    if (keep) console.error(`${name} is kept in ${dir}`);
    else await removeFolder(dir);
  }
  return { ...result, seconds: Math.round((Date.now() - startedAt) / 1000) };
}
