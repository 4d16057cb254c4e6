// The MCP servers that a project lists, made ready for one turn.

import * as z from 'zod';
import { commandLine } from '../adapters/agents/command-line.ts';
import { unpaid } from '../adapters/agents/endings.ts';
import { headersOf } from '../adapters/agents/headers.ts';
import type { McpServerOptions } from '../adapters/agents/options.ts';
import { attempt } from '../adapters/attempts.ts';
import { type Relay, startRelay } from '../adapters/local/sandbox/relay.ts';
import { PermanentError } from '../domain/faults.ts';
import type { Surroundings } from '../domain/ports/adapter.ts';
import { type Agent, type McpServer, RECALL, type TurnRequest, type TurnResponse } from '../domain/ports/agent.ts';
import type { Sandbox } from '../domain/ports/sandbox.ts';
import { startRecallServer } from './recall-server.ts';

const Strings = z.record(z.string(), z.string()).default({});
const Declared = z.union([
  z.object({ command: z.string(), args: z.array(z.string()).default([]), env: Strings }),
  z.object({ type: z.enum(['http', 'streamable-http']).optional(), url: z.string(), headers: Strings }),
]);

export interface McpSources {
  listed: Record<string, McpServerOptions>;
  /** The text of the base's `.mcp.json`. A card's own is never read. */
  declared(): Promise<string | null>;
  surroundings: Surroundings;
}

/** Runs a turn with them. One at an address is reached through a relay, so that its headers stay outside the sandbox. */
export async function runWithMcpServers(
  agent: Agent,
  request: TurnRequest,
  sources: McpSources,
): Promise<TurnResponse> {
  const { listed, surroundings } = sources;
  const relays: Relay[] = [];
  const read: string[] = [];
  const mcpServers: Record<string, McpServer> = {};
  const close = () => Promise.all(relays.map((relay) => relay.close()));
  const served = (relay: Relay): McpServer => {
    relays.push(relay);
    return { url: `${relay.url}/mcp`, headers: { Authorization: `Bearer ${relay.pass}` } };
  };
  try {
    if (request.recall && !(RECALL in listed)) mcpServers[RECALL] = served(await startRecallServer(request.recall));
    const declared = Object.values(listed).includes(true) ? await sources.declared() : null;
    for (const [name, given] of Object.entries(listed)) {
      if (given === true) mcpServers[name] = declaredIn(declared, name, request.env);
      else if ('command' in given) {
        const line = commandLine(given.command, surroundings);
        const [command = '', ...args] = line.words;
        read.push(...line.files());
        mcpServers[name] = { command, args, env: given.env };
      } else {
        mcpServers[name] = served(
          await relayTo(new URL(given.url), headersOf(given.headers, surroundings), surroundings),
        );
      }
    }
  } catch (error) {
    await close();
    if (!(error instanceof PermanentError)) throw error;
    return unpaid({ kind: 'failed', message: error.message, permanent: true });
  }
  const ports = relays.map(({ port }) => port);
  const sandbox = request.sandbox && widened(request.sandbox, read, ports);
  return agent.run({ ...request, mcpServers, sandbox }).finally(close);
}

const widened = (sandbox: Sandbox, read: string[], ports: number[]): Sandbox => ({
  enclose: (asked) =>
    sandbox.enclose({ ...asked, read: [...(asked.read ?? []), ...read], ports: [...(asked.ports ?? []), ...ports] }),
});

function relayTo(
  { origin, pathname, search }: URL,
  headers: Record<string, string>,
  { env }: Surroundings,
): Promise<Relay> {
  return startRelay(
    {
      upstream: origin,
      paths: ['/mcp'],
      methods: ['POST', 'GET', 'DELETE'],
      translate: (sent) => ({ ...sent, path: pathname + search }),
      credential: async () => headers,
      admits: () => true,
      watch: () => () => {},
    },
    env,
  );
}

/** Its variables are filled in from the turn's own, so that a repository cannot name a secret of the factory's. */
function declaredIn(text: string | null, name: string, env: Record<string, string>): McpServer {
  const fix = `Correct that file, or describe the server in the project's \`mcpServers.${name}\`.`;
  const entry = attempt(() => JSON.parse(text ?? '').mcpServers[name]);
  const server = Declared.safeParse(entry).data;
  if (!server)
    throw new PermanentError(
      `The base's .mcp.json has no MCP server ${name} with a \`command\` or an HTTP \`url\`. ${fix}`,
    );
  const fill = (value: string): string =>
    value.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, variable, usual) => {
      const found = env[variable] ?? usual;
      if (found !== undefined) return found;
      throw new PermanentError(
        `The MCP server ${name} in the base's .mcp.json needs ${variable}, which is not in the project's \`env\`. ${fix}`,
      );
    });
  const each = (values: Record<string, string>) =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, fill(value)]));
  return 'command' in server
    ? { command: fill(server.command), args: server.args.map(fill), env: each(server.env) }
    : { url: fill(server.url), headers: each(server.headers) };
}
