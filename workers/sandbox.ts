import { isAbsolute, join, resolve } from 'node:path';
import { type OpenSandbox, openSandbox } from '../adapters/local/sandbox/sandbox.ts';
import { homeOf } from '../adapters/local/sandbox/view.ts';
import type { LoadedConfig } from '../config/load.ts';
import type { ProjectOptions } from '../config/project.ts';
import { messageOf } from '../domain/faults.ts';
import type { Diagnosis } from '../domain/ports/adapter.ts';

export interface Containment {
  sandbox?: OpenSandbox;
  /** `ok` only when there is a sandbox, and `error` when the project may not run without one. */
  status: Diagnosis;
}

const subject = 'sandbox';
const UNCONFINED = "Agents and the repository's commands can do anything that this user can.";
const NO_SOCKETS =
  'Tools cannot make Unix sockets in it, since this machine allows neither Landlock for sockets nor overlay mounts.';

/** `mirrors` gives the git folders that the project's checkouts borrow their objects from. */
export async function containmentFor(
  config: LoadedConfig,
  options: ProjectOptions,
  mirrors: () => string[] = () => [],
): Promise<Containment> {
  const { allow, autonomy } = options;
  const mode = options.sandbox ?? (autonomy === 'lights-out' ? 'required' : 'auto');
  if (mode === 'off') return { status: { level: 'warning', subject, text: `The sandbox is off. ${UNCONFINED}` } };

  const absolute = (path: string): string => resolve(config.dir, path.replace(/^~(?=\/|$)/, homeOf(config)));
  const artifacts = config.artifacts.kind === 'folder' && config.artifacts.dir ? [config.artifacts.dir] : [];
  // A person's own checkout has files that are not in git.
  const local = isAbsolute(options.repo) && options.repo !== config.dir ? [options.repo] : [];
  const rules = {
    ...allow,
    hide: [config.stateDir, ...artifacts, ...local, ...options.hide].map(absolute),
    env: options.env,
    borrowed: () => mirrors().map((gitDir) => join(gitDir, 'objects')),
    read: allow.read.map(absolute),
    write: allow.write.map(absolute),
  };
  try {
    const sandbox = await openSandbox(rules, config);
    const reach = [...allow.hosts, ...allow.ports.map((port) => `port ${port}`)].join(', ');
    const text = [
      "Agents and the repository's commands run in a sandbox, which can download from the project's registries",
      reach ? ` and reaches ${reach}.` : ' and reaches nothing else.',
      sandbox.ownSockets ? '' : ` ${NO_SOCKETS}`,
    ].join('');
    return { sandbox, status: { level: 'ok', subject, text } };
  } catch (error) {
    const cause = messageOf(error);
    if (mode === 'auto') {
      return { status: { level: 'warning', subject, text: `There is no sandbox. ${UNCONFINED}`, fix: cause } };
    }
    const why = options.sandbox ? "`sandbox` is 'required'" : '`lights-out` requires one';
    const fix = `${cause} To run without one, set \`sandbox: 'off'\`.`;
    return { status: { level: 'error', subject, text: `There is no sandbox, and ${why}.`, fix } };
  }
}

/** Whether a host on this machine runs the project in a sandbox. It does when the level is `ok`. */
export async function sandboxStatus(config: LoadedConfig, options: ProjectOptions): Promise<Diagnosis> {
  const { sandbox, status } = await containmentFor(config, options);
  await sandbox?.close();
  return status;
}
