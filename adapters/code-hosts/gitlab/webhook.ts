import { createHash, timingSafeEqual } from 'node:crypto';
import { Webhook as StandardWebhook } from 'standardwebhooks';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import type { Webhook } from '../../../domain/ports/webhook.ts';
import { optionalSecret } from '../../http/credential.ts';
import type { GitlabOptions } from '../options.ts';

const hashOf = (text: string): Buffer => createHash('sha256').update(text).digest();

/** The library also refuses a timestamp that is more than five minutes off. */
function isSigned(token: string, { headers, body }: Webhook): boolean {
  const text = Buffer.from(body).toString();
  try {
    new StandardWebhook(token).verify(text, headers);
  } catch {
    return false;
  }
  // The library takes text, so bytes that do not survive decoding would not be the ones verified.
  return Buffer.from(text).equals(body);
}

/** A secret token travels in the clear with each delivery, so a signing token outranks it. */
export function isGenuine(options: GitlabOptions, surroundings: Surroundings, webhook: Webhook): boolean {
  const signingToken = optionalSecret(surroundings, options.signingTokenEnv);
  if (signingToken) return isSigned(signingToken, webhook);
  const secret = optionalSecret(surroundings, options.webhookSecretEnv);
  return secret !== null && timingSafeEqual(hashOf(secret), hashOf(webhook.headers['x-gitlab-token'] ?? ''));
}
