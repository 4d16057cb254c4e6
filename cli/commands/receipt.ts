import { type Audit, audit, auditRange } from '../../adapters/local/receipts/audit.ts';
import { Clone } from '../../adapters/local/receipts/clone.ts';
import { nameOf, pinnedKeys, signingKey } from '../../adapters/local/receipts/keys.ts';
import { short } from '../../domain/card/work.ts';
import { PermanentError } from '../../domain/faults.ts';
import { type ReceiptCheck, receiptFacts } from '../../domain/receipts/checks.ts';
import { paragraphs, plural } from '../../domain/text/markdown.ts';
import { complain, type GlobalOptions, show, table } from '../output.ts';

interface Options extends GlobalOptions {
  verify?: boolean;
  key?: string[];
  strict?: boolean;
  remote?: string;
  fetch: boolean;
}

export async function receipt(revision: string, options: Options): Promise<void> {
  const keys = (await Promise.all((options.key ?? []).map(pinnedKeys))).flat();
  const standard = { keys, strict: options.strict ?? false };
  const clone = await Clone.open(process.cwd(), process.env);
  const unfetched = options.fetch && (await clone.fetchNotes(options.remote));
  if (unfetched) complain(unfetched);

  const { commits, isRange } = await clone.commits(revision);
  if (isRange) return showRange(await auditRange(clone, commits, standard), keys.length > 0, options);
  for (const found of await audit(clone, commits, standard)) {
    // Whoever pins a key wants it checked.
    if (options.verify || options.strict || keys.length > 0) showVerdict(found, options);
    else showReceipt(found, options);
  }
}

function showReceipt({ commit, receipt, valid, problem }: Audit, options: Options): void {
  if (!receipt) throw new PermanentError(`${short(commit)}: ${problem}`);
  const advice = valid ? 'Add --verify to see what can be checked.' : `This receipt is not valid. ${problem}`;
  show(options, { commit, valid, problem, ...receipt }, () => paragraphs(table(receiptFacts(receipt)), advice));
}

function showVerdict({ commit, valid, problem, checks, receipt }: Audit, options: Options): void {
  const section = (basis: ReceiptCheck['basis'], heading: string): string | false => {
    const lines = checks.filter((check) => check.basis === basis).map(({ result, name, text }) => [result, name, text]);
    return lines.length > 0 && `${heading}\n${table(lines).replace(/^/gm, '  ')}`;
  };
  show(options, { commit, valid, problem, checks, ...receipt }, () =>
    paragraphs(
      section('recomputed', 'Recomputed in this clone:'),
      section('attested', "Not checked here. These, the agents, the models and the cost rest on the signer's word:"),
      valid ? `${short(commit)} has a valid receipt.` : `${short(commit)} has no valid receipt. ${problem}`,
    ),
  );
  if (!valid) process.exitCode = 1;
}

function showRange(audits: Audit[], pinned: boolean, options: Options): void {
  const invalid = audits.filter(({ valid }) => !valid).map(({ commit, problem }) => ({ commit, problem }));
  const warnings = audits.flatMap(({ commit, valid, checks }) =>
    checks.flatMap(({ name, result, text }) =>
      valid && result === 'warning' && name !== 'signer' ? { commit, text } : [],
    ),
  );
  const rows = [
    ...invalid.map(({ commit, problem }) => [short(commit), 'failed', problem ?? '']),
    ...warnings.map(({ commit, text }) => [short(commit), 'warning', text]),
  ];
  const valid = invalid.length === 0;
  show(options, { valid, commits: audits.length, signerChecked: pinned, invalid, warnings }, () =>
    paragraphs(
      table(rows),
      `${plural(audits.length, 'commit')}, ${invalid.length} without a valid receipt.`,
      !pinned && 'The signers are unchecked, and anyone can make a key. Pin yours with --key.',
    ),
  );
  if (!valid) process.exitCode = 1;
}

export async function receiptKey(options: GlobalOptions): Promise<void> {
  // Loaded here, because `receipt` needs no configuration.
  const config = await (await import('../../config/load.ts')).loadConfig(options.config);
  const key = nameOf(await signingKey(config.receipts, config));
  show(options, { key }, () => key);
}
