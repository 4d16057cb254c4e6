import { once } from 'node:events';
import { hashOf } from '../../domain/hash.ts';
import type { Agent, TurnRequest, TurnResponse } from '../../domain/ports/agent.ts';
import type { Draft, Role } from '../../domain/turn/roles.ts';
import { type Files, git, writeFiles } from './repository.ts';

/** One turn, as a story's script sees it. */
export class Play {
  /** Set it to change what the turn costs. */
  costUsd = 0.25;
  readonly ownFile: string;

  constructor(
    readonly request: TurnRequest,
    /** 1 for this role's first turn on this card. */
    readonly nth: number,
  ) {
    this.ownFile = `src/${hashOf(request.card.key, 8)}.txt`;
  }

  get title() {
    return this.request.card.title;
  }

  git = (...args: string[]) => git(this.request.cwd, ...args);

  /** Writes the files and gives a truthful claim. */
  write(files: Files, summary = 'Wrote the files.') {
    writeFiles(this.request.cwd, files);
    return { status: 'done', summary, files: Object.keys(files) };
  }

  contract(changes: Partial<Draft> = {}) {
    const acceptance = [{ text: 'The change is there.' }];
    return { outcome: this.title, acceptance, scope: { in: ['src/**'], out: [] }, questions: [], ...changes };
  }

  /** Runs until the turn is stopped. */
  async hang() {
    if (!this.request.signal.aborted) await once(this.request.signal, 'abort');
    return { kind: 'failed', message: 'The turn was stopped.' };
  }
}

/** A role gives its output, or an ending of the agent port, which has a `kind`. */
export type Script = Partial<Record<Role, (play: Play) => unknown>>;

const edit = (play: Play) => play.write({ [play.ownFile]: `${play.request.role} ${play.nth}\n` });
const USUAL: Script = {
  draft: (play) => play.contract(),
  readiness: () => ({ ready: true }),
  review: () => ({ findings: [] }),
};

/** An agent in the test's own process, which plays a script and keeps every request. */
export class PlayingAgent implements Agent {
  readonly requests: TurnRequest[] = [];

  constructor(public script: Script) {}

  async run(request: TurnRequest): Promise<TurnResponse> {
    this.requests.push(request);
    const play = new Play(request, this.turns(request.role, request.card.key).length);
    const given = await (this.script[request.role] ?? USUAL[request.role] ?? edit)(play);
    const ending = Object(given).kind ? given : { kind: 'output', output: given };
    return { ...(ending as TurnResponse), usage: { costUsd: play.costUsd } };
  }

  turns(role?: Role, key?: string) {
    return this.requests.filter((turn) => (!role || turn.role === role) && (!key || turn.card.key === key));
  }
}
