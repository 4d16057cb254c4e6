import * as z from 'zod';
import { variable } from '../../../domain/schemas/options.ts';

const APPROVERS = 'expected the member ids of those who may approve, such as ["U0123ABCD"]';

export const SlackOptions = z.strictObject({
  kind: z.literal('slack').describe('Each card has a thread in a Slack channel.'),
  channel: z
    .string()
    .regex(
      /^[CG][A-Z0-9]{2,}$/,
      "expected the channel's id, such as C0123ABCD. It is at the foot of the channel's details",
    )
    .describe("The channel's id, such as `C0123ABCD`."),
  // Names can be changed and taken over, and ids cannot.
  approvers: z
    .array(
      z.string().regex(/^[UW][A-Z0-9]{2,}$/, 'expected a member id, such as U0123ABCD. A profile has "Copy member ID"'),
      APPROVERS,
    )
    .min(1, APPROVERS)
    .describe('The member ids of those who may reply, file cards and pause.'),
  mention: z.boolean().default(true).describe('Whether an ask mentions the approvers, which notifies them.'),
  mode: z
    .enum(['socket', 'http'])
    .default('socket')
    .describe('How clicks arrive: through Socket Mode, which needs no public address, or at `/webhooks/slack`.'),
  tokenEnv: variable('SLACK_BOT_TOKEN', 'the bot token, which starts with `xoxb-`'),
  appTokenEnv: variable('SLACK_APP_TOKEN', 'the app-level token of Socket Mode, which starts with `xapp-`'),
  signingSecretEnv: variable('SLACK_SIGNING_SECRET', 'the signing secret, for the `http` mode'),
  apiUrl: z
    .url()
    .regex(/^(https:|http:\/\/(localhost|127\.0\.0\.1)[:/])/, 'expected an https address')
    .default('https://slack.com/api/')
    .describe("The address of Slack's Web API."),
});
export type SlackOptions = z.infer<typeof SlackOptions>;
