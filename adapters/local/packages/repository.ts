// The hosts that a repository's lock files and manifests name or imply.
import type { Blob } from '../../../domain/ports/git.ts';
import type { Family } from '../../../domain/ports/host.ts';
import { formatOf } from './formats.ts';
import { readSettings, urlsIn } from './settings.ts';

export interface Named {
  url: URL;
  source: string;
  family: Family;
}

export interface Needs {
  /** One address for each host. */
  named: Named[];
  /** The variables that the repository's settings take credentials from. */
  variables: string[];
}

interface Kind {
  file: RegExp;
  family: Family;
  /** Where its tools download from when nothing says otherwise. */
  implies?: string[];
  /** The parts of the text that name where to download. A home page or a sponsor's link does not. */
  names?: RegExp | 'settings';
}

const NPM = ['registry.npmjs.org'];
const YARN = [...NPM, 'registry.yarnpkg.com', 'repo.yarnpkg.com'];
const PYPI = ['pypi.org', 'files.pythonhosted.org'];
const MAVEN = ['repo.maven.apache.org', 'repo1.maven.org'];
const GRADLE = [...MAVEN, 'plugins.gradle.org'];

const KINDS: Kind[] = [
  {
    file: /^(package-lock|npm-shrinkwrap)\.json$/,
    family: 'npm',
    implies: NPM,
    names: /"(resolved|version)": *"\w+[+:].*?"/g,
  },
  { file: /^pnpm-lock\.yaml$/, family: 'npm', implies: NPM, names: /\b(tarball|repo): .*/g },
  { file: /^yarn\.lock$/, family: 'npm', implies: YARN, names: /^ +(resolved|resolution:) .*/gm },
  { file: /^bun\.lockb?$/, family: 'npm', implies: NPM, names: /": \[".*?", ("[^"]*")?/g },
  {
    file: /^package\.json$/,
    family: 'npm',
    implies: NPM,
    names: /"(\w*[dD]ependencies|overrides|resolutions)"\s*:\s*\{[^}]*\}|"packageManager"\s*:\s*".*?"/g,
  },
  { file: /^(\.npmrc|bunfig\.toml|pnpm-workspace\.yaml)$/, family: 'npm', implies: NPM, names: 'settings' },
  { file: /^\.yarnrc(\.yml)?$/, family: 'npm', implies: YARN, names: 'settings' },
  { file: /(requirements|constraints).*\.(txt|in)$/, family: 'python', implies: PYPI, names: /^[^#\n]*:\/\/\S+/gm },
  {
    file: /^(uv\.lock|poetry\.lock|pdm\.lock|pylock.*\.toml|Pipfile(\.lock)?)$/,
    family: 'python',
    implies: PYPI,
    names: /\b(url|registry|git)"? ?[=:] ".*?"/g,
  },
  {
    file: /^pyproject\.toml$/,
    family: 'python',
    implies: PYPI,
    names: /^url *=.*|(\bgit|[{,] *url|index-url|find-links) *= *(\[[^\]]*|.*)|@ *(git\+)?https?:\S+/gm,
  },
  { file: /^(setup\.(py|cfg)|tox\.ini|noxfile\.py)$/, family: 'python', implies: PYPI, names: /git\+https?:\S+/g },
  { file: /^(uv\.toml|pip\.conf)$/, family: 'python', implies: PYPI, names: 'settings' },
  { file: /^\.pre-commit-config\.yaml$/, family: 'python', implies: PYPI, names: /^[ -]*repo: .*/gm },
  // uv fetches the Python that this names.
  { file: /^\.python-version$/, family: 'python', implies: ['github.com', 'releases.astral.sh'] },
  { file: /^go\.(mod|sum|work)$/, family: 'go', implies: ['proxy.golang.org', 'sum.golang.org'] },
  {
    file: /^Cargo\.(toml|lock)$/,
    family: 'cargo',
    implies: ['index.crates.io', 'static.crates.io'],
    names: /^source = .*|^[^#\n]*\bgit *= *".*?"/gm,
  },
  { file: /^\.cargo\/config(\.toml)?$/, family: 'cargo', names: 'settings' },
  { file: /^rust-toolchain(\.toml)?$/, family: 'cargo', implies: ['static.rust-lang.org'] },
  {
    file: /^(pom\.xml|\.mvn\/settings\.xml)$/,
    family: 'java',
    implies: MAVEN,
    names: /<(repositories|pluginRepositories|mirrors)>.*?<\/\1>/gs,
  },
  { file: /\.gradle(\.kts)?$/, family: 'java', implies: GRADLE, names: /\bmaven\s*(\{[^}]*|\(.*)|\bgoogle\(\)/g },
  { file: /^(gradle|maven)-wrapper\.properties$/, family: 'java', names: /^\w+Url *=.*/gm },
  {
    file: /^(Gemfile|gems\.rb|.*\.gemspec)$/,
    family: 'ruby',
    implies: ['rubygems.org', 'index.rubygems.org'],
    names: /^\s*source\b.*|\bgit(hub)?: .*/gm,
  },
  { file: /^(Gemfile\.lock|gems\.locked)$/, family: 'ruby', names: /^ +remote: .*/gm },
  { file: /^CMakeLists\.txt$|\.cmake$/, family: 'git', names: /^[^#\n]*\b(GIT_REPOSITORY|URL)\s+\S+/gm },
];

/** Ways to name a host with no https address. Tools fetch a public repository over https whatever the lock file says. */
const SHORT_FORMS: [RegExp, string][] = [
  // Cargo's name for crates.io, which it no longer fetches from.
  [/https:\/\/github\.com\/rust-lang\/crates\.io-index/g, ''],
  [/\\:/g, ':'],
  [/(?:git\+)?(?:ssh:\/\/)?git@([\w.-]+)[:/]|git:\/\/([\w.-]+)\//g, ' https://$1$2/'],
  [/": *"(?=[\w-]+\/[\w.-]+(#.*)?")/g, ' github:'],
  [/\b(github|gitlab):/g, ' https://$1.com/ '],
  [/\bbitbucket:/g, ' https://bitbucket.org/ '],
  [/"yarn@/g, ' https://repo.yarnpkg.com/ https://registry.yarnpkg.com/ '],
  [/\bgoogle\(\)/g, ' https://dl.google.com/'],
  [/__archiveUrl=(https?)%3A%2F%2F([\w.-]+)(?:%3A(\d+))?/g, ' $1://$2:$3/ '],
];
/** Where tools go for a host's archives, with no redirect to say so. */
const ARCHIVES: Record<string, string> = { 'github.com': 'codeload.github.com' };
/** npm packages that download more as they are installed: Node's headers, or a binary from a project's releases. */
const INSTALLERS: [RegExp, string][] = [
  [/\b(node-gyp|node-addon-api|nan)["@]/, 'nodejs.org'],
  [/\b(prebuild-install|node-pre-gyp)["@]/, 'github.com'],
];
/** What other people's packages, or a test's samples, depend on is not installed. */
const NOT_OURS = /(^|\/)(node_modules|testdata|__fixtures__|fixtures)\//;

/** One test that turns away nearly all of a large repository's files. */
const ANY_KIND = new RegExp(KINDS.map(({ file }) => file.source).join('|'));

function kindOf(path: string): Kind | undefined {
  const last = path.lastIndexOf('/');
  const names = [last, path.lastIndexOf('/', last - 1)]
    .map((at) => path.slice(at + 1))
    .filter((name) => ANY_KIND.test(name));
  return names.length > 0 ? KINDS.find(({ file }) => names.some((name) => file.test(name))) : undefined;
}

/** The files that decide what is downloaded, those nearest the top first. */
export function packageFiles(files: readonly Blob[]): Blob[] {
  const depth = ({ path }: Blob): number => path.split('/').length;
  return files.filter(({ path }) => kindOf(path) && !NOT_OURS.test(path)).sort((a, b) => depth(a) - depth(b));
}

export function namedIn(source: string, text: string): Needs {
  const { family = 'git', implies = [], names } = kindOf(source) ?? {};
  const settings = names === 'settings' ? readSettings(text, formatOf(source)) : null;
  const parts = names instanceof RegExp ? (text.replace(/<!--.*?-->/gs, '').match(names) ?? []).join('\n') : '';
  const spelled = SHORT_FORMS.reduce((all, [form, url]) => all.replace(form, url), parts);
  const urls = [...(settings?.registries ?? []), ...urlsIn(spelled)];
  const hosts = [...implies, ...urls.flatMap(({ host }) => (Object.hasOwn(ARCHIVES, host) && ARCHIVES[host]) || [])];
  const installers = family === 'npm' ? INSTALLERS.filter(([name]) => name.test(text)).map(([, host]) => host) : [];
  const all = [...[...hosts, ...installers].map((host) => new URL(`https://${host}`)), ...urls];
  const named = [...new Map(all.map((url) => [url.host, url])).values()].map((url) => ({ url, source, family }));
  return { named, variables: settings?.variables ?? [] };
}
