// The two reference pages, made from the configuration's schema and from the commands. `npm run docs` writes them.

import type { Command } from 'commander';
import * as z from 'zod';
import { createProgram } from '../../cli/program.ts';
import { AGENTS, ARTIFACT_STORES, CHATS, CODE_HOSTS, TRACKERS } from '../../config/kinds.ts';
import { ProjectKeys } from '../../config/project.ts';
import { ConfigOptions } from '../../config/schema.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const cell = (text = '') => text.replaceAll('|', '\\|');
const table = (heading: string[], rows: string[][]) =>
  [heading, heading.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n');
const literal = (value: unknown) => `\`${JSON.stringify(value).replaceAll('"', "'")}\``;

function typeOf(schema: Schema): string {
  if ('const' in schema) return literal(schema.const);
  if (schema.enum) return schema.enum.map(literal).join(', ');
  const types = Array.isArray(schema.type) ? schema.type.map((type): Schema => ({ type })) : undefined;
  const choices = schema.anyOf ?? schema.oneOf ?? types;
  if (choices) return [...new Set(choices.map(typeOf))].join(' or ');
  if (schema.pattern?.includes('(ms|s|m|h|d)')) return 'time';
  const names = { string: 'text', integer: 'number', array: 'list', boolean: 'true or false' };
  return names[schema.type as never] ?? schema.type ?? 'see below';
}

const roleText = (role: string) =>
  role === 'shadow'
    ? '[Reviewers](agents.md#use-several-reviewers) whose findings are only recorded.'
    : 'The agent of [this role](agents.md#roles).';

function rowsOf(schema: Schema, prefix = ''): string[][] {
  const { additionalProperties: named } = schema;
  if (typeof named === 'object' && /^(routines|candidates|services|routines\.NAME\.inputs)\.$/.test(prefix))
    return rowsOf(named, `${prefix}NAME.`);
  return Object.entries(schema.properties ?? {}).flatMap(([key, given]) => {
    const value = given as Schema;
    const required = schema.required?.includes(key);
    const usual = value.default === undefined ? (required ? 'required' : '') : literal(value.default);
    const meaning = value.description ?? (prefix === 'roles.' ? roleText(key) : '');
    const row = [`\`${prefix}${key}\``, typeOf(value), usual === '`{}`' ? '' : usual, meaning];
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
    options.shape.kind.description ?? [],
    ...(Object.keys(options.shape).length > 1 ? [keys(options)] : []),
  ]);
  return [`## ${heading}`, ...sections.flat()];
}

export function configurationPage() {
  return `${[
    '# Configuration',
    '<!-- `npm run docs` writes this page from the schema in config. -->',
    `Jidoka reads \`temporal.config.ts\` in the working folder, or the file that \`--config\` names. \`jidoka init\` writes one. A minimal
configuration is:`,
    "```ts\nexport default {\n  projects: { shop: { repo: '../shop', gate: ['npm test'] } },\n};\n```",
    `- For types, wrap the object in \`defineConfig\` from \`jidoka\`.
- Relative paths start at the file's folder.
- Write a time as \`'500ms'\`, \`'30s'\`, \`'5m'\`, \`'1h'\` or \`'2d'\`.
- Put secrets in the environment, or in \`.env\` beside the file. A key that ends in \`Env\` holds a variable's name, not its value.
- An unknown key or a bad value makes a command exit 2 and name the key.`,
    `When you save the configuration or \`.env\`, the change takes effect within seconds, for running cards too. A step that has begun
finishes with the old values. If the file has an error, Jidoka logs it and keeps the last good configuration, and so do commands
such as \`approve\`. After you change a file that the configuration imports, save the configuration too.`,
    `\`temporal\`, \`stateDir\`, \`api\`, \`artifacts\`, \`receipts\`, \`metrics\` and \`host.id\` need a restart. The log says so when you change one.`,
    '## The factory',
    keys(ConfigOptions),
    '## A project',
    `\`setup\`, \`gate\`, \`teardown\`, \`services\`, \`protected\`, \`release\`, \`health\` and \`rollback\` are a fallback for [the charter](gate.md#the-charter). \`tracker\`,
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
    '<!-- `npm run docs` writes this page from the help of the commands. -->',
    `A command exits 0 on success, 1 when it is refused or fails, and 2 for a usage or configuration error. Put \`--\`
before a key or a text that starts with a dash. These options go with every command:`,
    table(
      ['Option', 'Meaning'],
      program.options.map(({ flags, description }) => [`\`${flags}\``, description]),
    ),
    `A reply, such as \`approve\`, waits five seconds for a worker to process it. After that it prints \`queued\` and exits 0, and Temporal
keeps the reply until a worker runs. Without \`--ask\`, it applies to the ask that is open when the command starts.`,
    `A command acts as the holder of \`JIDOKA_TOKEN\`, or else as your OS account. \`JIDOKA_USER\` adds a name, which is recorded as a claim. With
\`JIDOKA_URL\`, it [uses a factory on another machine](access.md#use-the-commands-from-your-own-machine).`,
    `\`status\` is quickest while \`jidoka up\` or \`jidoka serve\` runs on the same state folder, because it then asks that server. With access lists, \`JIDOKA_TOKEN\` or a
\`TEMPORAL_*\` variable it asks Temporal itself, as other commands do.`,
    `With \`--json\`, a failure prints \`{ "error": "..." }\`. A card has the fields \`key\`, \`project\`, \`title\`, \`stage\`, \`status\`, \`costUsd\`,
\`mergedCommit\` and \`ask\` (\`id\`, \`kind\`, \`text\`, \`reason\`). [The API's OpenAPI document](api.md) lists the rest.`,
    ...groups,
  ].join('\n\n')}\n`;
}
