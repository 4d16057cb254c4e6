import { useEffect, useMemo, useState } from 'react';
import type { Changes, Viewer } from '../../api/http/schemas.ts';
import { messageOf } from '../../domain/faults.ts';
import type { ProjectView } from '../../domain/overview/views.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import { type Intent, type Outcome, refused } from '../../domain/work-item/reply.ts';
import { hasEnded } from '../../domain/work-item/stage.ts';
import { badgesOf } from '../parts/badges.ts';
import { onBoard } from '../parts/on-board.ts';
import { askName } from '../parts/words.ts';
import { createStore, matches, notifyFault, type Query, route, withQuery } from './page.ts';

const PROOF = 'proof';
const PATIENCE = 30_000;

/** The server answered, and the answer is no. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function cardPath({ project, key }: CardId, part: string, query: Query = {}): string {
  return withQuery(`/api/cards/${encodeURIComponent(key)}/${part}`, { project, ...query });
}

/** `crypto.randomUUID` is missing on a page that is served without TLS. */
export const newId = (): string => `board-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`;

/** A GET, or a POST where there is a body. */
export async function call<T>(path: string, json?: unknown): Promise<T> {
  const response = await fetch(path, {
    method: json === undefined ? 'GET' : 'POST',
    headers: { 'content-type': 'application/json', 'x-jidoka-proof': localStorage.getItem(PROOF) ?? '' },
    body: JSON.stringify(json),
    signal: AbortSignal.timeout(PATIENCE),
  }).catch(() => {
    throw new Error('The server does not answer. Try again when it is back.');
  });
  const body = await (response.headers.get('content-type')?.includes('json') ? response.json() : response.text());
  if (response.ok) return body;
  throw new Refusal(response.status, body.error ?? body.text ?? `The server answered ${response.status}.`);
}

/** `pass` is a link's secret or a personal token. */
export async function signIn(pass: string): Promise<void> {
  localStorage.setItem(PROOF, (await call<{ proof: string }>('/api/sign-in', { pass })).proof);
  // The tab may have shown another person's board.
  cursor = undefined;
  live.set({ ...live.get(), viewer: null });
}

export async function signInFromLink(): Promise<void> {
  const pass = new URLSearchParams(location.hash.slice(1)).get('sign-in');
  if (!pass) return;
  history.replaceState(null, '', location.pathname + location.search);
  await signIn(pass).catch(notifyFault);
}

export async function signOut(): Promise<void> {
  await call('/api/sign-out', {});
  localStorage.removeItem(PROOF);
  location.reload();
}

const AGAIN_AFTER = 3000;

export const clock = createStore(Date.now());
setInterval(() => document.hidden || clock.set(Date.now()), 1000);

/** A number that changes every so many seconds, and is the same in all tabs. */
export const useBeat = (seconds: number): number => clock.use((now) => Math.floor(now / 1000 / seconds));

export interface Reading<T> {
  value?: T;
  error?: string;
  /** The value is that of the current path, and not one that stays on the page while the next loads. */
  fresh: boolean;
}

export function useReading<T>(path: string | null): Reading<T> {
  const [read, setRead] = useState<{ value?: T; error?: string; path?: string }>({});
  useEffect(() => {
    let wanted = true;
    async function load(from: string): Promise<void> {
      try {
        const value = await call<T>(from);
        if (wanted) setRead({ value, path: from });
      } catch (error) {
        if (wanted) setRead((old) => ({ ...old, error: messageOf(error) }));
        setTimeout(() => wanted && load(from), AGAIN_AFTER);
      }
    }
    if (path) void load(path);
    return () => {
      wanted = false;
    };
  }, [path]);
  return { value: read.value, error: read.error, fresh: read.path === path };
}

/** Tabs poll, since a browser allows one server only six open streams. */
const EVERY = { shown: 1000, hidden: 20_000 };
/** A saved configuration may change the viewer's rights, and with them the buttons. */
const VIEWER_KEPT_FOR = 5000;

/** The factory as the server last told of it. */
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
let viewerReadAt = 0;
let syncing = Promise.resolve();

/** What has not changed keeps its identity, so that it is not drawn again. */
const kept = <T>(old: T, next: T): T => (JSON.stringify(old) === JSON.stringify(next) ? old : next);

const reworded = (card: CardView): CardView =>
  card.ask?.kind === 'park' ? { ...card, ask: { ...card.ask, text: onBoard(card.ask.text) } } : card;

function takeIn(viewer: Viewer, { reset, more, cards, gone, projects, hosts, trouble }: Changes): void {
  const old = live.get();
  const next = reset || cards.length + gone.length > 0 ? new Map(reset ? [] : old.cards) : old.cards;
  for (const card of cards) next.set(idOf(card), reworded(card));
  for (const card of gone) next.delete(idOf(card));
  live.set({
    connection: 'live',
    viewer: kept(old.viewer, viewer),
    cards: next,
    whole: !more || (old.whole && !reset),
    projects: kept(old.projects, projects),
    hosts: kept(old.hosts, hosts),
    trouble,
    heardAt: Date.now(),
  });
}

async function currentViewer(): Promise<Viewer> {
  const known = live.get().viewer;
  if (known && Date.now() - viewerReadAt < VIEWER_KEPT_FOR) return known;
  viewerReadAt = Date.now();
  return call<Viewer>('/api/viewer');
}

async function catchUp(): Promise<void> {
  try {
    for (let more = true; more; ) {
      const [viewer, changes] = await Promise.all([
        currentViewer(),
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

const unanswered = new Map<string, string>();

/** Gives a request the same id until `send` has succeeded, so that sending it again after a lost answer has no second effect. */
export async function withLastingId<T>(request: unknown[], send: (id: string) => Promise<T>): Promise<T> {
  const name = JSON.stringify(request);
  const id = unanswered.get(name) ?? newId();
  unanswered.set(name, id);
  const answer = await send(id);
  unanswered.delete(name);
  return answer;
}

export async function sendReply(card: CardId, intent: Intent, askId?: string): Promise<Outcome> {
  const path = cardPath(card, 'replies');
  const outcome = await withLastingId([path, intent, askId], (id) =>
    call<Outcome>(path, { ...intent, askId, id }).catch((error) =>
      error instanceof Refusal && error.status < 500 ? refused(error.message) : Promise.reject(error),
    ),
  );
  void sync();
  return outcome;
}

export function useFilteredProjects(): ProjectView[] {
  const { project } = route.use();
  return live.use((state) => state.projects).filter(({ name }) => !project || name === project);
}

/** `older` are cards that the live list may have let go. */
export function useFilteredCards(older?: CardView[]): CardView[] {
  const cards = live.use((state) => state.cards);
  const { project, q } = route.use();
  return useMemo(
    () =>
      [...cards.values(), ...(older ?? []).filter((card) => hasEnded(card.stage) && !cards.has(idOf(card)))].filter(
        (card) =>
          (!project || card.project === project) &&
          (!q ||
            matches(
              q,
              idOf(card),
              card.title,
              card.status,
              ...badgesOf(card).map(([, word]) => word),
              card.ask ? askName(card.ask) : '',
            )),
      ),
    [cards, older, project, q],
  );
}
