// Starts the app on the base and on the change, and photographs the charter's pages.
import { readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { readAttachment, storeAttachment } from '../../domain/attachments/store.ts';
import type { Work } from '../../domain/card/work.ts';
import type { Picture, Pictures } from '../../domain/evidence/pictures.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import type { Preview } from '../../domain/gate/charter-keys.ts';
import { dataIn } from '../../domain/gate/part.ts';
import { hashOf } from '../../domain/hash.ts';
import { clip, tail } from '../../domain/limits.ts';
import { type Camera, SCREENS, type Screen } from '../../domain/ports/camera.ts';
import { code, oneLine } from '../../domain/text/markdown.ts';
import { inGateCheckout } from '../gate/gate.ts';
import { charterAt, type LocalContext } from '../workspace/context.ts';
import { imageKey, imageOf } from '../workspace/image.ts';
import { asSetUpFailure } from '../workspace/service-faults.ts';
import { runCamera } from './camera.ts';
import { differenceOf, isPhotograph } from './difference.ts';

const LARGEST_FILE = 10 * 2 ** 20;
const MOST_PROBLEMS = 10;
const NO_BROWSER = 'No picture was taken: the host has no browser. Install Chromium there, or set CHROMIUM_PATH.';

/** One tree's photographs, each by the camera's name for it. */
interface Shots {
  images: Record<string, string>;
  problems: string[];
}

const viewsOf = ({ pages }: Preview): { page: string; screen: Screen; name: string }[] =>
  pages.flatMap((page, nth) =>
    (Object.keys(SCREENS) as Screen[]).map((screen) => ({ page, screen, name: `${nth}-${screen}.png` })),
  );

/** Null where the charter has no `preview`. What goes wrong is told, and stops nothing. */
export async function takePictures(
  context: LocalContext,
  { base, head }: Pick<Work, 'base' | 'head'>,
): Promise<Pictures | null> {
  const charter = await charterAt(context.project, base);
  const { preview } = charter;
  if (!preview) return null;
  const camera = context.project.camera();
  if (!camera) return { pictures: [], problems: [NO_BROWSER] };

  const shoot = (commit: string): Promise<Shots> => shotsOf(context, { charter, preview, camera, base }, commit);
  const before = await shoot(base);
  const after = head === base ? { ...before, problems: [] } : await shoot(head);
  const pictures: Picture[] = [];
  for (const { name, ...view } of viewsOf(preview)) {
    const [was = null, is = null] = [before.images[name], after.images[name]];
    if (was || is) pictures.push({ ...view, before: was, after: is, ...(await compare(context, was, is)) });
  }
  const told = ({ problems }: Shots, where: string): string[] => problems.map((text) => `${where}: ${code(text)}`);
  return { pictures, problems: [...told(after, 'With the change'), ...told(before, 'On the base')] };
}

interface Session {
  charter: Charter;
  preview: Preview;
  camera: Camera;
  base: string;
}

/** A tree is photographed once, since many cards share a base. */
async function shotsOf(context: LocalContext, session: Session, commit: string): Promise<Shots> {
  const { host, project, step, log } = context;
  const { charter, preview, camera, base } = session;
  const image = imageKey(await imageOf(context, charter));
  const memo = `shots-${hashOf([step.project, await project.mirror.treeOf(commit), charter.setup, preview, project.env, ...Object.entries(charter.services), ...image], 32)}`;
  const known = await host.workspaces.notes.get<Shots>(memo);
  if (known) return known;

  log.line(`Photographing the app ${commit === base ? 'on the base' : 'with the change'}.`);
  const shots: Shots = { images: {}, problems: [] };
  const failed = (output: string): void => void shots.problems.push(tail(oneLine(output), 400));
  const setUp = await inGateCheckout(
    context,
    { commit, base, checks: [], rank: step.priority },
    charter,
    async (checkout) => {
      const dir = join(checkout.tmp, 'pictures');
      const { port = Number(checkout.env.JIDOKA_PORT_BASE) } = preview;
      const patience = project.policy.timeouts.health;
      const failure = await runCamera(context, checkout, camera, { ...preview, port, patience, dir });
      if (failure !== null) return failed(failure);

      const noted =
        z.array(z.string()).safeParse(dataIn('json', String(await leftIn(dir, 'problems.json')))).data ?? [];
      shots.problems.push(...noted.slice(0, MOST_PROBLEMS).map((text) => clip(oneLine(host.mask(text)), 200)));
      for (const { name, page, screen } of viewsOf(preview)) {
        const bytes = await leftIn(dir, name);
        if (bytes && isPhotograph(bytes))
          shots.images[name] = await store(context, `${page.replace(/\W+/g, ' ')} ${screen}.png`, bytes);
      }
      await host.workspaces.notes.set(memo, shots);
    },
  ).catch(asSetUpFailure);
  if (setUp) failed(setUp.tail);
  return shots;
}

/** The app could write there too, so a link is not followed. */
async function leftIn(dir: string, name: string): Promise<Buffer | null> {
  const path = join(dir, name);
  const stats = (await realpath(path).catch(() => null)) === path ? await stat(path) : null;
  return stats?.isFile() && stats.size <= LARGEST_FILE ? readFile(path) : null;
}

const store = async ({ host, step }: LocalContext, name: string, bytes: Uint8Array): Promise<string> =>
  (await storeAttachment(host.artifacts, step.project, { name, bytes }, Date.now())).id;

async function compare(
  context: LocalContext,
  ...ids: (string | null)[]
): Promise<Pick<Picture, 'difference' | 'changed'>> {
  if (ids[0] === ids[1]) return { difference: null, changed: 0 };
  const read = (id: string | null) => (id ? readAttachment(context.host.artifacts, context.step.project, id) : null);
  const [before, after] = await Promise.all(ids.map(read));
  const found = before && after && differenceOf(before.bytes, after.bytes);
  if (!found) return { difference: null, changed: 1 };
  return { difference: await store(context, 'difference.png', found.image), changed: found.changed };
}
