import * as z from 'zod';
import { variable } from '../../../domain/schemas/options.ts';
import { STAGES } from '../../../domain/work-item/stage.ts';

export const LinearOptions = z.strictObject({
  kind: z.literal('linear').describe('Cards are issues in Linear.'),
  team: z
    .string()
    .regex(/^[A-Za-z0-9]+$/, "expected the team's key, such as ENG for the issue ENG-12")
    .toUpperCase()
    .describe("The team's key, such as `ENG`."),
  label: z.string().trim().min(1).default('jidoka').describe('The label that hands an issue to the factory.'),
  delegation: z
    .boolean()
    .default(true)
    .describe("Whether delegating an issue to the factory's Linear app hands it over too."),
  approvers: z
    .array(z.email('expected the email address of a Linear user'))
    .min(1, "expected at least one address. Remove the key to allow the team's full members")
    .optional()
    .describe("The email addresses of those who may start cards and reply. By default, the team's full members."),
  states: z
    .partialRecord(z.enum(STAGES), z.string().min(1))
    .default({})
    .describe("The team's workflow state for a stage, by name, where the default does not suit."),
  tokenEnv: variable('LINEAR_API_KEY', 'an API key or an OAuth access token'),
  clientIdEnv: variable('LINEAR_CLIENT_ID', "an app's client id. When it is set, the factory acts as that app"),
  clientSecretEnv: variable('LINEAR_CLIENT_SECRET', "the app's client secret"),
  webhookSecretEnv: variable('LINEAR_WEBHOOK_SECRET', "the webhook's signing secret"),
  apiUrl: z
    .url()
    .regex(/^(https:|http:\/\/(localhost|127\.0\.0\.1)[:/])/, 'expected an https address')
    .default('https://api.linear.app/graphql')
    .describe("Linear's GraphQL endpoint."),
});
export type LinearOptions = z.infer<typeof LinearOptions>;
