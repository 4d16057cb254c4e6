// The shell lines that run first inside the sandbox. Nothing of a program's environment takes effect before them, so
// a PATH or a library path that points into the checkout cannot run the checkout's code outside.
import { dirname, join } from 'node:path';
import type { Surroundings } from '../../domain/ports/surroundings.ts';
import { homeOf, toolchainsIn } from './view.ts';

/** Inside, the runtime's proxy stands in for the host's. */
export const PROXY_VARIABLE = /^(HTTPS?|NO|ALL)_PROXY$/i;
/** Tools write where these point. The factory's own values name folders that a sandbox may not write. */
const OWN_FOLDERS = ['HOME', 'XDG_CACHE_HOME', 'GOPATH', 'CARGO_HOME'];
const PROXY_PORT = 3128;

export const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

export function entryScript(
  env: Record<string, string>,
  ports: number[],
  surroundings: Surroundings,
  socat: string | null,
): string {
  const kept = Object.entries(env).filter(
    ([name, value]) => !PROXY_VARIABLE.test(name) && !(OWN_FOLDERS.includes(name) && value === surroundings.env[name]),
  );
  const home = env.TMPDIR && !kept.some(([name]) => name === 'HOME') ? join(env.TMPDIR, 'home') : null;
  return [
    ...(socat ? forwarding(ports, socat) : ['unset NO_PROXY no_proxy']),
    ...(home ? furnishing(home, homeOf(surroundings)) : []),
    ...kept.map(([name, value]) => `export ${quoted(`${name}=${value}`)}`),
  ].join('\n');
}

/** On Linux a sandbox has a loopback of its own. Each allowed port there leads through the proxy to the host's. */
function forwarding(ports: number[], socat: string): string[] {
  const forward = (port: number): string =>
    `${quoted(socat)} TCP-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,nodelay ` +
    `"PROXY:127.0.0.1:127.0.0.1:${port},proxyport=${PROXY_PORT},nodelay,proxyauth=$login" </dev/null &>/dev/null &`;
  const hex = (port: number): string => port.toString(16).toUpperCase().padStart(4, '0');
  const listening = [PROXY_PORT, ...ports].map((port) => `$open == *':${hex(port)} 00000000'*`).join(' && ');
  return [
    `login=\${HTTP_PROXY#*//}; printf -v login %b "\${login//%/\\\\x}"; login=\${login%@*}`,
    ...ports.map(forward),
    // The runtime exempts private addresses too, which can be reached only through it.
    'export NO_PROXY=localhost,127.0.0.1,::1 no_proxy=localhost,127.0.0.1,::1',
    // A quick program would find nobody listening yet.
    `for _ in {1..1000}; do read -rd '' open </proc/net/tcp; [[ ${listening} ]] && break; sleep 0.005; done`,
  ];
}

/** A home for caches that lasts as long as the checkout. It is made inside, since the folder is not ours to trust. */
function furnishing(home: string, realHome: string): string[] {
  const links = toolchainsIn(realHome).map(
    (name) =>
      `mkdir -p ${quoted(dirname(join(home, name)))}; ln -sn ${[realHome, home].map((root) => quoted(join(root, name))).join(' ')}`,
  );
  return [
    `export HOME=${quoted(home)}`,
    `if [[ ! -e $HOME/.furnished ]]; then ${['mkdir -p "$HOME"', ...links, ': >"$HOME/.furnished"'].join('; ')}; fi`,
  ];
}
