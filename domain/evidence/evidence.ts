// What the factory has seen of a change for itself. The ask, the pull request, the board and the receipt all show this.
import { probeOf } from '../card/probe.ts';
import { type Card, changeName, headName, notesOf } from '../card/state.ts';
import type { Author, FileChange, Gate } from '../card/work.ts';
import { cautionsOf } from '../text/cautions.ts';
import type { Finding } from '../turn/roles.ts';
import { type CardId, slugOf } from '../work-item/names.ts';
import { type Criterion, criteriaOf } from './criteria.ts';
import type { Pictures } from './pictures.ts';
import type { Probe } from './probe.ts';

export interface Evidence {
  /** The tree that the gate passed. */
  tree: string;
  outcome: string;
  /** The first of `fileCount`. */
  files: FileChange[];
  fileCount: number;
  lines: { added: number; removed: number } | null;
  authors: Author[];
  /** What needs a closer look, in Markdown, the gravest first. */
  cautions: string[];
  /** Those with no proof come first. */
  criteria: Criterion[];
  gate: Pick<Gate, 'commands' | 'log'>;
  frozenTests: string[];
  /** Null where it is left out. */
  probe: Probe | null;
  /** Null unless the charter has `preview`. */
  pictures: Pictures | null;
  /** What an agent that saw only the diff says it does. */
  explanation: string | null;
  /** Null until this change has a verdict. */
  review: { panel: string[]; findings: Finding[] } | null;
  /** Known limits and nearby bugs. They are the writer's claims, and are shown as such. */
  notes: Finding[];
}

/** The copy that a receipt names. */
export const evidenceRef = (card: CardId, runId: string): string => `cards/${slugOf(card)}/${runId}/evidence.json`;

/** Null unless the card's work, as it stands, has passed the gate. */
export function evidenceOf(card: Card): Evidence | null {
  const { contract } = card.draft;
  const { work, frozen } = card.change;
  const { result: gate, overview } = card.gate;
  if (!contract || !work || !overview || gate?.of !== headName(contract, work) || gate.failure) return null;
  const change = changeName(contract, work);
  const { verdict } = card.review;
  const { explanation } = card.evidence;
  const criteria = criteriaOf(card, contract, gate);
  const probe = probeOf(card);
  return {
    tree: gate.tree,
    outcome: contract.outcome,
    files: overview.files,
    fileCount: overview.fileCount,
    lines: overview.lines ?? null,
    authors: work.authors ?? [],
    cautions: cautionsOf(card, contract, { criteria, probe }),
    criteria,
    gate: { commands: gate.commands, log: gate.log },
    frozenTests: Object.keys(frozen?.files ?? {}),
    probe,
    pictures: card.gate.pictures,
    explanation: explanation?.of === change ? explanation.text : null,
    review:
      verdict?.of === change && !verdict.cleanRevert
        ? { panel: verdict.panel.map(({ name }) => name), findings: verdict.findings }
        : null,
    notes: notesOf(card),
  };
}
