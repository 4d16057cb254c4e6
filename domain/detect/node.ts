import { dataIn } from '../gate/part.ts';
import { checkingForm, type Detector } from './build.ts';

/** For each kind of check, the names that its script goes by, the likeliest to change nothing first. */
const LINT_SCRIPTS = [
  ['lint:check', 'lint:ci', 'check:lint', 'lint', 'check'],
  ['typecheck', 'type-check', 'check:types', 'types:check', 'tsc'],
  ['format:check', 'check:format', 'prettier:check', 'fmt:check'],
];
const SCRIPT_CALL = /\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)(?=\s*($|&&|;))/g;
const INSTALLS =
  /^(npm|pnpm|yarn|bun)( +-\S+)*($| +(ci(?!:)|i|install|add|config|set|cache|version|ls|list|link|store|pack)\b)| install( |$)/;
/** `npx` would fetch and run any program at all. */
const KNOWN_CHECK =
  /^(npx|bunx|\w+ (dlx|x|exec))( -\S*)* (tsc|vue-tsc|tsd|eslint|prettier|(@biomejs\/)?biome|oxlint|stylelint|xo|standard|knip|jest|vitest|mocha|ava|tap|c8|nyc|playwright test|turbo|nx|lerna run)(?![\w-])/;

export const node: Detector = async ({ paths, read }, ci) => {
  const manifest = paths.includes('package.json') && dataIn('json', await read('package.json'));
  if (!manifest) return null;
  const scripts: Record<string, string> = Object(manifest.scripts);
  const has = (file: string): boolean => paths.includes(file);
  const lock = { pnpm: ['pnpm-lock.yaml'], yarn: ['yarn.lock'], bun: ['bun.lock', 'bun.lockb'] };
  const runner =
    /^(npm|pnpm|yarn|bun)@/.exec(String(manifest.packageManager))?.[1] ??
    Object.entries(lock).find(([, files]) => files.some(has))?.[0] ??
    'npm';

  async function install(): Promise<string> {
    const locked = ['package-lock.json', 'npm-shrinkwrap.json'].some(has);
    // Where the CI never runs `npm ci`, nothing has kept the lock file in step with the manifest.
    const loose = /\bnpm (install|i)\s*$/m.test(ci.text) && !/\bnpm (ci|clean-install)\b/.test(ci.text);
    if (runner === 'npm')
      return locked ? (loose ? 'npm install --no-save' : 'npm ci') : 'npm install --no-package-lock';
    if (!lock[runner as keyof typeof lock].some(has)) return `${runner} install`;
    return (await read('yarn.lock')).includes('__metadata:')
      ? 'yarn install --immutable'
      : `${runner} install --frozen-lockfile`;
  }

  /** Each script that mends files, itself or through another, is written out in its checking form. */
  function inlined(command: string, depth = 0): string {
    return checkingForm(command).replace(SCRIPT_CALL, (call, name: string) => {
      const script = depth < 5 ? scripts[name] : undefined;
      const checks = script && inlined(script, depth + 1);
      return checks && checks !== script ? checks : call;
    });
  }

  function checking(command: string): string {
    const checks = inlined(command);
    return checks === checkingForm(command) ? checks : `export PATH="$PWD/node_modules/.bin:$PATH"; ${checks}`;
  }

  const run = (name: string): string => checking(`${runner} run ${name}`);
  const inWorkspaces = runner === 'pnpm' ? 'pnpm -r test' : 'npm run test --workspaces --if-present';
  const tested = scripts.test && !scripts.test.includes('no test specified');
  const lint = LINT_SCRIPTS.flatMap((names) => names.find((name) => scripts[name]) ?? []);
  const compiled = scripts.build && has('tsconfig.json') && !/\bbuild\b/.test(`${scripts.pretest} ${scripts.test}`);
  return {
    manifest: 'package.json',
    setup: [await install()],
    lint: [...(compiled ? ['build'] : []), ...lint].map(run),
    test: tested ? [run('test')] : manifest.workspaces || has('pnpm-workspace.yaml') ? [inWorkspaces] : [],
    sources: /(?<!\.d|\.config|\.min)\.[cm]?[jt]sx?$/,
    adopt: (command) =>
      (/^(npm|pnpm|yarn|bun|node)\b(?! (dlx|x|exec)\b)/.test(command) || KNOWN_CHECK.test(command)) &&
      !INSTALLS.test(command) &&
      !/ (-v|--version)$/.test(command)
        ? checking(command)
        : null,
  };
};
