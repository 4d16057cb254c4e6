import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { gitIn, withoutPassword } from '../../adapters/git/run.ts';
import { CHARTER_FILE } from '../../domain/charter.ts';
import { PermanentError } from '../../domain/faults.ts';
import { CONFIG_FILE, checkConfig } from '../../workers/config/load.ts';
import { guessCommands } from '../init-guesses.ts';
import { secretsOf, type VendorFlags, type Vendors, vendorsFor } from '../init-vendors.ts';
import { type GlobalOptions, show } from '../output.ts';

const IGNORE_CARDS =
  '# A card whose file goes is dropped, so `git stash -u` and `git clean` have to pass these over.\n*\n';

interface Found {
  name: string;
  repo: string;
  base: string;
  /** Null when the repository has a charter. */
  commands: { setup: string[]; gate: string[] | null } | null;
}

export async function init(options: GlobalOptions & VendorFlags): Promise<void> {
  const file = resolve(options.config ?? CONFIG_FILE);
  if (existsSync(file)) throw new PermanentError(`${file} exists already. Edit it, or delete it and run this again.`);
  const found = await lookAround(dirname(file), options.project);
  const vendors = vendorsFor(options, found.repo);
  const { tracker, codeHost } = vendors;
  checkConfig({ projects: { [found.name]: { repo: found.repo, ...vendors } } }, file, {});
  const cards = resolve(dirname(file), String(tracker.dir ?? '.'));
  const made = await mkdir(cards, { recursive: true });
  if (made && tracker.dir) await writeFile(join(cards, '.gitignore'), IGNORE_CARDS);
  await writeFile(file, configText(found, vendors));
  const secrets = secretsOf(vendors);

  const gate = found.commands
    ? (found.commands.gate?.join(', ') ?? 'none was found, so name one in the file')
    : `from ${CHARTER_FILE}`;
  show(options, { file, ...found, ...vendors, secrets }, () =>
    [
      `Wrote ${relative('.', file)}.`,
      `  Repository  ${found.repo}`,
      `  Base        ${found.base}`,
      `  Gate        ${gate}`,
      `  Cards       ${tracker.dir ?? tracker.kind}`,
      `  Merges      ${codeHost.kind}`,
      '',
      ...(secrets.length > 0
        ? [`Set ${secrets.join(', ')}, in the environment or in a .env file that git ignores.`]
        : []),
      'Next: `jidoka doctor`, then `jidoka up`, and in another terminal `jidoka add "TITLE"`.',
    ].join('\n'),
  );
}

async function lookAround(configDir: string, project?: string): Promise<Found> {
  const git = gitIn(process.env);
  const ask = async (...args: string[]): Promise<string> =>
    (await git(args, { cwd: process.cwd(), remote: { url: '.' }, accept: [1, 2, 128] })).stdout.trim();
  const root = await ask('rev-parse', '--show-toplevel');
  if (!root)
    throw new PermanentError('This folder is in no git repository. Run `jidoka init` inside the one to work on.');

  const remotes = (await ask('remote')).split('\n');
  const remote = remotes.includes('origin') ? 'origin' : remotes[0];
  const url = remote && (await ask('remote', 'get-url', remote));
  if (!url && !(await ask('rev-parse', '--quiet', '--verify', 'HEAD')))
    throw new PermanentError('This repository has no commits and no remote. Make a first commit.');
  const remoteHead =
    remote && (await ask('symbolic-ref', '--quiet', '--short', `refs/remotes/${remote}/HEAD`)).slice(remote.length + 1);
  const local = (path: string): string => relative(configDir, resolve(root, path)) || '.';
  return {
    name:
      project ??
      (basename(root)
        .replace(/[^\p{L}\p{N}_.-]+/gu, '-')
        .replace(/^[_.-]+/, '')
        .slice(0, 60) ||
        'main'),
    repo: url && /^[^/]+:/.test(url) ? url.replace(/^https?:.*/, withoutPassword) : local(url || '.'),
    base: remoteHead || (await ask('branch', '--show-current')) || 'main',
    commands: existsSync(join(root, CHARTER_FILE)) ? null : (guessCommands(root) ?? { setup: [], gate: null }),
  };
}

function configText({ name, repo, base, commands }: Found, vendors: Vendors): string {
  const text = JSON.stringify;
  const list = (items: string[]): string => `[${items.map((item) => text(item)).join(', ')}]`;
  const choice = (keys: object): string =>
    `{ ${Object.entries(keys)
      .map(([key, value]) => `${key}: ${text(value)}`)
      .join(', ')} }`;
  const gate = commands?.gate ? `gate: ${list(commands.gate)},` : '// gate: ["make test"],';
  const charter = commands
    ? `// Every change has to pass the gate in a clean checkout. A ${CHARTER_FILE} on the base branch overrides these.
      setup: ${list(commands.setup)},
      ${gate}`
    : `// The set-up and the gate come from ${CHARTER_FILE} on the base branch.`;
  return `// Jidoka's configuration. Secrets go in the environment, or in .env beside this file.
export default {
  projects: {
    ${text(name)}: {
      repo: ${text(repo)},
      base: ${text(base)},
      ${Object.entries(vendors)
        .map(([key, keys]) => `${key}: ${choice(keys)},`)
        .join('\n      ')}
      // It uses ANTHROPIC_API_KEY, or else your Claude Code login.
      agent: { kind: "claude-code" },
      ${charter}
      // You approve each contract and each merge. Also: approve-contract, approve-merge, lights-out.
      autonomy: "supervised",
      budget: { turnUsd: 20, cardUsd: 75, dayUsd: 300 },
    },
  },
};
`;
}
