// Files that come with a card. A text names a stored one by its id, so it lasts wherever that text does.
import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';
import { PermanentError } from '../faults.ts';
import { hashOf } from '../hash.ts';
import { clip } from '../limits.ts';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import type { Upload } from '../ports/tracker.ts';
import { code, oneLine, printable } from '../text/markdown.ts';
import { checkAttachmentSize } from './limits.ts';
import { idOf, linksIn } from './links.ts';

export interface Stored {
  id: string;
  /** The line that attaches it to a card's text or to a reply. */
  line: string;
}

const folderOf = (project: string): string => `attachments/${hashOf(project, 16)}/`;
const refOf = (project: string, id: string): string => `${folderOf(project)}${id}.json`;

/** A name that is safe in a folder, whoever chose it. */
export function fileNameOf(name: string): string {
  const last = oneLine(printable(name.split(/[\\/]/).at(-1) ?? '')).replace(/^[.-]+/, '');
  const [, stem = '', extension = ''] = /^(.*?)(\.\w{1,10})?$/.exec(last) ?? [];
  return (clip(stem, 60, '') || 'file') + extension;
}

/** By default the id follows from the file, so storing it again changes only its time. */
export async function storeAttachment(
  artifacts: Artifacts,
  project: string,
  file: Upload,
  at: number,
  as?: string,
): Promise<Stored> {
  const name = fileNameOf(file.name);
  checkAttachmentSize(name, file.bytes.length);
  if (file.bytes.length === 0) throw new PermanentError(`${name} is empty.`);
  const id = as ?? hashOf([name, bytesToHex(sha256(file.bytes))], 32);
  await artifacts.put(
    refOf(project, id),
    JSON.stringify({ at, name, base64: Buffer.from(file.bytes).toString('base64') }),
  );
  return { id, line: `Attached: ${code(name)} (attachment:${id})` };
}

export async function readAttachment(artifacts: Artifacts, project: string, id: string): Promise<Upload | null> {
  const stored = await readJson<{ name: string; base64: string }>(artifacts, refOf(project, id));
  return stored && { name: stored.name, bytes: Buffer.from(stored.base64, 'base64') };
}

export async function listAttachments(artifacts: Artifacts, project: string): Promise<{ id: string; ref: string }[]> {
  const refs = await artifacts.list(folderOf(project));
  return refs.flatMap((ref) => /\w{32}(?=\.json$)/.exec(ref)?.map((id) => ({ id, ref })) ?? []);
}

/** It stands first, so that the file itself need not be read. */
export async function storedAt(artifacts: Artifacts, ref: string): Promise<number> {
  const start = await artifacts.read(ref, { offset: 0, length: 32 });
  return Number(/^\{"at":(\d+)/.exec(new TextDecoder().decode(start ?? undefined))?.[1] ?? 0);
}

/** The ids of all files that a card or a record may name, in any of its texts. */
export function idsIn(value: unknown): string[] {
  if (typeof value !== 'string') return value && typeof value === 'object' ? Object.values(value).flatMap(idsIn) : [];
  const links = [{ to: value }, ...linksIn(value)];
  return /^[\da-f]{32}$/.test(value) ? [value] : links.flatMap((link) => idOf(link) ?? []);
}
