import { clip } from '../../../domain/limits.ts';
import { commentCommands } from '../../../domain/text/commands.ts';
import { inertMarkdown } from '../../../domain/text/inert.ts';
import { oneLine } from '../../../domain/text/markdown.ts';
import { askMarkdown, reportMarkdown } from '../../../domain/text/report.ts';
import type { Report } from '../../../domain/work-item/report.ts';
import { askMark, lastAskId } from '../../trackers/commands.ts';
import { hasMark, type Mark, withoutMark } from '../../trackers/marks.ts';
import type { Forge } from './forge.ts';
import { fitted, type Threads } from './threads.ts';

const STATUS: Mark = { kind: 'status', id: '' };
const SETTLED = '> **Settled.** ';

/**
 * Shows a report in an issue's comments. The status is edited in place. Each ask is a comment of its own, because an
 * edit notifies nobody, and because its place in the thread tells which replies were written under it.
 */
export async function mirrorReport(forge: Forge, threads: Threads, number: number, report: Report): Promise<void> {
  const { key, ask } = report;
  const thread = await threads.read(number);

  const status = thread.find((comment) => hasMark(comment, STATUS));
  const contract = ask?.kind === 'contract' ? null : report.contract;
  const standing = fitted(forge, reportMarkdown({ ...report, ask: null, contract }, commentCommands), key);
  await (status ? threads.edit(status, STATUS, standing) : threads.post(number, STATUS, standing));

  const commentOf = (askId: string) => thread.findLast((comment) => hasMark(comment, askMark(askId)));
  if (ask) {
    const showing = lastAskId(thread) === ask.id && commentOf(ask.id);
    const text = fitted(forge, askMarkdown(ask, commentCommands(ask)), key);
    await (showing ? threads.edit(showing, askMark(ask.id), text) : threads.post(number, askMark(ask.id), text));
  }

  for (const { askId, text } of report.settled) {
    const comment = askId !== ask?.id && commentOf(askId);
    if (!comment || withoutMark(comment.body).startsWith(SETTLED)) continue;
    const ruling = clip(inertMarkdown(oneLine(text)), 500);
    await threads.edit(comment, askMark(askId), `${SETTLED}${ruling}\n\n${withoutMark(comment.body)}`);
  }
}
