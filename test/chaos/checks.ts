import type { CardRecord } from '../../domain/overview/record.ts';
import { ANSWER, FEEDBACK, fileOf, LATE_FEEDBACK } from './parts.ts';
import { BY_HAND } from './person.ts';
import type { Kind } from './scenes.ts';
import type { Stage } from './stage.ts';
import { partOf } from './subjects.ts';

/** The promises, held against the code host, the tracker and the programs. Only `done` is the factory's own word. */
export function violations(stage: Stage): string[] {
  const { github, actors, person, subjects } = stage;
  const found = [...person.refusals, ...actors.faults, ...releaseFaults(stage)];
  const log = github.git.run('log', '--format=%H %(trailers:key=Jidoka-Card,valueonly,separator=%x20)', 'main');
  const merges = log.split('\n').slice(0, -1);
  const pulls = github.pulls.all();

  for (const { name, kind } of subjects.all.values()) {
    const done = person.cards.get(name)?.stage === 'done';
    for (const title of kind === 'plan' ? [name, partOf(name)] : [name]) {
      const [key = '', ...doubles] = subjects.keysOf(title);
      const one = (what: string, { length }: unknown[]) => {
        if (length > 1 || (done && length === 0)) found.push(`${title} has ${length} ${what}.`);
      };
      one('cards in the tracker', key ? [key, ...doubles] : []);
      if (!key) continue;
      const comments = github.issues.comments(key).filter((text) => text.startsWith('<!-- jidoka:status:'));
      one('status comments', comments);
      if (done && title === name && github.issues.get(key).state !== 'closed')
        found.push(`${title} is done, and open in the tracker.`);
      found.push(...repeatedTurns(stage, key));
      if (kind === 'plan' && title === name) continue;

      const [own, landings] = [
        pulls.filter(({ branch }) => branch.startsWith(`jidoka/${key}-`)),
        merges.filter((line) => line.endsWith(` shop/${key}`)),
      ];
      one('pull requests', own);
      one('merges', landings);
      const lacks = LANDS_WITH[kind]?.find(
        (words) => landings[0] && !github.git.run('show', `main:${fileOf(key)}`).includes(words),
      );
      if (lacks) found.push(`${title} has merged without "${lacks}".`);
      if (done && stage.scene.releases && landings[0] && !github.git.holds(actors.live, landings[0].split(' ')[0]))
        found.push(`${title} is done, and is not live.`);
    }
  }

  for (const commit of merges.map((line) => line.split(' ')[0]).filter((commit) => !stage.gated.has(commit))) {
    const files = github.git.run('ls-tree', '-r', '--format=%(objectname) %(path)', commit);
    if (actors.green.has(files)) stage.gated.add(commit);
    else found.push(`The tree of ${commit} is on the base and has not passed the gate.`);
  }
  return found;
}

const LANDS_WITH: Partial<Record<Kind, string[]>> = { steered: [FEEDBACK, LATE_FEEDBACK], taken: [BY_HAND] };

/** The loss of a host may repeat the last turn on it, and no other. */
function repeatedTurns({ actors }: Stage, key: string): string[] {
  const turns = actors.finished.filter((turn) => turn.key === key);
  return turns.flatMap(({ turn, cwd }, n) => {
    const again = turns.findIndex((later, place) => place > n && later.turn === turn);
    const excused = again === n + 1 && turns[again].cwd !== cwd;
    return again >= 0 && !excused ? `Card ${key} paid twice for its finished ${turn} turn.` : [];
  });
}

/** A command that has succeeded runs again only where the record of that may have been lost. */
function releaseFaults({ actors: { released }, github }: Stage): string[] {
  return released.flatMap(({ role, commit, losses }, n) => {
    const earlier = released.slice(0, n);
    const own = earlier.filter((run) => run.commit === commit);
    const lastLive = earlier.findLast((run) => run.role === 'deployment')?.commit;
    if (own.some((run) => run.role === role && run.losses === losses)) return `The ${role} of ${commit} ran twice.`;
    if (role !== 'deployment') return [];
    if (own.length === 0) return `${commit} was deployed before its migration.`;
    return lastLive && !github.git.holds(commit, lastLive) ? `${commit} has replaced a newer release.` : [];
  });
}

/** What a person has said to each kind, and the asks that they have settled. */
const SAID: Record<Kind, [guidance: string[], asks: string]> = {
  card: [[ANSWER], 'question,contract,merge'],
  steered: [[FEEDBACK, LATE_FEEDBACK], 'contract,merge,merge'],
  taken: [[], 'contract,merge'],
  routine: [[], 'contract,merge'],
  plain: [[], 'contract,merge'],
  plan: [[], 'contract'],
};

/** Each reply is on the record of a card that has ended, once. */
export async function lostReplies({ person, subjects }: Stage): Promise<string[]> {
  const found: string[] = [];
  for (const { name, kind } of subjects.all.values()) {
    const { guidance, asked } = await person.get<CardRecord>(`cards/${subjects.keysOf(name)[0]}/details`);
    const said = guidance.map(({ text }) => text).join();
    const settled = asked.flatMap(({ kind, settled }) => (settled ? kind : [])).join();
    if (said !== SAID[kind][0].join()) found.push(`${name} has the answers and feedback "${said}".`);
    if (settled !== SAID[kind][1]) found.push(`${name} had the asks "${settled}" settled.`);
  }
  return found;
}
