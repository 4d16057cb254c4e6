import { CHARTER_FILE } from '../../domain/gate/charter.ts';
import type { Services } from '../../domain/gate/services.ts';
import type { Tried } from './choose-gate.ts';
import type { Clone } from './clone.ts';
import type { Found } from './find-commands.ts';
import type { Converted } from './symphony/convert.ts';
import type { Vendors } from './vendors.ts';

const quoted = JSON.stringify;
const list = (items: string[]): string => `[${items.map((item) => quoted(item)).join(', ')}]`;
const COMMANDS = /^ {6}setup: \[.*\],\n {6}(\/\/ )?gate: \[.*\],(\n {6}\/\/ Left out.*)?$/m;

function commandKeys(commands: Tried | null, setup: string[] = []): string {
  return [
    `setup: ${list(commands?.setup ?? setup)},`,
    commands ? `gate: ${list(commands.gate)},` : '// gate: ["make test"],',
    ...(commands?.leftOut.length
      ? [`// Left out, since they fail on the base: ${list(commands.leftOut.map(({ command }) => command))}`]
      : []),
  ]
    .map((line) => `      ${line}`)
    .join('\n');
}

function servicesKey(services: Services): string {
  const lines = Object.entries(services).map(([name, service]) => `        ${quoted(name)}: ${quoted(service)},\n`);
  if (lines.length === 0) return '';
  return `\n      // Each checkout gets these servers for itself.\n      services: {\n${lines.join('')}      },`;
}

const keyLines = (keys: object = {}, indent = 6): string =>
  Object.entries(keys)
    .map(([key, value]) => (value ? `\n${' '.repeat(indent)}${key}: ${quoted(value)},` : ''))
    .join('');

const CLAUDE_CODE = `
      // It uses ANTHROPIC_API_KEY, or else your Claude Code login.
      agent: { kind: "claude-code" },`;

/** The file with these commands. Null where a person has rewritten that part. */
export const withNewCommands = (config: string, commands: Tried): string | null =>
  COMMANDS.test(config) ? config.replace(COMMANDS, () => commandKeys(commands)) : null;

export function configText({ name, repo, base }: Clone, vendors: Vendors, found: Found, converted?: Converted): string {
  const { commands, chartered, conventions, services = {} } = found;
  const choice = (keys: object): string =>
    `{ ${Object.entries(keys)
      .flatMap(([key, value]) => (value === undefined ? [] : `${key}: ${quoted(value)}`))
      .join(', ')} }`;
  const charter = chartered
    ? `// The set-up and the gate come from ${CHARTER_FILE} on the base branch.`
    : `// Every change has to pass the gate in a fresh clone. A ${CHARTER_FILE} on the base branch overrides these.
${commandKeys(commands, converted?.setup)}${servicesKey(services)}`;
  return `// Jidoka's configuration. Secrets go in the environment, or in .env beside this file.
export default {${keyLines(converted?.top, 2)}
  projects: {
    ${quoted(name)}: {
      repo: ${quoted(repo)},
      base: ${quoted(base)},
      ${Object.entries(vendors)
        .map(([key, keys]) => `${key}: ${choice(keys)},`)
        .join('\n      ')}${vendors.agent ? '' : CLAUDE_CODE}
      ${charter}${keyLines({ ...conventions.keys, ...converted?.project })}
      // You approve each contract and each merge. Also: approve-contract, approve-merge, lights-out.
      autonomy: "supervised",
      budget: { turnUsd: 20, cardUsd: 75, dayUsd: 300 },
    },
  },
};
`;
}
