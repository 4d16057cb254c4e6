// Whether a project's set-up and gate work on its base, and whether the gate can fail at all.
import type { Gate } from '../../domain/card/work.ts';
import { type Pin, pinProblem, pinsOf } from '../../domain/detect/pins.ts';
import { mainSources } from '../../domain/detect/proposals.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import type { Services } from '../../domain/gate/services.ts';
import { run } from '../workspace/checkouts.ts';
import { charterAt, type LocalContext } from '../workspace/context.ts';
import { asSetUpFailure, ServiceFault } from '../workspace/service-faults.ts';
import type { Revision } from '../workspace/set-up.ts';
import { treeAt } from './check-changes.ts';
import { alone, gate, inGateCheckout } from './gate.ts';

const FILES_BROKEN = 2;
/** It parses in no language. */
const NONSENSE = 'this is ) not ( source code }{\n';
const VERSION_TIMEOUT = 60_000;
const AFRESH = { once: true, unremembered: true };

export const gateOnBase = (context: LocalContext, base: string): Promise<Gate> =>
  gate(context, { ...alone(base), unremembered: true });

export interface Breakage {
  path: string;
  noticed: boolean;
}

/** Puts nonsense in the main source files, one at a time, and gates each tree. These commits stay in the mirror. */
export async function breakSources(context: LocalContext, base: string): Promise<Breakage[]> {
  const { mirror } = context.project;
  const files = await mirror.filesByPath(base);
  const tree = await treeAt(mirror, base);
  const found: Breakage[] = [];
  for (const path of await mainSources(tree, (file) => files.get(file)?.size ?? 0, FILES_BROKEN)) {
    context.log.line(`# With a deliberate error in ${path}, the gate should fail.`);
    const blob = await mirror.writeBlob(`${await tree.read(path)}\n${NONSENSE}`);
    const commit = await mirror.commit(await mirror.overlay(base, { [path]: blob }), [base], 'Break a source file');
    // The change is the factory's own, so set-up may have its secrets.
    const seen = { ...context, step: { ...context.step, approved: commit } };
    // The file may be a service's own.
    const failure = await gate(seen, { ...alone(base), commit, ...AFRESH }).then(
      ({ failure }) => failure,
      asSetUpFailure,
    );
    found.push({ path, noticed: failure !== null });
  }
  return found;
}

/** The base's files in a commit of their own, so that a checkout with no set-up does not pass for one that filled the cache. */
export async function withoutSetUp(
  { project }: LocalContext,
  base: string,
): Promise<{ charter: Charter; at: Revision }> {
  const commit = await project.mirror.commit(await project.mirror.treeOf(base), [base], 'The base, with no set-up');
  return {
    charter: { ...(await charterAt(project, base)), setup: [], teardown: [], services: {} },
    at: { commit, base },
  };
}

/** Starts services in a checkout of the base that has no set-up. Null when they do start. */
export async function tryServices(
  context: LocalContext,
  base: string,
  services: Services,
): Promise<ServiceFault | null> {
  const { charter, at } = await withoutSetUp(context, base);
  return inGateCheckout(context, { ...alone(base), ...at }, { ...charter, services }, async () => {}).then(
    () => null,
    (error) => (error instanceof ServiceFault ? error : Promise.reject(error)),
  );
}

/** Where the tools that a checkout gets are not those that the repository pins. */
export async function wrongVersions(context: LocalContext, base: string): Promise<string[]> {
  const pins = await pinsOf(await treeAt(context.project.mirror, base));
  if (pins.length === 0) return [];
  const problems = new Map<Pin['tool'], string>();
  const { charter, at } = await withoutSetUp(context, base);
  await inGateCheckout(context, { ...alone(base), ...at }, charter, async (checkout) => {
    for (const pin of pins) {
      const result = await run(context, checkout, { command: pin.command, group: 'step', timeout: VERSION_TIMEOUT });
      const problem = pinProblem(pin, result.kind === 'exited' && result.code === 0 ? result.stdout : null);
      if (problem && !problems.has(pin.tool)) problems.set(pin.tool, problem);
    }
  });
  return [...problems.values()];
}
