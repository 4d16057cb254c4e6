// The system's folders, which every sandboxed program may read, and the secrets that lie in them.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../attempts.ts';
import { real } from './paths.ts';

const LINUX = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc', '/sys'],
  // Installed software, and what some distributions link to from /etc.
  ...['/nix/store', '/gnu/store', '/snap', '/var/cache/fontconfig'],
  ...['alternatives', 'ca-certificates', 'dpkg', 'gems', 'ghc', 'texmf'].map((name) => `/var/lib/${name}`),
];
/** Not all of /System, since /System/Volumes/Data is the whole disk under another name. */
const MAC = [
  ...['/usr', '/bin', '/sbin', '/dev', '/private/etc', '/private/var/select', '/nix/store'],
  ...['Library', 'Cryptexes', 'Volumes/Preboot/Cryptexes', 'iOSSupport'].map((name) => `/System/${name}`),
  ...['Apple', 'Developer', 'Fonts', 'Frameworks', 'Java', 'Perl', 'Ruby'].map((name) => `/Library/${name}`),
  ...['dyld', 'mds', 'oah', 'timezone', 'xcode_select_link'].map((name) => `/private/var/db/${name}`),
  ...['/Library/Preferences/com.apple.dt.Xcode.plist', '/Applications/Xcode.app', '/opt/homebrew', '/opt/local'],
];

export const systemFolders = (platform = process.platform): string[] => (platform === 'darwin' ? MAC : LINUX);

/** Services get their variables and keep their data here, often in files that everyone may read. */
const SERVICES = [
  ...['environment', 'environment.d', 'systemd', 'supervisor', 'crontab', 'cron.d', 'fstab', 'jidoka'],
  ...['apt/auth.conf', 'apt/auth.conf.d', 'docker', 'kubernetes', 'rancher', 'letsencrypt', 'ssl/private'],
]
  .map((name) => `/etc/${name}`)
  .concat('/usr/local/var', '/opt/homebrew/var', '/opt/local/var');
const SETTINGS = ['/etc', '/usr/etc', '/usr/local/etc', '/opt/homebrew/etc', '/opt/local/etc'];
const NAMED_AS_SECRET = /^\.?(secrets?|credentials?)(\.|$)|\.env$|^\.env\.|\.key$|_key$/i;
/** Toolchains have such names too, as Go has `go.env`, so among software only an application's own file counts. */
const DOTENV = /^\.env(\.|$)/;
/** Below /usr these hold installed software, in far too many files to look at for each command. */
const SOFTWARE = /^(s?bin|lib\w*|include|share|etc|Cellar|Caskroom|Homebrew|linux-headers.*|kernels)$/;
const SOFTWARE_LEVELS = 3;

/**
 * What a program may not read of the system's folders. File modes alone would not do: a sandbox runs as the factory's
 * user, who may be root, or in a group such as `ssl-cert`.
 */
export function systemSecrets(): string[] {
  return [
    ...real(SERVICES),
    ...real(SETTINGS).flatMap((folder) => secretsIn(folder, 'settings')),
    ...secretsIn('/usr', 'software'),
  ];
}

/** The entries that not every user may read, or that are named as secrets. */
export function secretsIn(folder: string, holds: 'settings' | 'software', level = 1): string[] {
  const software = holds === 'software';
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    // A link is judged where it leads.
    if (entry.isSymbolicLink() || (software && SOFTWARE.test(entry.name))) return [];
    const path = join(folder, entry.name);
    const mode = attempt(() => statSync(path).mode);
    if (mode === undefined) return [];
    const forAll = entry.isDirectory() ? 0o005 : 0o004;
    if ((mode & forAll) !== forAll || (software ? DOTENV : NAMED_AS_SECRET).test(entry.name)) return path;
    return entry.isDirectory() && !(software && level === SOFTWARE_LEVELS) ? secretsIn(path, holds, level + 1) : [];
  });
}
