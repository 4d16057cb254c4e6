// The factory as the server last told of it. Tabs poll, since a browser allows one server only six open streams.
import type { Changes, Viewer } from '../../api/http/schemas.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import { type Intent, type Outcome, refused } from '../../domain/work-item/reply.ts';
import { call, cardPath, newId, Refusal, withQuery } from './server.ts';
import { createStore } from './store.ts';

const EVERY = { shown: 1000, hidden: 20_000 };

interface Live extends Pick<Changes, 'projects' | 'hosts' | 'trouble'> {
  connection: 'connecting' | 'live' | 'lost' | 'signedOut';
  viewer: Viewer | null;
  cards: Map<string, CardView>;
  /** Every page of cards has come. */
  whole: boolean;
  heardAt: number;
}

const UNKNOWN: Live = {
  connection: 'connecting',
  viewer: null,
  cards: new Map(),
  whole: false,
  projects: [],
  hosts: [],
  trouble: null,
  heardAt: 0,
};

export const live = createStore(UNKNOWN);
export const idOf = ({ project, key }: CardId): string => `${project}/${key}`;

let cursor: string | undefined;
let syncing = Promise.resolve();

/** What has not changed keeps its identity, so that it is not drawn again. */
const kept = <T>(old: T, next: T): T => (JSON.stringify(old) === JSON.stringify(next) ? old : next);

function takeIn(viewer: Viewer, { reset, more, cards, gone, projects, hosts, trouble }: Changes): void {
  const old = live.get();
  const next = reset || cards.length + gone.length > 0 ? new Map(reset ? [] : old.cards) : old.cards;
  for (const card of cards) next.set(idOf(card), card);
  for (const card of gone) next.delete(idOf(card));
  live.set({
    connection: 'live',
    viewer,
    cards: next,
    whole: !more || (old.whole && !reset),
    projects: kept(old.projects, projects),
    hosts: kept(old.hosts, hosts),
    trouble,
    heardAt: Date.now(),
  });
}

async function catchUp(): Promise<void> {
  try {
    for (let more = true; more; ) {
      const [viewer, changes] = await Promise.all([
        live.get().viewer ?? call<Viewer>('/api/viewer'),
        call<Changes>(withQuery('/api/changes', { after: cursor })),
      ]);
      ({ cursor, more } = changes);
      takeIn(viewer, changes);
    }
  } catch (error) {
    const signedOut = error instanceof Refusal && error.status === 401;
    if (signedOut) cursor = undefined;
    live.set(signedOut ? { ...UNKNOWN, connection: 'signedOut' } : { ...live.get(), connection: 'lost' });
  }
}

/** Reads what has changed, after any reading that is under way. */
export function sync(): Promise<void> {
  syncing = syncing.then(catchUp);
  return syncing;
}

export function follow(): void {
  const again = (): unknown => sync().then(() => setTimeout(again, document.hidden ? EVERY.hidden : EVERY.shown));
  again();
  document.addEventListener('visibilitychange', () => document.hidden || sync());
}

/** The ids of replies whose answers were lost, so that sending one again has no second effect. */
const unanswered = new Map<string, string>();

export async function sendReply({ project, key }: CardId, intent: Intent, askId?: string): Promise<Outcome> {
  const name = JSON.stringify([project, key, intent, askId]);
  const id = unanswered.get(name) ?? newId();
  unanswered.set(name, id);
  const outcome = await call<Outcome>(cardPath({ project, key }, 'replies'), { ...intent, askId, id }).catch((error) =>
    error instanceof Refusal && error.status < 500 ? refused(error.message) : Promise.reject(error),
  );
  unanswered.delete(name);
  void sync();
  return outcome;
}
