// The settings of this machine's package managers. They are read for each command, so that a change needs no restart.

import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import which from 'which';
import type { Family } from '../../../domain/ports/host.ts';
import { attempt } from '../../attempts.ts';
import { SYSTEM_BUNDLES } from '../../http/network.ts';
import { namesIn } from '../disk/files.ts';
import { formatOf } from './formats.ts';
import { readSettings, type Settings, withoutLogins } from './settings.ts';

type Env = Record<string, string | undefined>;

export interface MachineSettings extends Settings {
  family: Family;
  /** The file or the variable, as a person would name it. */
  source: string;
  file?: string;
  /** Where a sandbox's own home has it. A system-wide file stays where it is. */
  inHome?: string;
}

/** Each is a path below a home, with the variable that moves it and what is added to that variable. */
export const USER_FILES: [Family, path: string, variable?: string, below?: string][] = [
  ['npm', '.npmrc', 'NPM_CONFIG_USERCONFIG'],
  ['npm', '.yarnrc'],
  ['npm', '.yarnrc.yml'],
  ['npm', '.bunfig.toml'],
  ['npm', '.config/pnpm/rc'],
  ['npm', '.config/pnpm/config.yaml'],
  ['npm', 'Library/Preferences/pnpm/rc'],
  ['python', '.pip/pip.conf'],
  ['python', '.config/pip/pip.conf'],
  ['python', 'Library/Application Support/pip/pip.conf'],
  ['python', '.config/uv/uv.toml', 'UV_CONFIG_FILE'],
  ['python', '.config/pypoetry/config.toml', 'POETRY_CONFIG_DIR', 'config.toml'],
  ['python', 'Library/Application Support/pypoetry/config.toml'],
  ['go', process.platform === 'darwin' ? 'Library/Application Support/go/env' : '.config/go/env', 'GOENV'],
  ['cargo', '.cargo/config.toml', 'CARGO_HOME', 'config.toml'],
  ['cargo', '.cargo/config', 'CARGO_HOME', 'config'],
  ['java', '.m2/settings.xml'],
  ['java', '.m2/toolchains.xml'],
  ['java', '.gradle/gradle.properties', 'GRADLE_USER_HOME', 'gradle.properties'],
  ['java', '.gradle/init.gradle', 'GRADLE_USER_HOME', 'init.gradle'],
  ['java', '.gradle/init.gradle.kts', 'GRADLE_USER_HOME', 'init.gradle.kts'],
  ['ruby', '.bundle/config', 'BUNDLE_USER_CONFIG'],
  ['ruby', '.gemrc'],
];
/** pip reads this one on top of its others, so it gets a place of its own. */
export const PIP_FILE = '.config/pip/named.conf';

const VARIABLES: [Family, RegExp][] = [
  // npm gives a program that it starts many more, which describe that one run.
  [
    'npm',
    /^(?:p?npm_config_|yarn_|bun_config_)(.*(?:registry|mirror|proxy|registry_server|ca_?file(?:_path)?|strict_ssl)|disturl|nodedir)$/i,
  ],
  ['npm', /^COREPACK_((?!HOME|ROOT)\w+)$/],
  ['python', /^(?:PIP|UV|POETRY)_((?!CONFIG|RUN_|INTERNAL|PROJECT|ACTIVE|HOME)\w+)$/],
  ['go', /^(GO(?:PROXY|SUMDB|NOSUMDB|NOSUMCHECK|PRIVATE|NOPROXY|INSECURE|FLAGS|TOOLCHAIN))$/],
  ['cargo', /^CARGO_(?:HTTP_|NET_)?((?<=HTTP_|NET_)\w+|REGISTR\w+)$/],
  ['cargo', /^RUSTUP_(DIST_SERVER|TOOLCHAIN|AUTO_INSTALL)$/],
  ['java', /^MVNW_(REPOURL)$/],
  ['ruby', /^BUNDLE_(MIRROR__\w+|SSL_CA_CERT)$/],
];
const JAVA_OPTIONS = ['JAVA_TOOL_OPTIONS', 'MAVEN_OPTS', 'GRADLE_OPTS'];

/** The system's files come first and variables last, which is the order in which tools let them count. */
export function machineSettings(env: Env, home: string): MachineSettings[] {
  const read = (family: Family, file: string, inHome?: string): MachineSettings[] => {
    const text = textOf(file);
    if (text === null) return [];
    const known = knownKeysOf(inHome ?? file, text);
    const settings = readSettings(withAddresses(known, env), formatOf(inHome ?? file));
    settings.confidential ||= known !== text;
    const source = file.startsWith(`${home}/`) ? `~${file.slice(home.length)}` : file;
    return [{ ...settings, family, source, file, inHome }];
  };
  const pathOf = (path: string, variable = '', below = ''): string => {
    const moved = env[variable] ?? env[variable.toLowerCase()];
    if (moved) return join(moved, below);
    return env.XDG_CONFIG_HOME && path.startsWith('.config/')
      ? join(env.XDG_CONFIG_HOME, path.slice('.config/'.length))
      : join(home, path);
  };
  const scripts = pathOf('.gradle/init.d', 'GRADLE_USER_HOME', 'init.d');
  return [
    ...systemFiles(env).flatMap(([family, file]) => read(family, file)),
    ...USER_FILES.flatMap(([family, path, ...moved]) => read(family, pathOf(path, ...moved), path)),
    ...namesIn(scripts).flatMap((name) => read('java', join(scripts, name), `.gradle/init.d/${name}`)),
    ...(env.PIP_CONFIG_FILE ? read('python', env.PIP_CONFIG_FILE, PIP_FILE) : []),
    ...variableSettings(env),
  ];
}

/** The variables that tell package managers where to download, with no credential. */
export function packageVariables(env: Env): Record<string, string> {
  const kept = variableSettings(env).filter(({ source, text }) => text && !JAVA_OPTIONS.includes(source));
  return Object.fromEntries(kept.map(({ source }) => [source, withoutLogins(env[source] ?? '')]));
}

/** PEM text, and the paths of files, with all the certificates that this machine's tools trust. */
export function certificateSources(settings: MachineSettings[], env: Env, home: string, variables: string[]): string[] {
  const named = [
    ...settings.flatMap(({ certificates }) => certificates),
    ...variables.flatMap((name) => env[name] ?? []),
  ];
  const java = env.JAVA_HOME
    ? [join(env.JAVA_HOME, 'lib/security/cacerts')]
    : besides(env, 'java', 'lib/security/cacerts');
  return [
    ...new Set([...SYSTEM_BUNDLES, ...java, ...named.map((source) => source.replace(/^(~|\$\{HOME\})(?=\/)/, home))]),
  ];
}

/** A sandbox lacks the variables that a file may take an address from. */
function withAddresses(text: string, env: Env): string {
  return text.replace(/\$\{(?:env\.)?(\w+)\}/g, (reference, name: string) =>
    /^https?:\/\/[^@\s]+$/.test(env[name] ?? '') ? (env[name] ?? '') : reference,
  );
}

function besides({ PATH }: Env, program: string, path: string): string[] {
  const found = which.sync(program, { path: PATH, nothrow: true });
  return found ? [join(dirname(dirname(realpathSync(found))), path)] : [];
}

function variableSettings(env: Env): MachineSettings[] {
  return Object.entries(env).flatMap(([source, value]): MachineSettings[] => {
    if (value === undefined) return [];
    if (JAVA_OPTIONS.includes(source)) {
      const properties = [...value.matchAll(/-D(\S+)/g)].map(([, property]) => property).join('\n');
      return [{ ...readSettings(properties, 'lines'), registries: [], family: 'java', source }];
    }
    return VARIABLES.flatMap(([family, pattern]) => {
      const key = pattern.exec(source)?.[1];
      if (!key) return [];
      // These are public keys, or the word that none are to be checked.
      const line = `${key === 'INTEGRITY_KEYS' ? 'integrity' : key}=${value.replaceAll('\n', ' ')}`;
      return { ...readSettings(line, 'lines'), family, source };
    });
  });
}

function systemFiles(env: Env): [Family, string][] {
  const named = env.NPM_CONFIG_GLOBALCONFIG ?? env.npm_config_globalconfig;
  const files: [Family, string[]][] = [
    ['npm', ['/etc/npmrc', '/usr/local/etc/npmrc', '/opt/homebrew/etc/npmrc', ...besides(env, 'node', 'etc/npmrc')]],
    ['npm', named ? [named] : []],
    ['python', ['/etc/pip.conf', '/etc/xdg/pip/pip.conf', '/Library/Application Support/pip/pip.conf']],
    ['python', ['/etc/uv/uv.toml', '/etc/xdg/uv/uv.toml', ...besides(env, 'python3', 'pip.conf')]],
    ['go', besides(env, 'go', 'go.env')],
    ['java', besides(env, 'mvn', 'conf/settings.xml')],
    ['ruby', ['/etc/gemrc']],
  ];
  const families = files.flatMap(([family, paths]) => paths.filter(existsSync).map((path) => [path, family] as const));
  // Go's own file names its public proxy, which is no setting of this machine's.
  const set = families.filter(
    ([path]) => basename(path) !== 'go.env' || !textOf(path)?.includes('=https://proxy.golang.org,'),
  );
  return [...new Map(set)].map(([path, family]) => [family, path]);
}

/** In these two files a credential may have any name. */
export function knownKeysOf(file: string, text: string): string {
  const keep = (known: RegExp): string => (text.match(known) ?? []).join('\n');
  if (file.endsWith('gradle.properties'))
    return keep(/^((org\.gradle|systemProp|kotlin|android)\.|.*=\s*https?:).*$/gm);
  return file.endsWith('.bundle/config') ? keep(/^BUNDLE_(MIRROR__|BUILD__|(?!.*__)).*$/gm) : text;
}

const textOf = (file: string): string | null => attempt(() => readFileSync(file, 'utf8')) ?? null;
