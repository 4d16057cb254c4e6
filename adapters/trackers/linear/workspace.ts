import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import type { LinearOptions } from '../options.ts';
import { type Api, Id, pageOf, selection } from './api.ts';
import { State } from './states.ts';

const FRESH_MS = 60_000;

export const Person = selection(
  'id displayName email active guest app',
  Id.extend({ displayName: z.string(), email: z.string(), active: z.boolean(), guest: z.boolean(), app: z.boolean() }),
);
export type Person = z.infer<typeof Person.shape>;

const Member = selection('id', Id);

const QUERY = `query Workspace($team: String!) {
  viewer { ${Person.fields} }
  teams(filter: { key: { eq: $team } }, first: 1) {
    nodes {
      id name
      states(first: 50) { ${pageOf(State).fields} }
      members(first: 100) { ${pageOf(Member).fields} }
    }
  }
}`;
const Team = Id.extend({ name: z.string(), states: pageOf(State).shape, members: pageOf(Member).shape });
const Answer = z.object({ viewer: Person.shape, teams: z.object({ nodes: z.array(Team) }) });

export interface Workspace {
  /** The account that the factory acts as. */
  me: Person;
  team: { id: string; name: string };
  states: State[];
  /** Whether issues can be delegated to the factory, and so whether it has agent sessions. */
  isAgent: boolean;
  mayApprove(person: Person | null): boolean;
}

/** What every part of the adapter works with. */
export class Linear {
  #latest: { at: number; workspace: Workspace } | undefined;

  constructor(
    readonly api: Api,
    readonly options: LinearOptions,
  ) {}

  async workspace(): Promise<Workspace> {
    return this.#latest && Date.now() - this.#latest.at < FRESH_MS ? this.#latest.workspace : this.refresh();
  }

  async refresh(): Promise<Workspace> {
    const { api, options } = this;
    const { viewer: me, teams } = await api.request(QUERY, { team: options.team }, Answer);
    const [team] = teams.nodes;
    if (!team) {
      throw new PermanentError(
        `Linear shows ${me.displayName} no team with the key ${options.team}. ` +
          'Correct tracker.team, or give that account access to the team.',
      );
    }
    const members = new Set((await api.listOf('team', team.id, 'members', Member, team.members)).map(({ id }) => id));
    const emails = options.approvers?.map((email) => email.toLowerCase());
    const workspace: Workspace = {
      me,
      team: { id: team.id, name: team.name },
      states: await api.listOf('team', team.id, 'states', State, team.states),
      isAgent: me.app && options.delegation,
      mayApprove(person) {
        if (!person?.active || person.app) return false;
        return emails ? emails.includes(person.email.toLowerCase()) : members.has(person.id) && !person.guest;
      },
    };
    this.#latest = { at: Date.now(), workspace };
    return workspace;
  }
}
