// The languages whose manifest all but names its commands. Node and Python have files of their own.
import type { Tree } from '../gate/tree.ts';
import { type Build, checkingForm, type Detector } from './build.ts';
import type { Ci } from './ci.ts';
import { node } from './node.ts';
import { python } from './python.ts';

const adopting =
  (checks: RegExp): Build['adopt'] =>
  (command) =>
    checks.test(command) ? checkingForm(command) : null;

const by =
  (manifest: string, build: (tree: Tree, ci: Ci) => Promise<Partial<Build>> | Partial<Build>): Detector =>
  async (tree, ci) =>
    tree.paths.includes(manifest)
      ? { manifest, setup: [], lint: [], test: [], sources: /^$/, adopt: () => null, ...(await build(tree, ci)) }
      : null;

const go = by('go.mod', () => ({
  setup: ['go mod download'],
  lint: ['go vet ./...'],
  test: ['go test ./...'],
  sources: /\.go$/,
  adopt: adopting(/^(go (build|vet|test)|golangci-lint run)\b/),
}));

const cargo = by('Cargo.toml', async ({ read }) => ({
  setup: ['cargo fetch'],
  test: [/^\[workspace\]/m.test(await read('Cargo.toml')) ? 'cargo test --workspace' : 'cargo test'],
  sources: /\.rs$/,
  adopt: adopting(/^cargo (build|check|clippy|fmt|test|nextest)\b(?!.*(--target\b| -Z))/),
}));

const maven = by('pom.xml', async ({ paths, read }) => {
  const mvn = paths.includes('mvnw') ? './mvnw' : 'mvn';
  // Signing is bound to `verify`, and needs the maintainer's key.
  const unsigned = (await read('pom.xml')).includes('maven-gpg-plugin') ? ' -Dgpg.skip' : '';
  return {
    setup: [`${mvn} --batch-mode --no-transfer-progress test-compile`],
    test: [`${mvn} --batch-mode --no-transfer-progress verify${unsigned}`],
    sources: /\.(java|kt|scala)$/,
    adopt: adopting(/^(mvn|\.\/mvnw)(?!.*(skipTests|test\.skip)).* (test|verify|package)( |$)/),
  };
});

const gradle = by('gradlew', () => ({
  test: ['./gradlew --no-daemon check'],
  sources: /\.(java|kt|scala|groovy)$/,
  adopt: adopting(/^\.\/gradlew .*\b(check|test|build)\b/),
}));

/** An option is on where the CI never has it off, or where it builds the tests. */
const cmake = by('CMakeLists.txt', async ({ read }, ci) => {
  const text = await read('CMakeLists.txt');
  const options = [...text.matchAll(/^\s*option\s*\(\s*(\w+)/gim)].map(([, name = '']) => name);
  const inCi = (name: string, values: string): boolean =>
    new RegExp(`-D ?${name}(:BOOL)?=(${values})\\b`, 'i').test(ci.text);
  const on = options.filter(
    (name) =>
      (inCi(name, 'ON|TRUE|1') && !inCi(name, 'OFF|FALSE|0') && !/SANITI|VALGRIND|COVERAGE|FUZZ/i.test(name)) ||
      /(^|BUILD_?|ENABLE_(\w+_)?)TEST(S|ING)?$/i.test(name),
  );
  return {
    setup: [['cmake -S . -B build', ...on.map((name) => `-D${name}=ON`)].join(' ')],
    lint: ['cmake --build build'],
    test: /enable_testing|CTest/i.test(text) ? ['ctest --test-dir build --output-on-failure --no-tests=error'] : [],
    sources: /\.(c|cc|cpp|cxx)$/,
  };
});

const ruby = by('Gemfile', ({ paths }) => ({
  setup: ['bundle config set --local path vendor/bundle', 'bundle install'],
  test: paths.includes('Rakefile') ? ['bundle exec rake'] : paths.includes('.rspec') ? ['bundle exec rspec'] : [],
  sources: /\.rb$/,
  adopt: adopting(/^bundle exec (rake|rspec|rubocop)\b/),
}));

const mix = by('mix.exs', () => ({
  setup: ['mix deps.get'],
  test: ['mix test'],
  sources: /\.ex$/,
  adopt: adopting(/^mix (test|compile|credo|format --check)/),
}));

export async function buildsOf(tree: Tree, ci: Ci): Promise<Build[]> {
  // Where a repository has both, one is for its users and the other is what its CI checks.
  const jvm = /\bgradlew\b/.test(ci.text) && !/\bmvnw?\b/.test(ci.text) ? [gradle, maven] : [maven, gradle];
  const found = await Promise.all(
    [[node], [python], [go], [cargo], jvm, [cmake], [ruby], [mix]].map(async (choices) =>
      (await Promise.all(choices.map((detect) => detect(tree, ci)))).find(Boolean),
    ),
  );
  return found.flatMap((build) => build ?? []);
}
