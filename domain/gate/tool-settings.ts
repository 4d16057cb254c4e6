// The files that test runners, linters and build tools read without being told to.
import {
  allBut,
  type Data,
  dataIn,
  type Edit,
  growing,
  key,
  only,
  type Part,
  selection,
  valueAt,
  WHOLE_FILE,
} from './part.ts';

export interface Settings {
  /** The words that show the tool to be in use, in a command or in another tool's settings. */
  tools: RegExp;
  /** Each glob is of a file in any folder. */
  files: [glob: string, part: Part][];
}

const whole = (...globs: string[]): Settings['files'] => globs.map((glob) => [glob, WHOLE_FILE]);
const inPackage = (name: string): Settings['files'][number] => ['package.json', key('json', name)];
const inPyproject = (...keys: string[]): Settings['files'][number] => ['pyproject.toml', key('toml', ...keys)];

/** The sections of an INI file whose names hold `name`. */
function inIni(name: string, glob = '{setup.cfg,tox.ini}'): Settings['files'][number] {
  const read = (text: string): string =>
    text
      .split(/^(?=\[)/m)
      .flatMap((section) => (section.split('\n')[0]?.includes(name) ? section.trim() : []))
      .join('\n');
  return [glob, { name, differs: ({ before, after }) => read(before) !== read(after), textOf: read }];
}

const tool = (names: string, ...files: Settings['files']): Settings => ({
  tools: new RegExp(`(?<![\\w-])(${names})(?![\\w-])`),
  files,
});
/** For a name that is also a common word. It counts only where a command runs it. */
const program = (names: string, ...files: Settings['files']): Settings => tool(`^(${names})$`, ...files);
const node = (name: string, ...more: string[]): Settings =>
  tool(name, inPackage(name), ...conventionalSettings(name), ...whole(`.${name}ignore`, ...more));
/** Most tools of any ecosystem look for these. */
export const conventionalSettings = (name: string): Settings['files'] =>
  whole(`${name}.config.{js,cjs,mjs,ts,cts,mts,json}`, `.${name}rc{,.*}`);

const python = (name: string, ...more: string[]): Settings =>
  tool(name, inPyproject('tool', name), inIni(name), ...whole(`{,.}${name}.{ini,toml}`, `{,.}${name}rc`, ...more));

const omit = (data: unknown, names: RegExp): Data =>
  Object.fromEntries(Object.entries(Object(data)).filter(([name]) => !names.test(name)));

/** A target counts where it is switched off, so that a new one does not. */
function cargoChecks(manifest: Data): unknown {
  const targets = ['lib', 'bin', 'test', 'example', 'bench'].flatMap((kind) => manifest[kind] ?? []);
  const limited = targets.filter((target) => /:false|required-features/.test(JSON.stringify(target)));
  const keys = ['lints', 'features.default', 'package.autotests', 'package.build', 'profile.test', 'profile.dev'];
  const workspace = omit(manifest.workspace, /^(dependencies|package|metadata|members)$/);
  return [limited, workspace, ...keys.map((path) => valueAt(manifest, ...path.split('.')))];
}

function dropsMember({ before, after }: Edit): boolean {
  const [old = [], now = []] = [before, after].map((text) =>
    [valueAt(dataIn('toml', text), 'workspace', 'members') ?? []].flat(),
  );
  return old.some((member) => !now.includes(member));
}

const CMAKE_LINKS = /^\s*target_link_libraries\s*\([^)]*\)/gim;
const MAVEN_DEPENDENCY =
  /<dependency>.*?<\/dependency>|<\/?dependencies>|<([\w.-]*[vV]ersion)>[^<]*<\/\1>|<!--.*?-->/gs;
const GRADLE_DEPENDENCY =
  /^\s*\w*([iI]mplementation|[aA]pi|[cC]ompileOnly|[rR]untimeOnly|[pP]rocessor)[ (](.*\{[^{}]*\}|.*)$/gm;
const CMAKE_LOGIC =
  /^(?!(add_(test|executable|library|subdirectory)|target_(sources|link_libraries|include_directories)|find_package)\b)\w+\s*\(/i;

export const TOOL_SETTINGS: Settings[] = [
  tool(
    'npm|npx|pnpm|yarn|bun|corepack',
    ...whole(
      '.npmrc',
      '.yarnrc*',
      '.yarn/{releases,plugins}/**',
      '.pnpmfile.*',
      'bunfig.toml',
      'node_modules/.bin/*',
      'binding.gyp',
    ),
    ...['packageManager', 'workspaces', 'config', 'wireit'].map(inPackage),
    ['pnpm-workspace.yaml', selection('yaml', 'settings', (data) => omit(data, /^(catalogs?|overrides)$/))],
  ),
  ...['jest', 'ava', 'c8', 'nyc', 'tap', 'xo', 'standard', 'prettier', 'stylelint', 'oxlint'].map((name) => node(name)),
  ...['playwright', 'cypress', 'knip', 'tsd', 'borp'].map((name) => node(name, `${name}.json*`)),
  // These compile the tests, so their plugins can rewrite them.
  tool('jest|mocha|babel-node|@babel/register', ...node('babel').files, ...whole('.swcrc')),
  node('mocha', 'test/mocha.opts'),
  node('vitest', 'vite.config.*', 'vitest.workspace.*'),
  tool('eslint|xo|next', inPackage('eslintConfig'), inPackage('eslintIgnore'), ...node('eslint').files),
  // These stand in front of the usual tools.
  tool(
    '\\w+-scripts|ng',
    ...['jest', 'vitest', 'eslint'].flatMap((name) => node(name).files),
    ...whole('tsconfig*.json', 'angular.json'),
  ),
  tool('prettier', ...whole('.editorconfig')),
  tool('tsc|vue-tsc|tsgo|svelte-check', ...whole('{t,j}sconfig*.json')),
  program('astro|next', ...whole('{t,j}sconfig*.json')),
  tool('biome', ...whole('biome.json*')),
  tool('deno', ['deno.json{,c}', selection('json', 'settings', (data) => omit(data, /^(imports|version)$/))]),
  tool('karma|jasmine|gulp|grunt', ...whole('karma.conf.*', 'jasmine.{json,mjs}', '{gulp,grunt}file.*')),
  tool('wtr|web-test-runner|wdio|cucumber-js', ...whole('{web-test-runner.config,wdio*.conf,cucumber}.*')),
  program('nps|moon', ...whole('package-scripts.*', 'moon.yml', '.moon/**')),
  tool('nx', ['project.json', key('json', 'targets')]),
  tool('turbo|nx|lerna', ...whole('turbo.json*', 'nx.json', 'lerna.json')),

  ...['ruff', 'mypy', 'black', 'isort', 'pylint', 'ty'].map((name) => python(name)),
  python('poe', 'poe_tasks.*'),
  tool(
    'tox',
    inPyproject('tool', 'tox'),
    ...whole('tox.toml'),
    ...['tox', 'testenv'].map((name) => inIni(name, 'setup.cfg')),
    ['tox.ini', allBut(/^deps *=.*(\n[ \t]+.*)*/gm)],
  ),
  tool('hatch', ...whole('hatch.toml'), [
    'pyproject.toml',
    selection('toml', 'tool.hatch', (data) =>
      JSON.stringify(valueAt(data, 'tool', 'hatch'), (name, value) =>
        name.endsWith('dependencies') ? undefined : value,
      ),
    ),
  ]),
  python('flake8', '.flake8'),
  python('pyright', 'pyrightconfig.json'),
  tool('basedpyright', ...python('pyright', 'pyrightconfig.json').files, inPyproject('tool', 'basedpyright')),
  python('coverage'),
  tool(
    'py\\.?test',
    ...python('pytest').files,
    ...python('coverage').files,
    inPyproject('project', 'entry-points', 'pytest11'),
    ['conftest.py', growing(/\bpytest_\w+|collect_ignore|autouse|exit\b|skip|xfail/)],
  ),
  tool('python3?|pytest', ...whole('{site,user}customize.py')),
  tool('django', ['{*settings*,settings/*}.py', only('TEST_RUNNER', /^\s*TEST_RUNNER\b.*/gm)]),
  tool('nox|pre-commit|prek', ...whole('noxfile.py', '.pre-commit-config.yaml')),
  tool(
    'pip3?|uv|poetry|pdm',
    ...whole('hatch_build.py', 'uv.toml', 'pip.conf', 'poetry.toml'),
    ['setup.py', allBut(/\b\w+_requires? *= *\[(\s*(['"][^'"\n]*['"],?|#.*\n))*\s*\]|\bversion *= *['"][\w.]+['"]/g)],
    ['{*requirements*,requirements/*}.txt', allBut(/^(?!-|.*\$\{).*$/gm)],
    inPyproject('build-system'),
    inPyproject('tool', 'pdm', 'scripts'),
  ),

  tool(
    'cargo',
    ...whole('.cargo/config*', '{,.}{rustfmt,clippy}.toml', 'rust-toolchain*', '.config/nextest.toml', 'build.rs'),
    ['Cargo.toml', selection('toml', 'targets and lints', cargoChecks)],
  ),
  tool(
    'cargo',
    ['Cargo.toml', { name: 'workspace.members', differs: dropsMember }],
    ...whole('xtask/src/**', 'Makefile.toml', 'deny.toml'),
  ),
  tool('golangci-lint|staticcheck', ...whole('.golangci.*', 'staticcheck.conf')),
  // `./...` leaves out what is ignored, and a folder that becomes a module of its own.
  tool('go|gotestsum', ...whole('go.work'), [
    'go.mod',
    only('module, ignore and replace', /^module\b|^(ignore|replace) *(\([^)]*\)|.*)/gm),
  ]),
  tool('mvnw?|gradlew?', ...whole('junit-platform.properties', 'testng*.xml')),
  tool('mvnw?', ...whole('.mvn/**', '{checkstyle,spotbugs,pmd}*.xml'), ['pom.xml', allBut(MAVEN_DEPENDENCY)]),
  tool(
    'gradlew?',
    ...whole(
      'gradle.properties',
      'gradle/wrapper/*',
      '{buildSrc,build-logic}/**',
      'config/{checkstyle,detekt,pmd,spotbugs}/**',
    ),
    ['*.gradle{,.kts}', allBut(GRADLE_DEPENDENCY)],
  ),
  tool('sbt', ['*.sbt', allBut(/"[\w.-]+" *%+ *"[\w.-]+" *% *[\w".-]+( *% *[\w"]+)?,?|libraryDependencies *\+=/g)]),
  program('ant|lein', ...whole('build.xml', 'project.clj')),
  program('swift', ['Package.swift', allBut(/^\s*\.(package|product)\(.*/gm)]),
  program('zig', ...whole('build.zig')),
  program('dune', ...whole('dune-workspace*'), [
    'dune',
    growing(/enabled_if|dirs\b|\(action\b/, /\(libraries [^)]*\)/g),
  ]),
  program('dart|flutter', ...whole('dart_test.yaml', 'analysis_options.yaml')),
  tool('cmake|ctest', ...whole('CMakePresets.json', '*.cmake'), ['CMakeLists.txt', growing(CMAKE_LOGIC, CMAKE_LINKS)]),
  tool('meson', ['meson.build', growing(/subdir_done|should_fail|^(if|else)\b/)]),
  tool(
    'rake|rails|rspec|rubocop',
    ...whole('Rakefile', '*.rake', '.rspec', '.rubocop*.yml', '{spec,test,rails}_helper.rb'),
  ),
  tool('bundle', ['Gemfile', allBut(/^\s*gem ['"][^;#(]*$/gm)]),
  tool(
    'mix',
    ['mix.exs', allBut(/^\s*\{:\w+, [^}]*\},?$/gm)],
    ...whole('test_helper.exs', '.credo.exs', '.formatter.exs'),
  ),
  tool('docker|podman|docker-compose', ...whole('{Docker,Container}file*', '{docker-,}compose*.y{,a}ml')),
  tool(
    'dotnet',
    ['*.{cs,fs}proj', allBut(/<PackageReference [^>]*\/>/g)],
    ...whole('*.runsettings', 'Directory.Build.*'),
  ),
  tool('phpunit|phpstan|composer|pest|php', ...whole('phpunit.xml*', 'phpstan.neon*'), [
    'composer.json',
    key('json', 'scripts'),
  ]),
  tool('just', ...whole('{,.}justfile')),
  tool('task', ...whole('Taskfile{,.dist}.y{,a}ml')),
  program('just|task|pipenv', ...whole('.env')),
  program('nix|devbox|lefthook', ...whole('{flake,shell}.nix', 'devbox.json', '{,.}lefthook*.{yml,yaml,toml,json}')),
  program('mise', ...whole('{,.}mise{,.*}.toml', '{,.}mise/config.toml', '{,.}mise{-,/}tasks/**')),
  program('mage', ...whole('magefile*.go', 'magefiles/**')),
  program('inv|invoke', ...whole('tasks.py', 'invoke.y{,a}ml')),
  tool('pixi', ...whole('pixi.toml'), inPyproject('tool', 'pixi')),
  tool('pipenv', ['Pipfile', key('toml', 'scripts')]),
  tool('shellcheck|yamllint|markdownlint', ...whole('.shellcheckrc', '.yamllint*', '.markdownlint*')),
];
