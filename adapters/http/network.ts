// The proxy that the environment names, and the certificates that it adds.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { BlockList, isIP } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import tls from 'node:tls';
import type { Surroundings } from '../../domain/ports/adapter.ts';
import { attempt } from '../attempts.ts';

type Env = Surroundings['env'];

export const NAME_THE_AUTHORITY =
  "If your company has its own certificate authority, set NODE_EXTRA_CA_CERTS to that authority's PEM file.";

const LOOPBACK = ['localhost', '127.0.0.1', '::1'];
export const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];

const setting = (name: string, env: Env): string => env[name] || env[name.toUpperCase()] || '';
/** The loopback never has a proxy, which would take it for its own. */
const exemptions = (env: Env): string[] => [
  ...setting('no_proxy', env)
    .split(/[\s,]+/)
    .filter(Boolean),
  ...LOOPBACK,
];

/** `entry` is `*`, a domain with or without a port, an address, or a range such as `10.0.0.0/8`. */
function isExempt({ hostname, host }: URL, entry: string): boolean {
  const address = hostname.replace(/^\[|\]$/g, '');
  const [, start = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(start) > 0 && isIP(start) === isIP(address)) {
    const [range, family] = [new BlockList(), isIP(start) === 4 ? 'ipv4' : 'ipv6'] as const;
    attempt(() => range.addSubnet(start, Number(bits), family));
    return range.check(address, family);
  }
  const domain = entry.replace(/^\*?\./, '').toLowerCase();
  return entry === '*' || [address, hostname, host].some((name) => `.${name}`.endsWith(`.${domain}`));
}

export function proxyFor(url: URL, env: Env): string | undefined {
  const proxy = setting(url.protocol === 'https:' ? 'https_proxy' : 'http_proxy', env);
  if (!proxy || exemptions(env).some((entry) => isExempt(url, entry))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** The same routes for a program built on curl, which ignores HTTP_PROXY and does not exempt the loopback. */
export function curlProxyVariables(env: Env): Env {
  const direct = exemptions(env);
  const plain = setting('http_proxy', env);
  return { ...(plain && { http_proxy: plain }), no_proxy: direct.includes('*') ? '*' : direct.join() };
}

/** Node reads these variables only as it starts, which is before `.env` is loaded. Undefined leaves Node's default. */
export function trustedCertificates({ NODE_EXTRA_CA_CERTS, SSL_CERT_FILE }: Env): string[] | undefined {
  const added = [NODE_EXTRA_CA_CERTS, SSL_CERT_FILE].flatMap(
    (file) => (file && attempt(() => readFileSync(file, 'utf8'))) || [],
  );
  // From Node 22 on, the default can include the system's certificates.
  const usual = (tls as { getCACertificates?(): string[] }).getCACertificates?.() ?? tls.rootCertificates;
  return added.length > 0 ? [...usual, ...added] : undefined;
}

/** For a client that takes a list in place of the system's own. Undefined when the environment adds no certificate. */
export function certificateBundle(env: Env): string | undefined {
  const trusted = trustedCertificates(env);
  const system = trusted && SYSTEM_BUNDLES.find((file) => existsSync(file));
  return trusted && [...trusted, ...(system ? [readFileSync(system, 'utf8')] : [])].join('\n');
}

const bundleFiles = new WeakMap<Env, string>();

/** The same in a file, for another program. It lasts as long as this process. */
export function certificateFile(env: Env): string | undefined {
  const known = bundleFiles.get(env);
  // Old temporary files get cleared away.
  if (known && existsSync(known)) return known;
  const bundle = certificateBundle(env);
  if (!bundle) return undefined;
  const dir = mkdtempSync(join(tmpdir(), 'jidoka-trust-'));
  process.once('exit', () => rmSync(dir, { recursive: true, force: true }));
  const file = join(dir, 'certificates.pem');
  writeFileSync(file, bundle);
  bundleFiles.set(env, file);
  return file;
}
