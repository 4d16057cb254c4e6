// The container image that a checkout's programs run in.
import type { Failure } from '../../domain/card/work.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { IMAGE_FAILURE } from '../../domain/gate/red-base.ts';
import { hashOf } from '../../domain/hash.ts';
import type { Workspace } from '../../domain/ports/host.ts';
import type { Image } from '../../domain/ports/sandbox.ts';
import type { CardCheckout } from './checkouts.ts';
import type { LocalContext } from './context.ts';

/** With neither an image nor a failure, programs run on the host's own system. */
export interface Environment {
  image?: Image;
  failure?: Failure;
  /** Why the repository's devcontainer.json is not used. */
  leftAside?: string;
}

/** A step keeps to what it has found, although a tag may move meanwhile. Each step opens its workspace anew. */
const found = new WeakMap<Workspace, Map<string, Environment>>();

/** Pulls or builds the charter's image, unless this host has it. */
export async function imageOf(context: LocalContext, { image: source }: Pick<Charter, 'image'>): Promise<Environment> {
  const { host, project, workspace, heartbeat, log } = context;
  if (!source) return {};
  const known = found.get(workspace) ?? new Map<string, Environment>();
  found.set(workspace, known);
  const earlier = known.get(hashOf(source));
  if (earlier) return earlier;

  const group = host.processes.group(`${workspace.name}/image`);
  const order = { signal: heartbeat.signal, timeout: project.policy.timeouts.gate, group, log: log.write };
  const result = await project.images.prepare(source, order);
  log.line(result.kind === 'ready' ? `# The image is ${result.image.name} (${result.image.digest}).` : result.text);
  if (result.kind === 'failed') return { failure: { name: IMAGE_FAILURE, tail: host.mask(result.text) } };
  const environment = result.kind === 'ready' ? { image: result.image } : { leftAside: result.text };
  known.set(hashOf(source), environment);
  return environment;
}

/** What a result of the image holds for. A repository may add variables to it. */
export const imageKey = ({ image }: Environment): unknown[] => (image ? [image.digest, image.env] : []);

/** From now on, also in later steps, the checkout's programs run in the charter's image. */
export async function useImage(
  context: LocalContext,
  checkout: CardCheckout,
  charter: Charter,
): Promise<Failure | null> {
  const { image, failure } = await imageOf(context, charter);
  if (failure) return failure;
  if (image || checkout.image) await context.workspace.notes.set(`image-${checkout.purpose}`, image ?? null);
  checkout.image = image;
  return null;
}
