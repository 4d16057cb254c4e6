import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Mask } from '../../../domain/ports/host.ts';
import { hasSampleLogin } from './samples.ts';

const SECRET_NAME = /TOKEN|SECRET|PASSW(OR)?D|CREDENTIAL|(^|_)(KEY|PAT|DSN)(_|$)/i;
/** A shorter value would hide ordinary words. */
const SHORTEST = 8;
const MASK = '[masked]';
/** Such as `production`, `acme-shop` or `eu-west-1`, and no generated key. */
const WORDS = /^[A-Za-z][a-z]{1,14}([._-]([a-z]{1,15}|\d{1,2})){0,3}$/;
/** What comes between a port and a later address, as in `http://localhost:3000?to=a@b.org`, is no password. */
const LOGIN = /(:\/\/[^/:@\s?#"`]{0,200}:)(?!\d{1,5}[?#"'`,;)|>])([^/@\s]{1,500})@(?=([\w.-]{0,255}))/g;
const VARIABLE = /^\$([A-Z][A-Z_]*|\{\w+\})$/;

/** Credentials that are made while the factory runs, such as an App's tokens, are known by their form alone. */
const FORMS =
  /\b(gh[pousr]_[\w.-]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{20,}|xapp-[\w-]{20,}|sk-ant-[\w-]{20,}|jd[ks]_[0-9a-f]{64}|lin_(api|oauth)_\w{20,})/g;

/** Base 64 takes three bytes at a time. The groups that lie wholly within a secret are the same whatever surrounds it. */
export function base64Groups(secret: string): Buffer[] {
  const bytes = Buffer.from(secret);
  return [0, 1, 2].map((skipped) => bytes.subarray(skipped, bytes.length - ((bytes.length - skipped) % 3)));
}

/** As it is, and as programs encode it: in a URL, in JSON, in hex, and in base 64 after any text, as in a `Basic` login. */
function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const hex = bytes.toString('hex');
  const base64 = [bytes, ...base64Groups(secret)].flatMap((part) => [
    part.toString('base64').replace(/=+$/, ''),
    part.toString('base64url'),
  ]);
  const texts = [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1), hex, hex.toUpperCase()];
  return [...new Set([...texts, ...base64])];
}

/** Hides the value of every variable that is `named` or whose name says that it is secret, and a URL's password. */
export function maskFor(env: Surroundings['env'], named: string[] = []): Mask {
  const values = Object.entries(env).flatMap(([name, value = '']) => {
    const isSecret = named.includes(name) || (SECRET_NAME.test(name) && !value.startsWith('/'));
    // As in `POSTGRES_PASSWORD=postgres`.
    const isPlaceholder = name.toLowerCase().includes(value.toLowerCase());
    return isSecret && !isPlaceholder ? value.split(/[\r\n,]+|\\n/) : [];
  });
  return maskOf(values.map((value) => value.trim()).filter((value) => value.length >= SHORTEST));
}

function maskOf(values: string[]): Mask {
  const secrets = values.flatMap(spellingsOf).sort((a, b) => b.length - a.length);
  const mask = (text: string): string =>
    secrets
      .reduce((masked, secret) => masked.replaceAll(secret, MASK), text)
      .replace(FORMS, MASK)
      .replace(LOGIN, (login, user, password, host) =>
        VARIABLE.test(password) || hasSampleLogin(login + host) ? login : `${user}${MASK}@`,
      );
  return Object.assign(mask, {
    words: values.filter((value) => WORDS.test(value)),
    except: (shown: string[]) => maskOf(values.filter((value) => !shown.includes(value))),
  });
}
