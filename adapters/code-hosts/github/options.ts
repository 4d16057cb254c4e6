import * as z from 'zod';
import { Variable } from '../../../domain/schemas/options.ts';
import { Address, accessKeys, codeHostKeys, trackerKeys } from '../forge/options.ts';

const App = z.strictObject({
  id: z.union([z.int().positive(), z.string().min(1)]).describe("The App's id or client id."),
  privateKeyEnv: Variable.default('GITHUB_APP_PRIVATE_KEY').describe("The variable that holds the App's private key."),
});
export type App = z.infer<typeof App>;

const githubKeys = {
  ...accessKeys('GITHUB'),
  apiUrl: Address.optional().describe("The REST API's address. By default it follows from the server's."),
  app: App.optional().describe('Act as this GitHub App instead of with a token.'),
};

export const GithubTrackerOptions = z.strictObject({
  kind: z.literal('github').describe("A GitHub repository's issues."),
  ...githubKeys,
  ...trackerKeys,
});
export type GithubTrackerOptions = z.infer<typeof GithubTrackerOptions>;

export const GithubCodeHostOptions = z.strictObject({
  kind: z.literal('github').describe('Pull requests on GitHub or GitHub Enterprise.'),
  ...githubKeys,
  ...codeHostKeys,
});
export type GithubCodeHostOptions = z.infer<typeof GithubCodeHostOptions>;
