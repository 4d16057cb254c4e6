import * as z from 'zod';
import { accessKeys, codeHostKeys, trackerKeys } from '../forge/options.ts';

export const GiteaTrackerOptions = z.strictObject({
  kind: z.literal('gitea').describe("A Gitea repository's issues."),
  ...accessKeys('GITEA'),
  ...trackerKeys,
});
export type GiteaTrackerOptions = z.infer<typeof GiteaTrackerOptions>;

export const GiteaCodeHostOptions = z.strictObject({
  kind: z.literal('gitea').describe('Pull requests on a Gitea server.'),
  ...accessKeys('GITEA'),
  ...codeHostKeys,
});
export type GiteaCodeHostOptions = z.infer<typeof GiteaCodeHostOptions>;
