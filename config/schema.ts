import * as z from 'zod';
import { ApiOptions } from './api.ts';
import { MetricsOptions } from './metrics.ts';
import { operatorKeys } from './operator.ts';
import { ProjectOptions } from './project.ts';
import { storageKeys } from './storage.ts';
import { TemporalOptions } from './temporal.ts';

const Name = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,62}$/u, 'expected a name of letters, digits, dots and dashes');

export const ConfigOptions = z.strictObject({
  temporal: TemporalOptions.prefault({}),
  stateDir: z
    .string()
    .min(1)
    .optional()
    .describe("Where Jidoka keeps its own files. By default, in the user's data folder."),
  api: ApiOptions.prefault({}),
  ...operatorKeys,
  ...storageKeys,
  metrics: MetricsOptions.optional().describe('Turns Prometheus metrics on. `{}` is enough.'),
  host: z
    .strictObject({
      id: Name.optional().describe(
        "The host's name. By default, one that is made up once and kept in the state folder.",
      ),
      agents: z.int().positive().default(4).describe('How many turns run at once.'),
      gates: z.int().positive().default(2).describe('How many gates run at once.'),
      worktrees: z
        .int()
        .positive()
        .max(250)
        .default(50)
        .describe('How many cards keep their checkouts while they wait.'),
      labels: z.array(z.string().min(1)).default([]).describe('What this host offers, such as `gpu`.'),
    })
    .prefault({}),
  projects: z
    .record(Name, ProjectOptions, 'expected the projects by name, such as { shop: { repo: "../shop" } }')
    .refine((projects) => Object.keys(projects).length > 0, 'expected at least one project')
    .describe('The projects, by name.'),
});

/** A configuration as it is written. */
export type Config = z.input<typeof ConfigOptions>;
