import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Script } from '../../adapters/agents/scripted-model/script.ts';
import { gitIn } from '../../adapters/local/git/run.ts';
import type { JidokaClient } from '../../api/client.ts';
import type { Config } from '../../config/schema.ts';
import type { CardView } from '../../domain/schemas/views.ts';

/** What a demo shows. */
export interface Scenario {
  title: string;
  script: Script;
  /** What the first commit holds. With no files the repository is empty. */
  files: Record<string, string>;
  project: Partial<Config['projects'][string]>;
  /** The reply to any question. */
  answer: string;
  begin(client: JidokaClient): Promise<CardView>;
  /** What to say once it is done. */
  ending(client: JidokaClient, card: CardView): Promise<string>;
  /** Ends what it has left running. */
  close?(): Promise<void>;
}

export async function createRepository(cwd: string, files: Scenario['files']): Promise<void> {
  const git = gitIn(process.env);
  const paths = Object.keys(files);
  await mkdir(cwd);
  await git(['init', '--quiet', '--initial-branch=main', ...(paths.length === 0 ? ['--bare'] : [])], { cwd });
  if (paths.length === 0) return;
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(cwd, path)), { recursive: true });
    await writeFile(join(cwd, path), text);
  }
  await git(['add', '--all'], { cwd });
  const identity = ['-c', 'user.name=Jidoka', '-c', 'user.email=jidoka@localhost'];
  await git([...identity, 'commit', '--quiet', '-m', 'Open the shop'], { cwd });
}
