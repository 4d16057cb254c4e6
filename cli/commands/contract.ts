import { spawnSync } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { readTextFile } from '../../config/load.ts';
import { draftOf } from '../../domain/card/contract.ts';
import { readContract } from '../../domain/card/contract-file.ts';
import { messageOf, PermanentError, UsageError } from '../../domain/faults.ts';
import type { Draft } from '../../domain/schemas/outputs.ts';
import { schemaProblems } from '../../domain/schemas/problems.ts';
import { refusal, say } from '../../domain/text/asks.ts';
import { cardCommand, shellWord } from '../../domain/text/commands.ts';
import { bullets, paragraphs } from '../../domain/text/markdown.ts';
import { contractText } from '../../domain/text/status-update.ts';
import { complain, type GlobalOptions, show } from '../output.ts';
import { withCards } from '../session.ts';
import { sendAll } from './replies.ts';

type Options = GlobalOptions & { from?: string; edit?: boolean; revision?: number };

export async function contract(key: string, options: Options): Promise<void> {
  const { from, edit } = options;
  if (options.revision !== undefined && from === undefined) throw new UsageError('--revision needs --from FILE.');
  const card = await withCards(options, (client) => client.details({ key, project: options.project }));
  const { contract: current } = card;
  if (card.plan) throw new PermanentError(refusal.planEdit(key));
  if (!current) throw new PermanentError(refusal.noContract(key));

  async function replaceWith(file: string): Promise<boolean> {
    const revision = options.revision ?? current?.revision ?? 0;
    const [outcome] = await sendAll([key], { kind: 'contract', draft: await readDraft(file), revision }, options);
    return outcome?.status === 'accepted';
  }

  if (from !== undefined) return void (await replaceWith(from));
  if (!edit) {
    return show(options, draftOf(current), (draft) =>
      paragraphs(
        contractText(draft),
        draft.questions.length > 0 && `Questions:\n${say.questions(draft)}`,
        `Revision ${current.revision}.`,
      ),
    );
  }

  const dir = await mkdtemp(join(tmpdir(), 'jidoka-contract-'));
  const file = join(dir, 'contract.yaml');
  const heading = `# Revision ${current.revision} of the contract. Save and close to send it.\n`;
  await writeFile(file, heading + stringify(draftOf(current), { lineWidth: 0 }));
  let taken = false;
  try {
    openEditor(file);
    taken = await replaceWith(file);
  } finally {
    const project = options.project ? ['--project', shellWord(options.project)] : [];
    const again = cardCommand(
      'contract',
      key,
      '--from',
      shellWord(file),
      '--revision',
      `${current.revision}`,
      ...project,
    );
    if (taken) await rm(dir, { recursive: true });
    else complain(`Your edit is kept in ${file}. To send it again, run \`${again}\`.`);
  }
}

/** As in git, the variable is a shell command, such as `code --wait`. */
function openEditor(file: string): void {
  const editor = process.env.EDITOR || process.env.VISUAL || 'vi';
  const { status } = spawnSync('sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit' });
  if (status !== 0) throw new PermanentError(`The editor \`${editor}\` failed, so nothing was sent. Check $EDITOR.`);
}

async function readDraft(file: string): Promise<Draft> {
  const text = await (file === '-' ? textOf(process.stdin) : readTextFile(file));
  try {
    const { data, error } = readContract(text);
    if (error) throw new Error(`\n${bullets(schemaProblems(error))}`);
    return data;
  } catch (error) {
    throw new UsageError(`${file} is not a contract: ${messageOf(error)}`);
  }
}
