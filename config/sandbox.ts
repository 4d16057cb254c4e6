import * as z from 'zod';
import { Allowances, Paths } from '../adapters/local/sandbox/options.ts';

export const sandboxKeys = {
  sandbox: z
    .enum(['auto', 'required', 'off'])
    .optional()
    .describe(
      "Whether agents and the repository's commands are confined. By default `auto`, and `required` under `lights-out`.",
    ),
  allow: Allowances.prefault({}).describe('What the sandbox lets through.'),
  hide: Paths.default([]).describe(
    "More paths that sandboxed programs may not read. Your home, the state folder and the configuration's are hidden already.",
  ),
};
