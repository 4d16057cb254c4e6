import * as z from 'zod';
import { Variable } from '../../../domain/schemas/options.ts';
import { STAGES } from '../../../domain/work-item/stage.ts';

export const Address = z.url({
  protocol: /^https?$/,
  error: 'expected an address that starts with https:// or http://',
});

const Login = z
  .string()
  .trim()
  .regex(/^@?[^\s@/]+$/, 'expected a user name, such as "ana"');

const Label = z
  .string()
  .trim()
  .regex(/^[^,]+$/, 'expected a label with no comma in it');

/** The keys that a forge's tracker and its code host both have. `prefix` starts its variables' names. */
export function accessKeys(prefix: string) {
  return {
    repository: z
      .string()
      .regex(/^[\w.-]+\/[\w.-]+$/, 'expected owner/name, such as "acme/shop"')
      .optional()
      .describe("The repository as `owner/name`. By default, the one in the project's `repo`."),
    url: Address.optional().describe("The server's web address. By default, the one in the project's `repo`."),
    tokenEnv: Variable.default(`${prefix}_TOKEN`).describe('The variable that holds the access token.'),
    webhookSecretEnv: Variable.default(`${prefix}_WEBHOOK_SECRET`).describe(
      "The variable that holds the webhook's secret. While it is unset, every delivery is refused.",
    ),
    approvers: z
      .array(Login)
      .optional()
      .describe('Whose labels, commands and reviews count. By default, people with write access.'),
    bots: z.array(Login).default([]).describe('Further accounts whose comments and reviews are ignored.'),
  };
}
export type AccessOptions = z.infer<z.ZodObject<ReturnType<typeof accessKeys>>>;

export const trackerKeys = {
  label: Label.max(36).default('jidoka').describe('The label that hands an issue to the factory.'),
  stages: z
    .partialRecord(z.enum(STAGES), Label.max(50))
    .default({})
    .describe('The label of each stage. By default `<label>:<stage>`, such as `jidoka:in_review`.'),
  priorities: z
    .record(z.string(), z.literal([1, 2, 3, 4]))
    .default({})
    .describe('Further labels that set a priority, from 1 (urgent) to 4 (low).'),
};
export type TrackerOptions = AccessOptions & z.infer<z.ZodObject<typeof trackerKeys>>;

export const codeHostKeys = {
  method: z.enum(['squash', 'merge', 'rebase']).default('squash').describe('How a pull request is merged.'),
};
export type CodeHostOptions = AccessOptions & z.infer<z.ZodObject<typeof codeHostKeys>>;
export type MergeMethod = CodeHostOptions['method'];
