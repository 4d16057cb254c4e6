import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import type { CallToolResult, ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { messageOf, NotFoundError, UsageError } from '../../domain/faults.ts';
import { printable } from '../../domain/text/markdown.ts';
import type { ClientProject } from '../access/projects.ts';
import type { JidokaClient } from '../client.ts';

/** What the tools work with. */
export interface Caller {
  approve: boolean;
  /** For a server that outlives a change of the configuration. */
  stillApproves?(): Promise<boolean>;
  /** The project of a call that names none. */
  project?: string;
  /** Those that the person may read, for the tools that differ by project. */
  projects: Pick<ClientProject, 'name' | 'options'>[];
  /** The client acts as the person whose agent calls. */
  withClient<T>(job: (client: JidokaClient) => Promise<T>): Promise<T>;
}

export const PROJECT = { project: z.string().optional().describe('Needed only where there are several projects.') };
export const CARD = { key: z.string().min(1).describe("The card's key, as list_cards gives it."), ...PROJECT };
export const OFFSET = { offset: z.int().min(0).default(0).describe('The nextOffset of the page before.') };

/** Facts as JSON. A long text follows on its own, so that it needs no escapes. */
export function result(facts: object, text?: string): CallToolResult {
  const parts = [JSON.stringify(facts), ...(text ? [text] : [])];
  return { content: parts.map((part) => ({ type: 'text', text: printable(part) })) };
}

export const refusedWith = (why: string, next: string): CallToolResult => ({
  isError: true,
  content: [{ type: 'text', text: printable(`${why}\nNext: ${next}`) }],
});

interface Tool<Shape extends z.ZodRawShape> {
  description: string;
  input: Shape;
  annotations?: ToolAnnotations;
  run(client: JidokaClient, input: z.output<z.ZodObject<Shape>>): Promise<CallToolResult>;
}

export type AddTool = <Shape extends z.ZodRawShape>(name: string, tool: Tool<Shape>) => void;

/** Adds tools that have these annotations unless they name others. Every fault becomes a refusal that names the next call. */
export function toolAdder(server: McpServer, caller: Caller, usual: ToolAnnotations): AddTool {
  return (name, { description, input, annotations = usual, run }) => {
    const inputSchema: z.ZodRawShape = input;
    server.registerTool(name, { description, inputSchema, annotations }, (given) =>
      caller
        .withClient((client) => run(client, { ...given, project: given.project ?? caller.project } as never))
        .catch((error) => refusedWith(messageOf(error).replace('with --project', 'as `project`'), nextAfter(error))),
    );
  };
}

function nextAfter(error: unknown): string {
  if (error instanceof NotFoundError) return 'call list_cards.';
  if (error instanceof UsageError) return 'call this tool again with that corrected.';
  return 'fix that or tell the person, then call this tool again.';
}
