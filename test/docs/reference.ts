// The two reference pages, made from the configuration's schema and from the commands. `npm run docs` writes them.
import type { Command } from 'commander';
import * as z from 'zod';
import { createProgram } from '../../cli/program.ts';
import { AGENTS, CODE_HOSTS, TRACKERS } from '../../config/kinds.ts';
import { CHATS } from '../../config/operator.ts';
import { ProjectKeys } from '../../config/project.ts';
import { ConfigOptions } from '../../config/schema.ts';
import { ARTIFACT_STORES } from '../../config/storage.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const cell = (text = '') => text.replaceAll('|', '\\|');
const table = (heading: string[], rows: string[][]) =>
  [heading, heading.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n');
const literal = (value: unknown) => `\`${JSON.stringify(value).replaceAll('"', "'")}\``;

function typeOf(schema: Schema): string {
  if ('const' in schema) return literal(schema.const);
  if (schema.enum) return schema.enum.map(literal).join(', ');
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return [...new Set(choices.map(typeOf))].join(' or ');
  if (schema.pattern?.includes('(ms|s|m|h|d)')) return 'time';
  const names = { string: 'text', integer: 'number', array: 'list', boolean: 'true or false' };
  return names[schema.type as never] ?? schema.type ?? 'see below';
}

function rowsOf(schema: Schema, prefix = ''): string[][] {
  const { additionalProperties: named } = schema;
  if (typeof named === 'object' && /^(routines|candidates)\.$/.test(prefix)) return rowsOf(named, `${prefix}NAME.`);
  return Object.entries(schema.properties ?? {}).flatMap(([key, given]) => {
    const value = given as Schema;
    const required = schema.required?.includes(key);
    const usual = value.default === undefined ? (required ? 'required' : '') : literal(value.default);
    const row = [`\`${prefix}${key}\``, typeOf(value), usual === '`{}`' ? '' : usual, value.description ?? ''];
    const inner = [value, ...(value.anyOf ?? value.oneOf ?? [])].flatMap((choice) =>
      rowsOf(choice, `${prefix}${key}.`),
    );
    return inner.length > 0 && !value.description ? inner : [row, ...inner];
  });
}

const keys = (schema: z.ZodType) =>
  table(
    ['Key', 'Takes', 'Default', 'Meaning'],
    rowsOf(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' })).filter(([key]) => key !== '`kind`'),
  );

function kinds(heading: string, all: { options: z.ZodObject<{ kind: z.ZodLiteral<string> }> }[]) {
  const sections = all.flatMap(({ options }) => [
    `### \`${options.shape.kind.value}\``,
    options.shape.kind.description,
    ...(Object.keys(options.shape).length > 1 ? [keys(options)] : []),
  ]);
  return [`## ${heading}`, ...sections];
}

export function configurationPage() {
  return `${[
    '# Configuration',
    '<!-- `npm run docs` writes this page from the schema in config. -->',
    `Jidoka reads \`temporal.config.ts\` in the working folder, or the file that \`--config\` names. Its default export is a plain
object, and \`defineConfig\` from \`jidoka\` gives it types. Relative paths start at the file. An unknown key or a bad value
exits 2 and names the key. A time is written as \`'500ms'\`, \`'30s'\`, \`'5m'\`, \`'1h'\` or \`'2d'\`.`,
    `Secrets come from the environment, or from \`.env\` beside the file. A key that ends in \`Env\` names such a variable.`,
    `A saved change to either file takes effect within seconds, for running cards too. A step that has begun ends on the old one.
A bad file is refused in the log, and the last good one stays, also for commands such as \`approve\`. \`temporal\`, \`stateDir\`, \`api\`, \`artifacts\`, \`receipts\`,
\`metrics\` and \`host.id\` need a restart, and the log says so when one changes. After changing a file that the configuration
imports, save the configuration too.`,
    "```ts\nexport default {\n  projects: { shop: { repo: '../shop', gate: ['npm test'] } },\n};\n```",
    '## The factory',
    keys(ConfigOptions),
    '## A project',
    `\`setup\`, \`gate\`, \`teardown\`, \`protected\`, \`release\`, \`health\` and \`rollback\` are a fallback for [the charter](cards-life.md#the-charter). \`tracker\`,
\`codeHost\`, \`agent\` and \`roles\` take an object with one of the \`kind\`s below, or [your own adapter](adapters.md).`,
    keys(ProjectKeys),
    ...kinds('Trackers', TRACKERS),
    ...kinds('Code hosts', CODE_HOSTS),
    ...kinds('Agents', AGENTS),
    ...kinds('Chats', CHATS),
    ...kinds('Artifact stores', ARTIFACT_STORES),
  ].join('\n\n')}\n`;
}

export function cliPage() {
  const program = createProgram();
  const help = program.createHelp();
  const flags = (command: Command) =>
    command.options.map(({ flags, description }) => `\`${flags}\`: ${description}`).join('<br>');
  const groups = [...new Set(program.commands.map((command) => command.helpGroup()))].flatMap((group) => [
    `## ${group.replace(':', '')}`,
    table(
      ['Command', 'Does', 'Options'],
      program.commands
        .filter((command) => command.helpGroup() === group)
        .map((command) => [
          `\`${help.subcommandTerm(command).replace(' [options]', '')}\``,
          command.description(),
          flags(command),
        ]),
    ),
  ]);
  return `${[
    '# Commands',
    '<!-- `npm run docs` writes this page from the commands in cli/groups. -->',
    `A command exits 0 on success, 1 when it is refused or fails, and 2 for a usage or configuration error. Put \`--\`
before a key or a text that starts with a dash. These options go with every command:`,
    table(
      ['Option', 'Meaning'],
      program.options.map(({ flags, description }) => [`\`${flags}\``, description]),
    ),
    `A reply waits five seconds for its outcome. If no worker has judged it by then, it prints \`queued\` and exits 0, and
Temporal keeps it until one does. It is recorded under \`JIDOKA_USER\`, else your login name. Without \`--ask\`, it goes to
the ask that stands when the command starts.`,
    `With \`--json\`, a card has these fields, and a failure prints \`{ "error": "..." }\`:
\`key\`, \`project\`, \`title\`, \`stage\`, \`status\`, \`costUsd\`, \`mergedCommit\`, \`ask\` (\`id\`, \`kind\`, \`text\`, \`reason\`) and more, all
listed in [the API's OpenAPI document](api.md).`,
    ...groups,
  ].join('\n\n')}\n`;
}
