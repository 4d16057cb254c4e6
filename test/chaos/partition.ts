// One of two hosts is cut off while it writes one card and lands another. It works on, and is then let back.
import { join } from 'node:path';
import type { HostView } from '../../api/http/schemas.ts';
import { until } from '../support/story.ts';
import type { Act } from './barrier.ts';
import { CABLES, type Cable, Network } from './network.ts';
import { fileOf } from './parts.ts';
import type { Tally } from './run.ts';
import { Stage } from './stage.ts';

/** A host that still reaches the code host is the more dangerous. */
const CUTS: (readonly Cable[])[] = [['temporal'], CABLES];
const PATIENCE = 300;

export async function partitions(dir: string, tally: Tally) {
  for (const [nth, cables] of CUTS.entries()) {
    const own = join(dir, `partition-${nth}`);
    const stage = await Stage.open(own, { victims: [], lanes: [] });
    await tally.on(stage, async () => {
      await stage.factory.startServer();
      const portOf = (address = '') => Number(address.split(':').at(-1));
      const temporal = portOf(stage.factory.server?.address);
      const network = new Network(own, { temporal, codehost: portOf(stage.proxy.url), local: stage.actors.port });
      await play(stage, network, cables, tally).finally(network.close);
    });
  }
}

async function play(stage: Stage, network: Network, cables: readonly Cable[], tally: Tally) {
  const { factory, barrier, person, subjects, github } = stage;
  const expect = (holds: unknown, otherwise: string) => holds || tally.note([`Cut from ${cables}, ${otherwise}`]);
  const card = (name: string) => person.cards.get(name);
  const keyOf = (name: string) => subjects.keysOf(name)[0];
  const asks = (name: string) => card(name)?.ask?.kind === 'merge';
  const startHost = async (name: string) => factory.start('host', name, undefined, await network.addHost(name));
  await Promise.all([factory.start('control'), stage.startApi(), startHost('one')]);
  person.attend();

  // `First` moves the base, so that `Landing` needs a gate in the queue.
  barrier.open(
    new Map([
      ['Writing', 'implement'],
      ['Landing', 'candidate'],
    ]),
  );
  for (const name of ['First', 'Writing', 'Landing', 'Behind']) {
    person.delayed.add(name);
    person.file({ name, kind: 'plain' });
  }
  await stage.allSubjects((name) => asks(name) || barrier.holding(name));
  for (const name of ['First', 'Landing', 'Behind']) {
    person.delayed.delete(name);
    const isQueued = () => name === 'Behind' && card(name)?.status.includes('In the merge queue');
    await until(name, () => card(name)?.stage === 'done' || barrier.holding(name) || isQueued(), PATIENCE);
  }
  await startHost('two');

  const [writing, landing] = ['Writing', 'Landing'].map((name) => barrier.holding(name) as Act);
  await Promise.all([writing.begin(), landing.begin()]);
  network.set('one', cables, 'down');
  tally.cuts++;
  barrier.forget();
  // Its turn ends and its gate passes. Where its push still gets out, that is held until there is newer work.
  const pushes = !cables.includes('codehost');
  if (pushes) barrier.moveOn('Writing', 'push');
  await Promise.all([writing.end(), landing.end()]);
  expect(writing.done() && landing.done(), 'the host had stopped working.');
  const latePush = pushes ? await until('its push', () => barrier.holding('Writing'), PATIENCE) : null;
  barrier.forget();
  // On its new host the card waits until the base is still. From then on nobody else has a reason to move a ref.
  barrier.moveOn('Writing', 'implement');
  await person.reply(keyOf('Landing'), { kind: 'control', action: 'cancel' });
  const isStill = () => card('Landing')?.stage === 'dropped' && card('Behind')?.stage === 'done';
  await until('the cards going on without their host', () => isStill() && barrier.holding('Writing'), PATIENCE);
  barrier.releaseHeld();
  barrier.forget();
  await until('the merge ask', () => asks('Writing'), PATIENCE);
  const refs = () => github.git.run('for-each-ref', '--format=%(refname) %(objectname)').split('\n');
  const newer = refs();

  await latePush?.end();
  if (latePush) expect(refs().length > newer.length, 'its late push did not arrive.');
  network.set('one', cables, 'up');
  const isIdle = ({ id, alive, agents, gates }: HostView) => id === 'one' && alive && agents.busy + gates.busy === 0;
  await until('the host being back', async () => (await person.get<HostView[]>('hosts')).some(isIdle), PATIENCE);

  const now = refs();
  const moved = newer.filter((ref) => !now.includes(ref));
  expect(moved.length === 0, `the host has moved ${moved}.`);
  person.delayed.delete('Writing');
  await until('the last merge', () => card('Writing')?.stage === 'done', PATIENCE);
  const landed = github.git.run('show', `main:${fileOf(keyOf('Writing'))}`);
  expect(landed === 'mended on two', `"${landed}" has landed.`);
  const files = github.git.run('ls-tree', '-r', '--name-only', 'main');
  expect(!files.includes(fileOf(keyOf('Landing'))), 'a cancelled card has merged.');
  tally.say(`partition: a host was cut from ${cables.join(' and ')}, and let back.`);
}
