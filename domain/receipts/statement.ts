import { needsApproval } from '../card/approvals.ts';
import { type Approval, type Contract, contractName } from '../card/contract.ts';
import type { Card } from '../card/state.ts';
import type { Author, Gate } from '../card/work.ts';
import { isProved } from '../evidence/criteria.ts';
import { type Evidence, evidenceRef } from '../evidence/evidence.ts';
import { passOnOldSource, survivorsOf } from '../evidence/probe.ts';
import { hashOf } from '../hash.ts';
import { placeOf } from '../text/probe.ts';
import { ALWAYS_PROTECTED } from '../turn/scope.ts';
import { mergeOf } from '../work-item/state.ts';
import { type Landed, PREDICATE_TYPE, type Predicate, type Signed, STATEMENT_TYPE, type Statement } from './receipt.ts';

/** What a host has seen of a landing for itself. */
export interface Witnessed {
  landed: Landed;
  /** The gate of the landed tree. */
  gate: Gate;
  gatedAfter: boolean;
  /** The charter's protected paths, as the base had them. */
  protectedPaths: string[];
  /** The card's verdict, and its merge approval, are of the change that landed. */
  reviewed: boolean;
  approved: boolean;
  /** Those whose commits it has. */
  authors?: Author[];
  /** Null unless the card's evidence is of the change that landed. */
  evidence?: Evidence | null;
}

const timeOf = (at: number): string => new Date(at).toISOString();

function signed(approval: Approval | null): Signed | null {
  if (!approval) return null;
  const { name, via, identifiedBy = 'claim', account, issuedBy, claims } = approval.by;
  return { by: name, via, at: timeOf(approval.at), identifiedBy, account, issuedBy, claims };
}

function named(card: Card, evidence: Evidence): Predicate['evidence'] {
  const { tree, criteria, probe, explanation } = evidence;
  return {
    ref: evidenceRef(card, card.runId),
    sha256: hashOf(evidence),
    tree,
    criteria: { proved: criteria.filter(isProved).length, of: criteria.length },
    tests: probe && {
      finished: probe.ended === 'done',
      failOnOldSource: probe.oldSource && passOnOldSource(probe).length === 0,
      broken: probe.mutants.length,
      survived: survivorsOf(probe).map(placeOf),
    },
    explained: explanation !== null,
  };
}

/**
 * A person may merge at any moment, so nothing is taken for granted: what did not happen is stated as missing.
 * The card needs its whole history.
 */
export function statementOf(
  card: Card,
  contract: Contract,
  seen: Witnessed,
  mask: (text: string) => string,
): Statement {
  const { project, key, source, spend } = card;
  const { verdict } = card.review;
  const { turns } = card.history;
  const facts = [...new Set(turns.flatMap((turn) => turn.facts ?? []))];
  const contractApproval = card.draft.approval;
  const { revision, hash, grants, ...document } = contract;
  const { commits, ...landing } = seen.landed;
  const { gate } = seen;
  const { autonomy } = card.settings.policy;

  return {
    _type: STATEMENT_TYPE,
    subject: commits.map((gitCommit) => ({ name: `${project}/${key}`, digest: { gitCommit } })),
    predicateType: PREDICATE_TYPE,
    predicate: {
      // A tracker that is a folder gives a path on the factory's own disk.
      card: {
        project,
        key,
        title: mask(source.title),
        url: source.url?.startsWith('http') ? source.url : null,
        run: card.runId,
      },
      landing: {
        ...landing,
        pullRequest: card.pullRequest.pull?.url ?? null,
        at: timeOf(mergeOf(card)?.at ?? card.startedAt),
      },
      contract: { revision, hash, document, protected: [...ALWAYS_PROTECTED, ...seen.protectedPaths], grants },
      autonomy,
      approvals: {
        contract: {
          required: needsApproval(card, contract, 'contract'),
          given: signed(contractApproval?.of === contractName(contract) ? contractApproval : null),
        },
        merge: {
          required: needsApproval(card, contract, 'merge'),
          given: signed(seen.approved ? card.merge.approval : null),
        },
      },
      turns: turns.map(({ role, agent, model = null, ending, costUsd }) => ({ role, agent, model, ending, costUsd })),
      ...(facts.length > 0 && { facts }),
      ...(seen.authors?.length ? { authors: seen.authors } : {}),
      gate: {
        tree: gate.tree,
        commands: gate.commands.map(mask),
        ...(gate.image && { image: gate.image }),
        failed: gate.failure && mask(gate.failure.name),
        when: seen.gatedAfter ? 'after the merge' : 'before the merge',
        flaky: gate.flaky || card.gate.flakyTrees.length > 0,
      },
      review:
        verdict && seen.reviewed
          ? {
              findings: verdict.findings,
              waiver: signed(verdict.waiver),
              ...(verdict.cleanRevert && { cleanRevert: true }),
            }
          : null,
      ...(seen.evidence && { evidence: named(card, seen.evidence) }),
      cost: { usd: spend.usd, estimated: spend.estimated },
    },
  };
}
