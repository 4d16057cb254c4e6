import { listFindings, ruleOnFinding } from '../../api/findings.ts';
import { UsageError } from '../../domain/faults.ts';
import { locationOf, type MergedFinding, type RulingKind, rulingText } from '../../domain/reports/findings.ts';
import { oneLine, paragraphs } from '../../domain/text/markdown.ts';
import { type GlobalOptions, show } from '../output.ts';
import { whoever, withClient } from '../session.ts';

const VERBS = new Map<string, RulingKind>([
  ['done', 'done'],
  ['wont-fix', 'wont-fix'],
  ['file', 'filed'],
  ['filed', 'filed'],
]);
const HOW = '`jidoka findings done|wont-fix|file ID REASON`';

type Options = GlobalOptions & { all?: boolean; card?: string };

function findingText(finding: MergedFinding): string {
  const { id, severity, project, key, text, ruling } = finding;
  const below = [text, ...(ruling ? [`Closed: ${rulingText(ruling)}`] : [])].join('\n').replace(/^/gm, '  ');
  return `${[id, severity, `${project}/${key}`, locationOf(finding)].map(oneLine).join('  ').trimEnd()}\n${below}`;
}

export async function findings(
  verb: string | undefined,
  id: string | undefined,
  words: string[],
  options: Options,
): Promise<void> {
  if (verb === undefined) return list(options);
  const kind = VERBS.get(verb);
  const reason = words.join(' ');
  if (!kind || !id || !reason.trim()) throw new UsageError(`Close a finding with ${HOW}.`);
  const closed = await withClient(options, (client) => ruleOnFinding(client, id, { kind, reason, by: whoever() }));
  show(options, closed, () => `The finding ${id} is closed: ${rulingText(closed.ruling)}`);
}

async function list(options: Options): Promise<void> {
  const { project, card: key, all } = options;
  const found = await withClient(options, (client) => listFindings(client, { project, key, all }));
  const open = found.some(({ ruling }) => !ruling);
  show(options, found, () =>
    paragraphs(...found.map(findingText), open ? `Close one with ${HOW}.` : 'No finding is open.'),
  );
}
