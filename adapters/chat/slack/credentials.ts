import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { readSecret, readToken } from '../../http/secret.ts';
import type { SlackOptions } from './options.ts';

export const botToken = ({ tokenEnv }: SlackOptions, surroundings: Surroundings): string =>
  readToken(surroundings, tokenEnv, "the Slack app's bot token (xoxb-…, under OAuth & Permissions)");

export const appToken = ({ appTokenEnv }: SlackOptions, surroundings: Surroundings): string =>
  readToken(
    surroundings,
    appTokenEnv,
    'an app-level Slack token with connections:write (xapp-…, under Basic Information)',
  );

export const signingSecret = ({ signingSecretEnv }: SlackOptions, surroundings: Surroundings): string =>
  readSecret(surroundings, signingSecretEnv, "the Slack app's signing secret (under Basic Information)");
