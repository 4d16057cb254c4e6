import * as z from 'zod';
import { Variable } from '../../../domain/schemas/options.ts';
import { accessKeys, codeHostKeys } from '../forge/options.ts';

const access = accessKeys('GITLAB');

export const GitlabOptions = z.strictObject({
  kind: z.literal('gitlab').describe('Merge requests on GitLab, hosted or self-managed.'),
  ...access,
  repository: z
    .string()
    .regex(/^[\w.-]+(\/[\w.-]+)+$/, 'expected the project\'s path, such as "acme/web/shop"')
    .optional()
    .describe("The project's path, with its groups. By default, the one in the project's `repo`."),
  webhookSecretEnv: access.webhookSecretEnv.describe("The variable that holds the webhook's secret token."),
  signingTokenEnv: Variable.default('GITLAB_SIGNING_TOKEN').describe(
    "The variable that holds the webhook's signing token. While it is set, only signed deliveries count.",
  ),
  approvers: access.approvers.describe('Whose approvals and reviews count. By default, Developers and above.'),
  method: codeHostKeys.method.describe(
    "`squash` squashes. `merge` and `rebase` keep the commits, and have to suit the project's merge method.",
  ),
});
export type GitlabOptions = z.infer<typeof GitlabOptions>;
