import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { messageOf } from '../../domain/faults.ts';
import { hashOf } from '../../domain/hash.ts';
import type { ProjectView } from '../../domain/overview/views.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { ENDED_SHOWN, hasEnded } from '../../domain/work-item/stage.ts';
import type { JidokaClient } from '../client.ts';
import { withQueuePosition } from '../reader.ts';
import type { Changes, HostView } from './schemas.ts';

const EVERY = { watched: 1000, unwatched: 60_000, wholeList: 10 * 60_000 };
/** How long after a request somebody is taken to be still watching. */
const WATCHED_FOR = 3000;
/** Temporal's list lags behind its workflows, and its clock is not ours. */
const OVERLAP = 60_000;
/** The first page is small, so that a board paints as soon with thousands of cards as with a few. */
const PAGE = { first: 60, later: 500 };

/** Past this many cards that have left the list, they are forgotten and every reader starts again. */
const MOST_GONE = 1000;

interface Entry {
  view: CardView;
  json: string;
  version: number;
  gone: boolean;
}

const newEpoch = (): string => randomUUID().slice(0, 8);
const idOf = ({ project, key }: CardView): string => `${project}/${key}`;

/** Asks first, the oldest first. Then what is under way, then what has ended, the latest first. */
function byUrgency({ view: a }: Entry, { view: b }: Entry): number {
  const rank = (card: CardView): number => (card.ask ? 0 : hasEnded(card.stage) ? 2 : 1);
  return rank(a) - rank(b) || (a.ask ? (a.askedAt ?? 0) - (b.askedAt ?? 0) : b.changedAt - a.changedAt);
}

/** The one reader of Temporal behind every board and stream. Its pace does not depend on how many are listening. */
export class Feed {
  /** A cursor from another server, or from before a restart, means nothing here. */
  private epoch = newEpoch();
  private readonly events = new EventEmitter().setMaxListeners(0);
  private readonly entries = new Map<string, Entry>();
  private version = 0;
  private projects: ProjectView[] = [];
  private hosts: HostView[] = [];
  private trouble: string | null = null;
  private readAt = 0;
  private wholeAt = 0;
  private askedAt = 0;
  /** Null during a read. */
  private rest: { timer: NodeJS.Timeout; long: boolean } | null = null;
  private stopped = false;
  private readonly first: Promise<void>;

  constructor(private readonly client: JidokaClient) {
    this.first = this.read();
  }

  /** What has changed since `cursor`, of what the reader may see. Without one, everything, the most urgent first. */
  async after(reader: JidokaClient, cursor = ''): Promise<Changes> {
    this.askedAt = Date.now();
    if (this.rest?.long) this.refresh();
    await this.first;

    const [epoch, seen] = cursor.split('.');
    const since = Number(seen);
    const { readAt, trouble, version } = this;
    // A reader whose rights have changed starts again, which adds and removes whole projects.
    const ours = `${this.epoch}${hashOf(reader.readable, 8)}`;
    const projects = this.projects.filter(({ name }) => reader.reads(name));
    const hosts = reader.visibleHosts(this.hosts);
    const all = this.entriesFor(reader);
    const page = (entries: Entry[], next: string, more: boolean, reset = false): Changes => ({
      cursor: `${ours}.${next}`,
      reset,
      more,
      cards: entries.flatMap(({ view, gone }) => (gone ? [] : view)),
      gone: entries.flatMap(({ view: { project, key }, gone }) => (gone ? { project, key } : [])),
      projects,
      hosts,
      readAt,
      trouble,
    });

    if (epoch !== ours || !(since <= version)) {
      const present = all.filter(({ gone }) => !gone).sort(byUrgency);
      const more = present.length > PAGE.first;
      return page(present.slice(0, PAGE.first), more ? '0' : `${version}`, more, true);
    }
    const changed = all.filter((entry) => entry.version > since).sort((a, b) => a.version - b.version);
    const last = changed.length > PAGE.later ? changed[PAGE.later - 1] : undefined;
    return page(changed.slice(0, PAGE.later), `${last?.version ?? version}`, Boolean(last));
  }

  /** The open and lately ended cards that the reader may see, as they were last read. */
  async cards(reader: JidokaClient): Promise<CardView[]> {
    await this.first;
    return this.entriesFor(reader).flatMap(({ view, gone }) => (gone ? [] : view));
  }

  private entriesFor(reader: JidokaClient): Entry[] {
    const all = [...this.entries.values()];
    const readable = new Set([...new Set(all.map(({ view }) => view.project))].filter((name) => reader.reads(name)));
    return all.filter(({ view }) => readable.has(view.project));
  }

  /** Resolves when the next read has ended, or the signal is aborted. */
  async nextRead(signal: AbortSignal): Promise<void> {
    await once(this.events, 'read', { signal }).catch(() => {});
  }

  /** Reads now, because something was just written. */
  refresh(): void {
    if (!this.rest || this.stopped) return;
    clearTimeout(this.rest.timer);
    void this.read();
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.rest?.timer);
  }

  private async read(): Promise<void> {
    this.rest = null;
    const began = Date.now();
    try {
      await this.load(began);
      this.readAt = began;
      this.trouble = null;
    } catch (error) {
      this.trouble = `Temporal does not answer: ${messageOf(error)}`;
    }
    if (this.stopped) return;
    const long = Date.now() - this.askedAt > WATCHED_FOR && this.events.listenerCount('read') === 0;
    // A slow read gets a longer rest, so that a large factory is not read without pause.
    const pause = long ? EVERY.unwatched : Math.min(Math.max(EVERY.watched, 2 * (Date.now() - began)), 10_000);
    this.rest = { timer: setTimeout(() => this.read(), pause).unref(), long };
    this.events.emit('read');
  }

  private async load(now: number): Promise<void> {
    const { client } = this;
    const whole = now - this.wholeAt > EVERY.wholeList;
    // A card that has ended does not change, so most reads leave those out.
    const closedSince = new Date(this.readAt - OVERLAP).toISOString();
    const recent = `ExecutionStatus != 'ContinuedAsNew' AND (ExecutionStatus = 'Running' OR CloseTime > '${closedSince}')`;
    const latest = ({ name }: { name: string }) => client.gateway.recent(name, ENDED_SHOWN.board);
    const [listed, projects, hosts] = await Promise.all([
      whole
        ? Promise.all(client.configured.map(latest)).then((all) => all.flat())
        : client.gateway.list(undefined, recent),
      client.projects(),
      client.hosts(),
    ]);
    this.projects = projects;
    this.hosts = hosts;

    const ours = listed.filter(({ view }) => projects.some(({ name }) => name === view.project));
    const views = new Map(ours.map(({ view }) => [idOf(view), withQueuePosition(view, projects)]));
    for (const [id, view] of views) {
      const json = JSON.stringify(view);
      if (this.entries.get(id)?.json !== json)
        this.entries.set(id, { view, json, version: ++this.version, gone: false });
    }
    if (!whole) return;
    this.wholeAt = now;
    for (const [id, { view, gone }] of this.entries) {
      if (!gone && !views.has(id)) this.entries.set(id, { view, json: '', version: ++this.version, gone: true });
    }
    const left = [...this.entries].filter(([, { gone }]) => gone);
    if (left.length <= MOST_GONE) return;
    for (const [id] of left) this.entries.delete(id);
    this.epoch = newEpoch();
  }
}
