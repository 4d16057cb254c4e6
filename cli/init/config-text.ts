import { CHARTER_FILE } from '../../domain/gate/charter.ts';
import type { Tried } from './choose-gate.ts';
import type { Clone } from './clone.ts';
import type { Found } from './find-commands.ts';
import type { Vendors } from './vendors.ts';

const text = JSON.stringify;
const list = (items: string[]): string => `[${items.map((item) => text(item)).join(', ')}]`;
const COMMANDS = /^ {6}setup: \[.*\],\n {6}(\/\/ )?gate: \[.*\],(\n {6}\/\/ Left out.*)?$/m;

function commandLines(commands: Tried | null): string {
  return [
    `setup: ${list(commands?.setup ?? [])},`,
    commands ? `gate: ${list(commands.gate)},` : '// gate: ["make test"],',
    ...(commands?.leftOut.length ? [`// Left out, since they fail on the base: ${list(commands.leftOut)}`] : []),
  ]
    .map((line) => `      ${line}`)
    .join('\n');
}

/** The file with these commands. Null where a person has rewritten that part. */
export const withNewCommands = (config: string, commands: Tried): string | null =>
  COMMANDS.test(config) ? config.replace(COMMANDS, () => commandLines(commands)) : null;

export function configText({ name, repo, base }: Clone, vendors: Vendors, { commands, chartered }: Found): string {
  const choice = (keys: object): string =>
    `{ ${Object.entries(keys)
      .map(([key, value]) => `${key}: ${text(value)}`)
      .join(', ')} }`;
  const charter = chartered
    ? `// The set-up and the gate come from ${CHARTER_FILE} on the base branch.`
    : `// Every change has to pass the gate in a fresh clone. A ${CHARTER_FILE} on the base branch overrides these.
${commandLines(commands)}`;
  return `// Jidoka's configuration. Secrets go in the environment, or in .env beside this file.
export default {
  projects: {
    ${text(name)}: {
      repo: ${text(repo)},
      base: ${text(base)},
      ${Object.entries(vendors)
        .map(([key, keys]) => `${key}: ${choice(keys)},`)
        .join('\n      ')}
      // It uses ANTHROPIC_API_KEY, or else your Claude Code login.
      agent: { kind: "claude-code" },
      ${charter}
      // You approve each contract and each merge. Also: approve-contract, approve-merge, lights-out.
      autonomy: "supervised",
      budget: { turnUsd: 20, cardUsd: 75, dayUsd: 300 },
    },
  },
};
`;
}
