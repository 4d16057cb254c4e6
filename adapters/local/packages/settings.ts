// What a package manager's settings say about the network, and what is left of them for a sandbox.
import { type Format, rewrite, type Setting } from './formats.ts';

export interface Settings {
  /** The text with no credential, and with nothing that the sandbox sets for itself. */
  text: string;
  /** Whether the whole text holds a credential or a proxy, which a sandbox must not see. */
  confidential: boolean;
  registries: URL[];
  proxy?: string;
  noProxy?: string;
  /** Paths of files, or PEM text. */
  certificates: string[];
  /** The hosts whose certificates the user does not check. `*` is all. */
  unverified: string[];
  /** The environment variables that it takes credentials from. */
  variables: string[];
}

const SECRET =
  /auth(?!or|-?type)|token|passw|passphrase|[-.](pass|pwd)$|secret|credential|login|(^|[-.]|api|private|access|signing)key(-?file)?(-?path)?$|cert-?file|client-?cert|^otp$|^pat$/;
const USER = /user(-?name)?$/;
const PROXY = /^(https?[-.]?)?proxy$/;
const NO_PROXY = /^no-?proxy$|nonproxyhosts$/;
const JAVA_PROXY = /proxy(host|port|user|password)$/;
const CERTIFICATES = /^(ca|cert|(bundle-)?ssl-ca-cert|(https?-?)?ca-?(file|info)(-?path)?)$|\.truststore$/;
/** Places on this machine that a sandbox may not write. */
const FOLDER =
  /cache(-?(dir|folder))?$|^(prefix|tmp|target|root|localrepository|(user|global)config|go(path|bin|tmpdir))$|(store|state|logs|global|global-bin|target|build|install|tool|bin)-?(dir|folder)$/;
const REGISTRY = /registr|index|url|mirror|goproxy|gosumdb|source|find-links|repo|dist-server/;
const NOT_A_REGISTRY = /^init|publish|upload|sonar|deploy/;
const REFERENCE = /^(?:(?:Bearer|Basic) )?\$\{(?:env\.)?([A-Za-z_]\w*)(?:\?|:?-)?\}$/;
/** In a Gradle script and among Maven's properties a credential may have any name, so only these stay. */
const HARMLESS_NAME =
  /^(name|id|classpath|(apply)?plugin|getenv|(get|find|has|gradle)?property|(in|ex)clude\w+|version)$|^(maven|project)\./;
const HARMLESS_VALUE = /^(https?:\/\/\S+|true|false|\d{1,2}(\.\d{1,2})*|\$(\w+|\{[\w.]+\})(\/[\w./-]*)?|)$/;
const LOGIN_IN_URL = /(:\/\/)([^/\s"'<>]*)@/g;

/** A login that only names variables holds no secret, and set-up may be given those. */
export const withoutLogins = (text: string): string =>
  text.replace(LOGIN_IN_URL, (whole, start, login) => (/^([^:]*:)?\$\{[\w.]+\}$/.test(login) ? whole : start));

export function urlsIn(text: string): URL[] {
  const found = text.replace(LOGIN_IN_URL, '$1').match(/https?:\/\/[^\s"'<>,|;)\\]+/g) ?? [];
  return found.flatMap((url) => (URL.canParse(url) ? new URL(url) : []));
}

/** In `@scope:registry` and `//host/:_authToken`, only the end says what it is. */
const nameOf = ({ path }: Pick<Setting, 'path'>): string =>
  (path.at(-1) ?? '')
    .toLowerCase()
    .replaceAll('_', '-')
    .replace(/^.*:(?=[^/]+$)/, '');

/** Text that cannot be parsed gives no settings, since its credentials could not be told from the rest. */
export function readSettings(text: string, format: Format): Settings {
  const found: Settings = {
    text: '',
    confidential: false,
    registries: [],
    certificates: [],
    unverified: [],
    variables: [],
  };
  const java: Record<string, string> = {};
  const keepsUsers = text.includes('${');

  function judge({ path, value, siblings }: Setting): string | null {
    const name = nameOf({ path });
    if (path.includes('proxies')) {
      if (siblings.active !== 'false') java[name === 'username' ? 'user' : name] ??= value;
      return null;
    }
    if (JAVA_PROXY.test(name)) java[name.replace(/^.*proxy/, '')] ??= value;
    else if (PROXY.test(name)) found.proxy = (name.includes('https') ? value : found.proxy) ?? value;
    else if (NO_PROXY.test(name)) found.noProxy = value;
    else if (CERTIFICATES.test(name))
      found.certificates.push(value.includes('-----') ? value.replace(/\\[rn]/g, '\n') : value);
    else if (!FOLDER.test(name)) return judgePlain(name, { path, value, siblings });
    return null;
  }

  function judgePlain(name: string, { path, value, siblings }: Setting): string | null {
    const inServer = path.includes('servers') && !['id', 'name', 'username'].includes(name);
    if (SECRET.test(name) || inServer) {
      const variable = REFERENCE.exec(value)?.[1];
      if (variable) found.variables.push(variable);
      return variable || /^(true|false)$/.test(value) ? value : null;
    }
    if (USER.test(name) && !keepsUsers) return null;
    const anyName = format === 'script' || path.includes('properties');
    if (anyName && !HARMLESS_NAME.test(name) && !HARMLESS_VALUE.test(value)) return null;
    if (/strict-?ssl$/.test(name) && value === 'false') found.unverified.push('*');
    if (/(trusted|insecure)-host$/.test(name)) found.unverified.push(...value.split(/\s+/));
    // Go names these with no scheme, and fetches a private module from its own host.
    if (/^go(private|noproxy|sumdb)$/.test(name))
      found.registries.push(...urlsIn(value.replace(/(^|,)([\w-]+(\.[\w-]+)+)(?=$|[,/+])/g, ' https://$2/')));
    const where = format === 'xml' ? (path.at(-2) ?? '') : path.join('.');
    const named = REGISTRY.test(where.toLowerCase().replaceAll('_', '-')) || path.includes('scopes');
    if (named && !NOT_A_REGISTRY.test(name) && siblings.blocked !== 'true') found.registries.push(...urlsIn(value));
    return withoutLogins(value);
  }

  try {
    found.text = rewrite(text, format, (setting) => {
      const kept = judge(setting);
      const key = nameOf(setting);
      found.confidential ||= kept !== setting.value && !CERTIFICATES.test(key) && !FOLDER.test(key);
      return kept;
    });
  } catch {
    return { ...found, confidential: true, registries: [] };
  }
  if (java.host) {
    const login = java.user ? `${encodeURIComponent(java.user)}:${encodeURIComponent(java.password ?? '')}@` : '';
    found.proxy = `http://${login}${java.host}:${java.port ?? 8080}`;
  }
  found.noProxy = (found.noProxy ?? java.nonproxyhosts)?.replaceAll('|', ',');
  return found;
}
