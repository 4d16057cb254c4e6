import type { Host } from '../../domain/fleet.ts';
import { paragraphs } from '../../domain/text/markdown.ts';
import { type GlobalOptions, show, table } from '../output.ts';
import { withCards, withClient } from '../session.ts';

function stateOf({ alive, interval, draining, releasing }: Host & { alive: boolean }): string {
  if (!alive) return interval === 0 ? 'stopped' : 'lost';
  return `${draining ? 'draining' : 'up'}${releasing ? ', releasing' : ''}`;
}

export async function hosts(options: GlobalOptions): Promise<void> {
  const all = await withCards(options, (client) => client.hosts());
  const use = ({ busy, slots }: Host['agents']): string =>
    `${Math.min(busy, slots)}/${slots}${busy > slots ? `, ${busy - slots} waiting` : ''}`;
  const rows = all.map((host) => [
    host.id,
    stateOf(host),
    use(host.agents),
    use(host.gates),
    String(host.worktrees),
    host.labels.join(', '),
  ]);
  show(options, all, () =>
    all.length === 0
      ? 'No host has joined. Start one with `jidoka up` or `jidoka worker --role host`.'
      : paragraphs(
          table([['HOST', 'STATE', 'AGENTS', 'GATES', 'WORKTREES', 'LABELS'], ...rows]),
          ...all.flatMap(({ id, warnings }) => warnings.map((warning) => `${id}: ${warning}`)),
        ),
  );
}

export async function drain(host: string, options: GlobalOptions & { undo?: boolean }): Promise<void> {
  const draining = !options.undo;
  await withClient(options, (client) => client.drain(host, draining));
  show(options, { host, draining }, () =>
    draining ? `${host} is draining. Stop it when \`jidoka hosts\` shows it idle.` : `${host} takes cards again.`,
  );
}
