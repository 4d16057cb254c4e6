// The GitHub actions that only run a checking tool, as the scripts that they stand for.
import type { Data } from '../gate/part.ts';

type Inputs = Record<string, string | undefined>;

/** `version` is a number, a constraint such as `~= 24.0`, or `latest`. */
function pipInstall(tool: string, version = ''): string {
  const [, operator = '==', number] = /^(==|~=)? *v?(\d[\d.]*)$/.exec(version) ?? [];
  return number ? `pip install ${tool}${operator}${number}\n` : '';
}

const SCRIPTS: [action: RegExp, script: (inputs: Inputs) => string][] = [
  [
    /^(astral-sh|chartboost)\/ruff-action@/i,
    ({ version, args = 'check', src = '.' }) =>
      // With `--version` it only installs Ruff, for the steps that follow.
      pipInstall('ruff', version) + (args === '--version' ? '' : `ruff ${args} ${src}`),
  ],
  [
    /^psf\/black@/,
    ({ version, options = '--check --diff', src = '.' }) => `${pipInstall('black', version)}black ${options} ${src}`,
  ],
  [/^golangci\/golangci-lint-action@/, ({ args = '' }) => `golangci-lint run ${args}`],
  [
    /^actions-rs\/cargo@/,
    ({ toolchain = 'stable', command = '', args = '' }) =>
      `cargo ${toolchain === 'stable' ? '' : `+${toolchain} `}${command} ${args}`,
  ],
  [/^actions-rs\/clippy-check@/, ({ args = '' }) => `cargo clippy ${args}`],
];

/** Null for any other action. */
export function scriptOfAction({ uses, with: given }: Data): string | null {
  const inputs = Object.entries(Object(given)).map(([name, value]) => [
    name,
    String(value).replace(/\s+/g, ' ').trim(),
  ]);
  const [, script] = SCRIPTS.find(([action]) => action.test(String(uses))) ?? [];
  return script?.(Object.fromEntries(inputs)) ?? null;
}
