import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { CONFIG_FILE, checkConfig, loadConfig, loadSecrets } from '../../config/load.ts';
import { dollars } from '../../domain/budget/usage.ts';
import { PermanentError } from '../../domain/faults.ts';
import { CHARTER_FILE } from '../../domain/gate/charter.ts';
import { sourceOf } from '../../domain/gate/services.ts';
import { clip } from '../../domain/limits.ts';
import { breakageLines, registriesText } from '../doctor/gate-check.ts';
import type { LeftOut } from '../init/choose-gate.ts';
import { keepEnvOutOfGit, lookAround } from '../init/clone.ts';
import { configText, withNewCommands } from '../init/config-text.ts';
import { AGENT_CAP_USD, type FindFlags, type Found, findCommands } from '../init/find-commands.ts';
import { accountLines, convertSymphony } from '../init/symphony/convert.ts';
import { convertedVendors, secretsOf, type VendorFlags, vendorsFor } from '../init/vendors.ts';
import { type GlobalOptions, show } from '../output.ts';

const IGNORE_CARDS =
  '# Jidoka drops a card when its file is deleted, so `git stash -u` and `git clean` must skip these files.\n*\n';

type Options = GlobalOptions & VendorFlags & FindFlags & { from?: string };

export async function init(options: Options): Promise<void> {
  const file = resolve(options.config ?? CONFIG_FILE);
  if (existsSync(file) && options.agent && !options.from) return findAgain(file, options);
  if (existsSync(file)) throw new PermanentError(`${file} exists already. Edit it, or delete it and run this again.`);
  const here = await lookAround(dirname(file), options.project);
  const env = await loadSecrets(file);
  const converted = options.from ? await convertSymphony(options.from, here, options.tracker, env) : undefined;
  const clone = { ...here, base: converted?.base ?? here.base };
  const { name, repo, base } = clone;
  const vendors = converted ? convertedVendors(converted, options, repo) : vendorsFor(options, repo);
  const { tracker, codeHost } = vendors;
  const projects = { [name]: { repo, base, ...vendors, ...converted?.project } };
  const config = checkConfig({ ...converted?.top, projects }, file, env);
  const found = await findCommands(config, clone, { ...options, setup: converted?.setup });
  const symphony = converted?.account(found);

  const cards = resolve(dirname(file), String(tracker.dir ?? '.'));
  const made = await mkdir(cards, { recursive: true });
  if (made && tracker.dir) await writeFile(join(cards, '.gitignore'), IGNORE_CARDS);
  await writeFile(file, configText(clone, vendors, found, converted));
  const ignored = await keepEnvOutOfGit(dirname(file));
  const secrets = secretsOf(vendors);

  show(options, { file, name, repo, base, ...found, ...vendors, secrets, symphony }, () =>
    [
      `Wrote ${relative('.', file)}.`,
      `  Repository  ${repo}`,
      `  Base        ${base}`,
      `  Cards       ${tracker.dir ?? tracker.kind}`,
      `  Merges      ${codeHost.kind}`,
      ...commandLines(found, options),
      ...(symphony ? ['', ...accountLines(symphony), '', 'Install @openai/codex-sdk beside Jidoka.'] : []),
      ...(ignored ? [] : ['Git tracks .env, so put no secret in it. `git rm --cached .env` stops tracking it.']),
      ...(secrets.length > 0 ? [`Set ${secrets.join(', ')}, in the environment or in .env.`] : []),
      'Next: `jidoka doctor`, then `jidoka up`, and in another terminal `jidoka add "TITLE"`.',
    ].join('\n'),
  );
}

/** With the agent and the settings of the file that is there. It changes that file's commands and nothing else. */
async function findAgain(file: string, options: Options): Promise<void> {
  const config = await loadConfig(file);
  const [only, ...others] = Object.keys(config.projects);
  const clone = await lookAround(dirname(file), options.project ?? (others.length === 0 ? only : undefined));
  const found = await findCommands(config, clone, { ...options, again: true });
  const proved = found.commands?.problem === null ? found.commands : null;
  const text = proved && others.length === 0 && withNewCommands(await readFile(file, 'utf8'), proved);
  if (text) await writeFile(file, text);
  if (!proved) process.exitCode = 1;
  const ending = text ? `Wrote them to ${relative('.', file)}.` : proved ? 'Put them in the configuration.' : [];
  show(options, { file, written: Boolean(text), ...found }, () =>
    commandLines(found, options).concat(ending).join('\n'),
  );
}

function verdictOf({ commands, chartered, failure }: Found): string {
  if (failure) return `No commands could be tested. ${failure}`;
  if (!commands)
    return chartered
      ? `The commands come from ${CHARTER_FILE}.`
      : 'No gate was found. Add your test command to the gate in the configuration.';
  if (commands.problem) return `These commands are not confirmed to work. ${commands.problem}`;
  return `These commands come from ${commands.source}, and pass on the base.`;
}

function commandLines(found: Found, { agent, quick }: Options): string[] {
  const { commands, chartered, failure, registries, services, serviceNotes, costUsd } = found;
  const { commit, signOff, preCommit = [], commitCheck = [] } = found.conventions.keys;
  const row = (label: string, items: string[]): string[] =>
    items.map((item, index) => `  ${(index === 0 ? label : '').padEnd(12)}${item}`);
  const leftOut = (checks: LeftOut[]): string[] =>
    row(
      'Left out',
      checks.map(({ command, why }) => `${command} (${why})`),
    );
  const offer = `To let the agent find the commands, for at most ${dollars(AGENT_CAP_USD)}, run \`jidoka init --agent\`.`;
  return [
    ...row(
      'Services',
      Object.entries(services).map(([name, service]) => `${name} (${sourceOf(service)})`),
    ),
    ...row('Set-up', commands?.setup ?? []),
    ...row('Gate', commands?.gate ?? []),
    ...leftOut(commands?.leftOut ?? []),
    ...row(
      'Not taken',
      found.notTaken.map((line) => clip(line, 100)),
    ),
    ...row('Commits', [commit ?? [], signOff ? 'signed off' : []].flat()),
    ...row('Hooks', [...preCommit, ...commitCheck]),
    ...leftOut(found.conventions.leftOut),
    ...row('Registries', registries.length > 0 ? registries.map((registry) => registriesText([registry])) : []),
    '',
    ...serviceNotes,
    verdictOf(found),
    ...(found.notTaken.length > 0
      ? ['Your CI also runs what is not taken. Add any check of it that the gate lacks.']
      : []),
    ...breakageLines(commands?.breakages ?? []).map(({ text }) => text),
    ...(costUsd > 0 ? [`The agent spent ${dollars(costUsd)}.`] : []),
    ...(commands?.problem === null || chartered || failure || agent || quick ? [] : [offer]),
  ];
}
