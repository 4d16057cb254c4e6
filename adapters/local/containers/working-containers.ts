// Podman builds each stage in a working container, which takes no name and no label of ours. It does store the build's
// options with each. So a build is given an empty secret with a random name, which no line of the Dockerfile mounts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../attempts.ts';
import { namesIn } from '../disk/files.ts';
import { type Client, callEngine } from './client.ts';
import { newName } from './notes.ts';

/** Stands for a build's working containers, in a note and to `removeContainers`. */
export const newBuildName = (): string => `${newName()}-build`;
const isBuildName = (name: string): boolean => /^jidoka-[\da-f]{16}-build$/.test(name);

export const markOption = (name: string): string => `--secret=id=${name},src=/dev/null`;

/** The ids of the working containers of the builds among `names`. */
export async function workingContainers(client: Client, names: string[]): Promise<string[]> {
  const builds = client.kind === 'podman' ? names.filter(isBuildName) : [];
  if (builds.length === 0) return [];
  const store = await callEngine(client, [
    'info',
    '--format={{.Store.GraphRoot}}/{{.Store.GraphDriverName}}-containers',
  ]);
  return namesIn(store).filter((id) => {
    const options = attempt(() => readFileSync(join(store, id, 'userdata', 'buildah.json'), 'utf8')) ?? '';
    return builds.some((name) => options.includes(`"id=${name},`));
  });
}
