import * as z from 'zod';
import { ReceiptOptions } from '../adapters/storage/options.ts';
import type { Artifacts } from '../domain/ports/artifacts.ts';
import { Size, Variable } from '../domain/schemas/options.ts';
import { accessProblems, OidcOptions, PeopleOptions, planInProblems } from './access.ts';
import { ARTIFACT_STORES, choiceOf } from './kinds.ts';
import { ProjectOptions } from './project.ts';

const TemporalOptions = z.strictObject({
  address: z
    .string()
    .regex(/^(\[[\da-fA-F:]+\]|[\w.-]+)(:\d{1,5})?$/, 'expected a host and a port, such as "temporal.example.com:7233"')
    .optional()
    .describe('The server, as `host:port`. Default: `TEMPORAL_ADDRESS`, else the embedded server.'),
  namespace: z
    .string()
    .min(1)
    .optional()
    .describe('The namespace on that server. Default: `TEMPORAL_NAMESPACE`, else `default`.'),
  taskQueue: z
    .string()
    .min(1)
    .default('jidoka')
    .describe("The factory's task queue. Factories that share a namespace each need their own."),
  uiUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe(
      "The server's Web UI, for links. Known for Temporal Cloud. The board serves that of the embedded server.",
    ),
  encryptionKeyEnv: Variable.optional().describe(
    'Encrypts payloads on any server. The embedded one has a key without it. Names the variable that holds a key from `openssl rand -base64 32`. ' +
      'To rotate, list keys with commas: the first encrypts, and all decrypt.',
  ),
});

const ApiOptions = z.strictObject({
  port: z
    .int()
    .min(0)
    .max(65_535)
    .default(7420)
    .describe("The API's port. 0 picks free ports, for the embedded Temporal server too."),
  address: z
    .union([z.ipv4(), z.ipv6(), z.hostname()], 'expected an address to listen on, such as "127.0.0.1" or "0.0.0.0"')
    .default('127.0.0.1')
    .describe('The address to listen on. `0.0.0.0` is every interface.'),
  publicUrl: z
    .url({ protocol: /^https?$/ })
    .regex(/^https?:\/\/[^/?#@]+\/?$/i, 'expected an address with no path, such as "https://jidoka.example.com"')
    .transform((url) => new URL(url).origin)
    .optional()
    .describe('The public URL, if the API is behind a proxy. Requests for other host names are refused.'),
  tokenEnv: Variable.default('JIDOKA_API_TOKEN').describe(
    'The variable that holds the bearer token. While it is unset, a token is kept in the state folder.',
  ),
  userHeader: z
    .string()
    .regex(/^[\w-]+$/, 'expected the name of a header, such as "X-Forwarded-User"')
    .optional()
    .describe(
      "The header in which a company's proxy names the user. It counts only beside the API token or a `jidoka open` sign-in.",
    ),
  oidc: OidcOptions.optional().describe('Lets people sign in to the board through an OpenID Connect provider.'),
});

const MetricsOptions = z.strictObject({
  port: z.int().min(0).max(65_535).default(9464).describe('Where each worker serves `/metrics`. 0 picks a free port.'),
  address: z
    .union([z.ipv4(), z.ipv6()], 'expected an IP address, such as "0.0.0.0"')
    .default('127.0.0.1')
    .describe('The address to listen on. Metrics need no token.'),
});

const Name = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,62}$/u, 'expected a name of letters, digits, dots and dashes');

export const ConfigOptions = z
  .strictObject({
    temporal: TemporalOptions.prefault({}),
    stateDir: z
      .string()
      .min(1)
      .optional()
      .describe("Where Jidoka keeps its own files. By default, in the user's data folder."),
    api: ApiOptions.prefault({}),
    people: PeopleOptions,
    mcp: z
      .strictObject({
        approve: z.boolean().default(false).describe("Whether a person's agent may approve through MCP."),
      })
      .prefault({}),
    artifacts: choiceOf<Artifacts>()(ARTIFACT_STORES, 'append')
      .prefault({ kind: 'folder' })
      .describe('Where logs, records and receipts are kept. Parts on several machines need a store that they share.'),
    receipts: ReceiptOptions.prefault({}).describe('How receipts are signed and published.'),
    metrics: MetricsOptions.optional().describe('Turns Prometheus metrics on. `{}` is enough.'),
    host: z
      .strictObject({
        id: Name.optional().describe(
          "The host's name. By default, one that is generated once and kept in the state folder.",
        ),
        agents: z
          .int()
          .positive()
          .optional()
          .describe('How many turns run at once. By default it follows the machine: see [hosts](hosts.md#settings).'),
        gates: z.int().positive().optional().describe('How many gates run at once. By default it follows the machine.'),
        worktrees: z
          .int()
          .positive()
          .max(250)
          .default(50)
          .describe('How many cards keep their checkouts while they wait.'),
        keep: Size.prefault('10GB').describe('How much the host keeps of what `jidoka clean` would free.'),
        labels: z.array(z.string().min(1)).default([]).describe('What this host offers, such as `gpu`.'),
      })
      .prefault({}),
    projects: z
      .record(Name, ProjectOptions, 'expected the projects by name, such as { shop: { repo: "../shop" } }')
      .refine((projects) => Object.keys(projects).length > 0, 'expected at least one project')
      .describe('The projects, by name.'),
  })
  .check(({ value, issues }) => {
    if (issues.length > 0) return;
    for (const problem of [...accessProblems(value), ...planInProblems(value)])
      issues.push({ code: 'custom', input: value, ...problem });
  });

/** A configuration as it is written. */
export type Config = z.input<typeof ConfigOptions>;
