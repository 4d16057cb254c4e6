// How a team writes and checks its commits, as its history and its hooks show.
import { CONVENTIONAL, isConventional } from '../card/commit-message.ts';
import type { CharterKeys } from '../gate/charter-keys.ts';
import { dataIn } from '../gate/part.ts';
import type { Tree } from '../gate/tree.ts';

export type Conventions = Pick<CharterKeys, 'commit' | 'signOff' | 'commitCheck' | 'preCommit'>;

/** A habit is what this share of the latest commits do, where there are at least a few. */
const HABIT = { share: 0.7, least: 3 };
const COMMITLINT = /^(\.commitlintrc(\.\w+)?|commitlint\.config\.\w+)$/;
const RELEASE_TOOLS =
  /^(\.releaserc(\.\w+)?|release\.config\.\w+|release-please-config\.json|\.versionrc(\.\w+)?|\.cz\.\w+|cog\.toml)$/;
const WITH_NODE_TOOLS = 'PATH="$PWD/node_modules/.bin:$PATH"';

/** `messages` are those of the base's latest commits. Each list of commands has ways to run one hook, the likeliest first. */
export async function conventionsOf(tree: Tree, messages: string[]): Promise<Conventions> {
  const isHabit = (does: (message: string) => boolean): boolean =>
    messages.length >= HABIT.least && messages.filter(does).length >= messages.length * HABIT.share;
  const has = (pattern: RegExp): boolean => tree.paths.some((path) => pattern.test(path));
  const manifest = Object(dataIn('json', await tree.read('package.json')));
  const lints = has(COMMITLINT) || Boolean(manifest.commitlint);
  const releases = has(RELEASE_TOOLS) || Boolean(manifest.release ?? manifest.devDependencies?.['semantic-release']);
  const conventional = lints || releases || isHabit((message) => isConventional(message.split('\n')[0] ?? ''));
  const commitCheck = [
    ...(await hookCommands(tree, manifest, 'commit-msg')),
    ...(lints ? ['npx --no -- commitlint --edit "$1"'] : []),
  ];
  return {
    ...(conventional && { commit: CONVENTIONAL }),
    ...((has(/^(\.github\/dco\.yml|DCO(\.\w+)?)$/) || isHabit((message) => /^Signed-off-by: /m.test(message))) && {
      signOff: true,
    }),
    commitCheck,
    preCommit: await hookCommands(tree, manifest, 'pre-commit'),
  };
}

async function hookCommands(
  tree: Tree,
  manifest: Record<string, unknown>,
  hook: 'pre-commit' | 'commit-msg',
): Promise<string[]> {
  const file = hook === 'commit-msg' ? ' "$1"' : '';
  const named = async (pattern: RegExp): Promise<string> => {
    const path = tree.paths.find((each) => pattern.test(each));
    return path ? tree.read(path) : '';
  };
  const script = tree.paths.find((path) => new RegExp(`^(\\.githooks|\\.?hooks|githooks)/${hook}$`).test(path));
  const simple = Object(manifest['simple-git-hooks'])[hook];
  const framework = await named(/^\.pre-commit-config\.yaml$/);
  const stage =
    hook === 'commit-msg' ? 'pre-commit run --hook-stage commit-msg --commit-msg-filename "$1"' : 'pre-commit run';
  const lefthook = new RegExp(`^${hook}:`, 'm').test(await named(/^\.?lefthook\.ya?ml$/));
  return [
    ...(tree.paths.includes(`.husky/${hook}`) ? [`${WITH_NODE_TOOLS} sh -e .husky/${hook}${file}`] : []),
    ...(script ? [`./${script}${file}`] : []),
    ...(typeof simple === 'string' ? [simple] : []),
    ...(lefthook ? [`${WITH_NODE_TOOLS} lefthook run ${hook}${file}`] : []),
    ...(framework && (hook === 'pre-commit' || framework.includes(hook))
      ? ['', '.venv/bin/', 'poetry run ', 'uvx ', 'pipx run '].map((runner) => runner + stage)
      : []),
  ];
}

/** A hook that only runs what the gate runs anyway would double the gate's time. */
export async function repeatsGate(tree: Tree, hook: string, gate: string[]): Promise<boolean> {
  const path = /[\w.]+\/pre-commit$/.exec(hook)?.[0];
  const lines = (path ? await tree.read(path) : hook).split(/\n|&&/).map((line) => line.trim());
  const plain = (command: string): string => command.replace(/^(npm|pnpm|yarn) run /, '$1 ');
  return lines
    .filter((line) => line && !/^(#|\. |set -)/.test(line))
    .every((line) => gate.map(plain).includes(plain(line)));
}
