// Takes the credentials that set-up left out of a checkout, and out of its temporary folder, where its home is.
import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { base64Groups } from '../secrets/mask.ts';
import { formatOf } from './formats.ts';
import { knownKeysOf, PIP_FILE, USER_FILES } from './machine.ts';
import { readSettings, withoutLogins } from './settings.ts';

const LOGINS = [
  ...['.netrc', '.git-credentials', '.config/git/credentials', '.pypirc', '.gem/credentials', '.docker/config.json'],
  ...['.cargo/credentials', '.cargo/credentials.toml', '.m2/settings-security.xml', '.config/pypoetry/auth.toml'],
  ...['.config/pnpm/auth.ini', '.config/gh/hosts.yml', '.local/share/uv/credentials', '.aws', '.npm/_logs'],
];
const GIT_FILES = ['.gitconfig', '.config/git/config'];
/** A shorter value would be found in many a file by chance. */
const SHORTEST_SECRET = 8;

export async function removeCredentials(tmp: string, secrets: string[]): Promise<void> {
  const home = join(realpathSync(tmp), 'home');
  // A link could lead to any file of the host's.
  const own = (names: string[]): string[] =>
    names
      .map((name) => join(home, name))
      .filter((path) => existsSync(path) && realpathSync(dirname(path)) === dirname(path));
  const edit = async (names: string[], strip: (text: string, file: string) => string): Promise<void> => {
    for (const file of own(names).filter((path) => lstatSync(path).isFile())) {
      const text = strip(await readFile(file, 'utf8'), file);
      await rm(file);
      await writeFile(file, text);
    }
  };

  for (const path of own(LOGINS)) if (!lstatSync(path).isSymbolicLink()) await rm(path, { recursive: true });
  await edit(GIT_FILES, (text) => withoutLogins(text).replace(/^\s*extraheader\b.*$/gim, ''));
  await edit(
    [...USER_FILES.map(([, path]) => path), PIP_FILE],
    (text, file) => readSettings(knownKeysOf(file, text), formatOf(file)).text,
  );

  const spellings = spellingsOfAll(secrets);
  // What grep cannot read, an agent could make readable.
  if (spellings.length > 0) await execa('chmod', ['-R', 'u+rwX', tmp]);
  for (const file of await filesHolding(spellings, tmp)) await rm(file, { force: true });
}

/** Runs set-up, and takes out of the checkout each line that it wrote a secret into, as with a token in `.npmrc`. */
export async function leavingNoSecrets<T>(dir: string, secrets: string[], setUp: () => Promise<T>): Promise<T> {
  // What the repository says already, such as a user's name, is no secret.
  const all = spellingsOfAll(secrets);
  const texts = await Promise.all((await filesHolding(all, dir)).map((file) => readFile(file)));
  const spellings = all.filter((spelling) => !texts.some((text) => text.includes(spelling)));
  return setUp().finally(() => removeLines(dir, spellings));
}

async function removeLines(dir: string, spellings: string[]): Promise<void> {
  // A secret may be an ordinary word, which packages would hold too.
  for (const file of await filesHolding(spellings, dir, ['node_modules', 'site-packages', 'vendor'])) {
    const { mode } = lstatSync(file);
    const lines = (await readFile(file, 'latin1')).split(/(?<=\n)/);
    const bytes = spellings.map((spelling) => Buffer.from(spelling).toString('latin1'));
    await rm(file);
    const kept = lines.filter((line) => !bytes.some((spelling) => line.includes(spelling)));
    await writeFile(file, kept.join(''), { encoding: 'latin1', mode });
  }
}

const spellingsOfAll = (secrets: string[]): string[] =>
  secrets
    .flatMap((secret) => secret.split('\n'))
    .filter((line) => line.length >= SHORTEST_SECRET)
    .flatMap(spellingsOf);

async function filesHolding(spellings: string[], dir: string, passedOver: string[] = []): Promise<string[]> {
  if (spellings.length === 0) return [];
  const search = ['-r', '-l', '-F', '--null', '-D', 'skip', ...passedOver.map((name) => `--exclude-dir=${name}`)];
  const found = await execa('sh', ['-c', 'cat | grep "$@"', 'grep', ...search, '-f', '/dev/stdin', dir], {
    input: spellings.join('\n'),
    env: { LC_ALL: 'C' },
    reject: false,
  });
  if (found.exitCode !== 0 && found.exitCode !== 1) {
    throw new Error(`Could not search ${dir} for set-up's secrets: ${found.stderr}`);
  }
  return found.stdout.split('\0').filter(Boolean);
}

/** As it is, in a URL, and in base 64 after a user's name of any length. */
function spellingsOf(secret: string): string[] {
  const encoded = base64Groups(secret).map((bytes) => bytes.toString('base64'));
  return [secret, encodeURIComponent(secret), ...encoded];
}
