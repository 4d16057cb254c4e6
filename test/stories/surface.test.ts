// Every name that users are shown. A line may be added to the snapshot. None may go once it has been released.
import { readdirSync, readFileSync } from 'node:fs';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, it } from 'vitest';
import { createProgram } from '../../cli/program.ts';
import { toCard } from '../../workflows/messages.ts';
import { configurationPage } from '../docs/reference.ts';
import { agentOn } from '../mcp/agent.ts';
import { serve } from '../support/api.ts';
import { story } from '../support/story.ts';

const exportsOf = (file: string) =>
  [...readFileSync(file, 'utf8').matchAll(/^export (?:type |async )?(?:function )?(\{[^}]+\}|\w+|\*)/gm)].flatMap(
    ([, names]) => names.match(/\b(?!type\b)\w+|\*/g),
  );
/** An export is promised once the manual has shown it as code. The others, such as the parts of a port, may be renamed. */
function promised(name: string) {
  const pages = ['README.md', ...readdirSync('docs').flatMap((page) => (page.endsWith('.md') ? `docs/${page}` : []))];
  const code = pages.flatMap((page) => readFileSync(page, 'utf8').match(/```.*?```|`[^`\n]+`/gs) ?? []);
  // Only an import or a name by itself counts, since sample output has words such as "Contract".
  const shown = new RegExp(`^\`${name}\`$|import [^;]*\\b${name}\\b[^;]*'jidoka`);
  const example = readFileSync('docs/own-tracker/json-tracker.ts', 'utf8');
  return (
    [...code, example].some((text) => shown.test(text)) ||
    readFileSync('test/surface.txt', 'utf8').includes(`export ${name}\n`)
  );
}
/** The routes that the OpenAPI document leaves out. */
const OTHER_ROUTES = [
  '/healthz get',
  '/readyz get',
  '/mcp post',
  '/webhooks/slack post',
  '/codec/encode post',
  '/codec/decode post',
];

it('the public surface is that of the snapshot', async () => {
  const { call, url, token } = await serve(await story({ config: { mcp: { approve: true } } }));
  const { paths, components } = (await call('/api/openapi.json')).body;
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const agent = await agentOn(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  const below = (parents: object, inner: (parent: never) => object = (parent) => parent) =>
    Object.entries(parents).flatMap(([name, parent]) =>
      Object.keys(inner(parent as never) ?? {}).map((key) => `${name} ${key}`),
    );
  let section = '';
  const surface = {
    export: ['index.ts', 'testing/index.ts'].flatMap(exportsOf).filter(promised),
    client: /JidokaClient = Pick<(.*?)>/s.exec(readFileSync('index.ts', 'utf8'))[1].match(/(?<=')\w+/g),
    key: [...configurationPage().matchAll(/^#+ (.+)|^\| `(.+?)`/gm)].flatMap(([, heading, key]) => {
      section = heading ?? section;
      return key ? `${section}: ${key}` : [];
    }),
    command: createProgram().commands.flatMap((command) => [
      command.name(),
      ...command.options.map(({ long }) => `${command.name()} ${long}`),
    ]),
    route: [...below(paths), ...OTHER_ROUTES],
    field: below(components.schemas, ({ properties }) => properties),
    tool: (await agent.tools()).map(({ name, inputSchema }) => `${name}(${Object.keys(inputSchema.properties ?? {})})`),
    signal: Object.values(toCard.replies).map(({ name }) => name),
  };
  const lines = Object.entries(surface).flatMap(([kind, names]) =>
    [...new Set(names)].map((name) => `${kind} ${name}\n`).sort(),
  );
  await expect(lines.join('')).toMatchFileSnapshot('../surface.txt');
});
