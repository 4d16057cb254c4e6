// Sign-in links and sessions. Both are JWTs signed with the token, so any server that has it can read them.
import { createHash, createHmac, createSecretKey, randomUUID, timingSafeEqual } from 'node:crypto';
import jwt, { type JwtPayload } from 'jsonwebtoken';
import { attempt } from '../../adapters/attempts.ts';

export const LIFETIME = { link: 15 * 60_000, session: 30 * 86_400_000 };
type Purpose = keyof typeof LIFETIME;

export interface Pass {
  id: string;
  name: string;
  issuedAt: number;
}

export function sign(token: string, purpose: string, text: string): string {
  return createHmac('sha256', token).update(`${purpose}\n${text}`).digest('base64url');
}

/** Takes the same time wherever the two differ. */
export function matches(given: string, expected: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(hash(given), hash(expected));
}

export function issuePass(token: string, purpose: Purpose, name: string, now = Date.now()): string {
  // `iat` keeps its fraction, because a link from just before a restart must not count after it.
  const claims = { name, aud: purpose, jti: randomUUID(), iat: now / 1000, exp: (now + LIFETIME[purpose]) / 1000 };
  return jwt.sign(claims, createSecretKey(token, 'utf8'));
}

/** Null when it is forged, meant for something else or too old. */
export function readPass(token: string, audience: Purpose, text: string): Pass | null {
  const key = createSecretKey(token, 'utf8');
  const claims = attempt(() => jwt.verify(text, key, { audience, algorithms: ['HS256'] }) as Required<JwtPayload>);
  return claims ? { id: claims.jti, name: claims.name, issuedAt: Math.round(claims.iat * 1000) } : null;
}

/** The pass is in the fragment, which reaches no proxy's log and no link preview. */
export function signInLink(url: string, token: string, name: string, view = '/'): string {
  return `${url}${view}#sign-in=${issuePass(token, 'link', name)}`;
}
