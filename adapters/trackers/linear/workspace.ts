import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import { type Ending, hasEnded, type Stage } from '../../../domain/work-item/stage.ts';
import type { LinearOptions } from '../options.ts';
import { type Api, Id, pageOf } from './api.ts';

const FRESH_MS = 60_000;

export const Person = Id.extend({
  displayName: z.string(),
  email: z.string(),
  active: z.boolean(),
  guest: z.boolean(),
  app: z.boolean(),
});
export type Person = z.infer<typeof Person>;

const State = z.object({ id: z.string(), name: z.string(), type: z.string(), position: z.number() });
type State = z.infer<typeof State>;
const Team = Id.extend({
  name: z.string(),
  states: pageOf(State).describe('states(first: 50)'),
  members: pageOf(Id).describe('members(first: 100)'),
});
const teams = z.object({ nodes: z.array(Team) }).describe('teams(filter: { key: { eq: $team } }, first: 1)');
const Answer = z.object({ viewer: Person, teams });

export interface Workspace {
  /** The account that the factory acts as. */
  me: Person;
  team: { id: string; name: string };
  states: State[];
  /** Whether issues can be delegated to the factory, and so whether it has agent sessions. */
  isAgent: boolean;
  mayApprove(person: Person | null): boolean;
}

/** What an issue held when it was created. */
export interface AsCreated {
  title: string;
  description: string | null;
  labelled: boolean;
  delegate: string | undefined;
  specialLabels: string[];
}

/** What every part of the adapter works with. */
export class Linear {
  /** By id, the issues that this process saw before anyone had changed them. */
  readonly asCreated = new LRUCache<string, AsCreated>({ max: 5000 });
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
    const { viewer: me, teams } = await api.request('query Workspace($team: String!)', { team: options.team }, Answer);
    const [team] = teams.nodes;
    if (!team) {
      throw new PermanentError(
        `Linear shows ${me.displayName} no team with the key ${options.team}. ` +
          'Correct tracker.team, or give that account access to the team.',
      );
    }
    const members = new Set((await api.listOf('team', team.id, 'members', Id, team.members)).map(({ id }) => id));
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

type Chosen = LinearOptions['states'];

/** The types of state that close an issue. */
export const CLOSING: Record<string, Ending> = { completed: 'done', canceled: 'dropped', duplicate: 'dropped' };

const DEFAULTS: Record<Stage, { names: string[]; type: string }> = {
  backlog: { names: [], type: 'backlog' },
  needs_details: { names: ['Needs Details'], type: 'unstarted' },
  todo: { names: ['Todo'], type: 'unstarted' },
  in_progress: { names: ['In Progress'], type: 'started' },
  in_review: { names: ['In Review'], type: 'started' },
  in_staging: { names: ['In Staging', 'In Review'], type: 'started' },
  done: { names: ['Done'], type: 'completed' },
  dropped: { names: ['Canceled'], type: 'canceled' },
};

/** A closed issue is how an ending is kept, so endings need closed states and no other stage may have one. */
export function statesThatSuit(stage: Stage, states: State[]): State[] {
  return states
    .filter(({ type }) => type in CLOSING === hasEnded(stage))
    .sort((one, other) => one.position - other.position);
}

export function stateNamed(name: string | undefined, states: State[]): State | undefined {
  return states.find((state) => state.name.toLowerCase() === name?.toLowerCase());
}

/** A chosen state that has been renamed gives way to the default, so that cards keep moving. */
export function stateFor(stage: Stage, states: State[], chosen: Chosen): State | undefined {
  const candidates = statesThatSuit(stage, states);
  const { names, type } = DEFAULTS[stage];
  const byName = [chosen[stage], ...names].map((name) => stateNamed(name, candidates)).find(Boolean);
  return byName ?? candidates.find((state) => state.type === type);
}
