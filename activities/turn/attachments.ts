// Gathers the files that a card's text and its replies link to, in a folder that the agent can read and cannot change.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { imageIn } from '../../domain/attachments/images.ts';
import { ATTACHMENT_LIMITS, ATTACHMENTS } from '../../domain/attachments/limits.ts';
import { idOf, type Link, linksIn, storedIdIn } from '../../domain/attachments/links.ts';
import { fileNameOf, readAttachment, storeAttachment } from '../../domain/attachments/store.ts';
import type { Guidance } from '../../domain/card/contract.ts';
import { differs, type Pictures, pictureText } from '../../domain/evidence/pictures.ts';
import { messageOf, PermanentError } from '../../domain/faults.ts';
import { clip } from '../../domain/limits.ts';
import type { Attachment, TurnRequest } from '../../domain/ports/agent.ts';
import type { Upload } from '../../domain/ports/tracker.ts';
import { bullets, code, fenced } from '../../domain/text/markdown.ts';
import type { TurnStep } from '../../domain/turn/step.ts';
import type { LocalContext } from '../workspace/context.ts';
import { render } from './prompt.ts';

const MOST_LINKS = 200;
const PAUSES = [500, 3000];

const linksAmong = (guidance: Guidance[]): Link[] => guidance.flatMap(({ text }) => linksIn(text));

/** A turn's attachments. More can come while it runs. */
export class Attachments {
  /** A sentence for each that was left out. */
  readonly problems: string[] = [];
  /** By link. Null where that gave no new file. */
  readonly #files = new Map<string, Attachment | null>();
  readonly #pictures: Attachment[] = [];
  #size = 0;

  private constructor(
    private readonly context: LocalContext,
    private readonly dir: string,
    private readonly checkout: string,
  ) {}

  static async of(context: LocalContext, { body, uploads = [], guidance = [] }: TurnStep): Promise<Attachments> {
    const { dir: checkout } = await context.workspace.folders('work');
    const attachments = new Attachments(context, `${checkout}.attachments`, checkout);
    await rm(attachments.dir, { recursive: true, force: true });
    await attachments.#add([
      ...linksIn(body),
      ...uploads.map((to) => ({ to, embedded: true })),
      ...linksAmong(guidance),
    ]);
    return attachments;
  }

  /** Adds photographs while there is room, those that changed first, and gives the part of a prompt that lists them. */
  async addPictures({ pictures, problems }: Pictures): Promise<string> {
    const design = this.#all().some(({ mediaType }) => mediaType.startsWith('image/'));
    const { host, step } = this.context;
    const lines: string[] = [];
    for (const picture of [...pictures.filter(differs), ...pictures.filter((each) => design && !differs(each))]) {
      lines.push(pictureText(picture));
      for (const side of ['after', 'before'] as const) {
        const id = picture[side];
        const file = id && (await readAttachment(host.artifacts, step.project, id));
        const kept = file && (await this.#keep(file).catch(() => null));
        if (!kept) continue;
        this.#pictures.push(kept);
        lines.push(`${lines.pop()}\n${side}: ${kept.path}`);
      }
    }
    const listed = [...lines, ...problems];
    return render('pictures', { design, pictures: listed.length > 0 && fenced(bullets(listed)) });
  }

  /** Whether they bring a new file. */
  async addFrom(replies: Guidance[]): Promise<boolean> {
    const before = this.#all().length;
    await this.#add(linksAmong(replies));
    return this.#all().length > before;
  }

  /** The prompt with a list of them, and the files. A conversation has seen all but those of its `unheard` replies. */
  withPrompt(prompt: string, unheard?: Guidance[]): Pick<TurnRequest, 'prompt' | 'attachments'> {
    const [all, fresh] = [this.#all(), unheard && linksAmong(unheard).map(({ to }) => this.#files.get(to))];
    const list = render('attachments', {
      files: all.length > 0 && fenced(bullets(all.map(({ path }) => path))),
      problems: this.problems.length > 0 && fenced(bullets(this.problems)),
    });
    return {
      prompt: prompt + list,
      attachments: [...all, ...this.#pictures].map((file) =>
        !fresh || fresh.includes(file) ? file : { ...file, seen: true },
      ),
    };
  }

  #all(): Attachment[] {
    return [...this.#files.values()].flatMap((file) => file ?? []);
  }

  async #add(links: Link[]): Promise<void> {
    for (const link of links) {
      if (this.#files.has(link.to) || this.#files.size >= MOST_LINKS) continue;
      const kept = await this.#fetch(link)
        .then((file) => file && this.#keep(file))
        .catch((error) => this.#leaveOut(link, error));
      this.#files.set(link.to, kept);
    }
  }

  /** A download is stored, so that every turn gets the same file although its link may expire. */
  async #fetch(link: Link): Promise<Upload | null> {
    const { host, step } = this.context;
    const id = idOf(link);
    const stored = id && (await readAttachment(host.artifacts, step.project, id));
    if (stored) return stored;
    if (storedIdIn(link)) throw new PermanentError('This project has no such file. Attach it again.');
    const file = await this.#download(link);
    if (file && id) await storeAttachment(host.artifacts, step.project, file, Date.now(), id);
    if (!file && link.embedded) throw new PermanentError("Jidoka downloads only from the tracker's own hosts.");
    return file;
  }

  /** A reply cannot be taken back, so a link in one that stays out of reach must not stop every turn. The next turn tries again. */
  async #download(link: Link, [pause, ...pauses] = PAUSES): Promise<Upload | null> {
    const { project, step, heartbeat } = this.context;
    try {
      return (await project.tracker.download?.(link.to, step.key)) ?? null;
    } catch (error) {
      if (error instanceof PermanentError || !pause) throw new PermanentError(messageOf(error));
      await sleep(pause, null, { signal: heartbeat.signal });
      return this.#download(link, pauses);
    }
  }

  async #keep({ name: given, bytes }: Upload): Promise<Attachment | null> {
    const name = fileNameOf(given);
    const digest = createHash('sha256').update(bytes).digest('hex');
    // A tracker may list a file that the text links to as well.
    const folder = join(this.dir, digest.slice(0, 12));
    if (existsSync(folder)) return null;
    if (
      this.#all().length + this.#pictures.length >= ATTACHMENTS.count ||
      this.#size + bytes.length > ATTACHMENTS.total
    )
      throw new PermanentError(ATTACHMENT_LIMITS);
    this.#size += bytes.length;

    const { mediaType } = imageIn(bytes) ?? {};
    // Agents' tools tell an image by its name.
    const path = join(folder, mediaType && !/\.\w+$/.test(name) ? `${name}.${mediaType.split('/')[1]}` : name);
    await mkdir(folder, { recursive: true });
    await writeFile(path, bytes);
    return { path, name, mediaType: mediaType ?? 'application/octet-stream' };
  }

  /** A card may also link to the code that it is about, or hold a call such as `handlers[0](event)`. */
  #meansAttachment({ to }: Link): boolean {
    const path = to.replace(/[#?].*/, '').replace(/^(\.{0,2}\/)+/, '');
    return /[./]/.test(path) && (path.includes('..') || !existsSync(join(this.checkout, path)));
  }

  /** Any other fault, as of the artifact store, fails the step. */
  #leaveOut(link: Link, error: unknown): null {
    if (!(error instanceof PermanentError)) throw error;
    if ((link.embedded || this.#meansAttachment(link)) && this.problems.length < ATTACHMENTS.count)
      this.problems.push(
        this.context.host.mask(`${code(clip(link.to, 200))} was left out. ${clip(error.message, 300)}`),
      );
    return null;
  }
}
