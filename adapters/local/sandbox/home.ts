// A sandbox's own home, which lasts as long as the checkout: writable caches, links to what may be read of the user's
// home, and the package managers' settings with no credential. It is made inside, since the folder is not ours to trust.

import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { hashOf } from '../../../domain/hash.ts';
import { namesIn } from '../disk/files.ts';
import { DOWNLOADS } from '../packages/cache.ts';
import { type MachineSettings, PIP_FILE } from '../packages/machine.ts';
import { toolchainsIn } from './toolchains.ts';
import { quoted } from './variables.ts';

/** What a toolchain writes below its own folder. `*` stands for new entries beside the user's. */
const WRITTEN = [
  ...['.rustup/tmp', '.rustup/downloads', '.rustup/update-hashes', '.rustup/toolchains/*', '.cargo/bin/*'],
  ...['.cargo/registry', '.cargo/git', '.nvm/.cache', '.nvm/alias/*', '.nvm/versions/node/*', '.sdkman/tmp'],
  ...['.volta/tmp', '.volta/log', '.volta/cache', '.volta/volta.lock', '.local/share/uv/python/.lock'],
  ...['.local/share/uv/python/.temp', '.local/share/uv/tools/.lock', '.local/bin/*', '.local/lib', '.npm', 'go/pkg'],
  ...['.gradle/caches', '.gradle/daemon', '.gradle/native', '.cache/pypoetry'],
];
/** Small, and both read and written. */
const COPIED = ['.rustup/settings.toml', '.sdkman/var'];
/** Each names a toolchain's folder. */
const ROOTS = { RUSTUP_HOME: '.rustup', NVM_DIR: '.nvm', SDKMAN_DIR: '.sdkman', VOLTA_HOME: '.volta' };
const PNPM_FILE = process.platform === 'darwin' ? 'Library/Preferences/pnpm/rc' : '.config/pnpm/rc';
const PYENV_HOOKS = '.config/pyenv.d';

export interface HomeRequest {
  home: string;
  userHome: string;
  settings: MachineSettings[];
  /** The whole paths that the project lets programs read, and write. */
  read: string[];
  write: string[];
  /** An image brings its own toolchains, so the user's are left out. */
  inImage?: boolean;
}

/** Shell lines that make the home, unless it is as it should be. */
export function makeHome({ home, userHome, settings, read, write, inImage }: HomeRequest): string[] {
  const below = (paths: string[]): string[] =>
    paths
      .filter((path) => `${path}/`.startsWith(`${userHome}/`) && existsSync(path))
      .map((path) => relative(userHome, path));
  const files = ownFiles(home, userHome, settings);
  const own = [...DOWNLOADS, ...WRITTEN, ...COPIED, ...Object.keys(files).map((name) => `${dirname(name)}/*`)];
  // A folder in which the sandbox writes is its own, and holds a link to each of the user's entries.
  const linksTo = (name: string, asked = true): string[] => {
    if (name !== '' && !own.some((path) => path.startsWith(`${name}/`)))
      return own.includes(name) && !asked ? [] : [name];
    return namesIn(join(userHome, name)).flatMap((entry) => linksTo(join(name, entry), false));
  };
  const allowed = [
    ...below(read).flatMap((name) => linksTo(name)),
    ...below(write).flatMap((name) => (name ? name : linksTo(name))),
  ];
  const links = [...allowed, ...(inImage ? [] : toolchainsIn(userHome)).flatMap((name) => linksTo(name))];
  const written = Object.entries(files).filter(([name]) => !allowed.some((link) => `${name}/`.startsWith(`${link}/`)));
  const copied = COPIED.filter((name) => !inImage && existsSync(join(userHome, name)));

  const folders = (names: string[]): string[] => [...new Set(names.map(dirname))];
  const words = (paths: string[]): string => paths.map(quoted).join(' ');
  const replaced = [
    ...Object.keys(files),
    ...allowed.filter((name) => statSync(join(userHome, name), { throwIfNoEntry: false })?.isFile()),
  ];
  const steps = [
    `mkdir -p -- ${words(folders([...links, ...copied, ...written.map(([name]) => name)]))}`,
    `rm -f -- ${words(replaced.filter((name) => !below(write).some((folder) => name.startsWith(`${folder}/`))))}`,
    ...written.map(([name, text]) => `printf %s ${quoted(text)} >${quoted(name)}`),
    ...copied.map((name) => `cp -R ${words([join(userHome, name), `./${dirname(name)}`])}`),
    ...folders(links).map((folder) => {
      const targets = links.filter((name) => dirname(name) === folder).map((name) => join(userHome, name));
      return `ln -s ${words([...targets, `./${folder}/`])}`;
    }),
  ];
  const mark = `.made-${hashOf(steps, 12)}`;
  return [
    `export HOME=${quoted(home)}`,
    `[[ -e $HOME/${mark} ]] || (mkdir -p "$HOME" && cd "$HOME" || exit\n${steps.join('\n')}\n: >${mark}) 2>/dev/null`,
  ];
}

function ownFiles(home: string, userHome: string, settings: MachineSettings[]): Record<string, string> {
  const files = Object.fromEntries(settings.flatMap(({ inHome, text }) => (inHome ? [[inHome, text] as const] : [])));
  // pnpm would keep its store in the checkout, since it cannot make hard links from there to the home.
  files[PNPM_FILE] = `${files[PNPM_FILE] ?? ''}store-dir=${join(home, '.local/share/pnpm/store')}\n`;
  // pyenv fails a `pip install` after which it cannot rewrite its shims.
  files[`${PYENV_HOOKS}/exec/shims.bash`] = 'pyenv-rehash() { :; }\nexport -f pyenv-rehash\n';
  for (const version of namesIn(join(userHome, '.local/lib')).filter((name) => name.startsWith('python'))) {
    const packages = `.local/lib/${version}/site-packages`;
    files[`${packages}/user.pth`] = `${join(userHome, packages)}\n`;
  }
  return files;
}

/** Shell lines that follow the program's own environment, and point tools at the home. */
export function homeVariables({ userHome, settings }: HomeRequest, env: Record<string, string>): string[] {
  const roots = Object.entries(ROOTS).filter(([name, folder]) => env[name] === join(userHome, folder));
  const unlessSet = {
    npm_config_cache: '$HOME/.npm',
    // nvm refuses to work beside this one.
    ...(!existsSync(join(userHome, '.nvm')) && { npm_config_prefix: '$HOME/.local' }),
    pnpm_config_store_dir: '$HOME/.local/share/pnpm/store',
    UV_LINK_MODE: 'copy',
    UV_PYTHON_CACHE_DIR: '$HOME/.cache/uv/pythons',
    GEM_HOME: '$HOME/.gem',
    BUNDLE_GLOBAL_GEM_CACHE: 'true',
    PYENV_HOOK_PATH: `$HOME/${PYENV_HOOKS}`,
    ...(settings.some(({ inHome }) => inHome === PIP_FILE) && { PIP_CONFIG_FILE: `$HOME/${PIP_FILE}` }),
  };
  return [
    ...roots.map(([name, folder]) => `export ${name}="$HOME/${folder}"`),
    ...Object.entries(unlessSet).flatMap(([name, value]) => (name in env ? [] : `export ${name}="${value}"`)),
    // What set-up installs for the user has to be found by the gate.
    'export PATH="$HOME/.local/bin:$PATH:$HOME/go/bin:$HOME/.cargo/bin:$HOME/.gem/bin"',
  ];
}
