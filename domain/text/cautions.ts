// What in a change needs a closer look.

import { weakensTests } from '../card/approvals.ts';
import type { Contract } from '../card/contract.ts';
import { failsProbe } from '../card/probe.ts';
import type { Card } from '../card/state.ts';
import { type Redefinition, short } from '../card/work.ts';
import type { Criterion } from '../evidence/criteria.ts';
import type { Probe } from '../evidence/probe.ts';
import { clip } from '../limits.ts';
import { code, firstLine, oneLine, pathList } from './markdown.ts';
import { shortGapLines } from './probe.ts';
import { findingText } from './status-update.ts';

export const redefinitionText = ({ path, parts }: Redefinition): string =>
  `${code(path)}${parts.length > 0 ? `: ${parts.map(code).join(', ')}` : ''}`;

function lackOfProof({ text, check, proof }: Criterion): string[] {
  const name = code(firstLine(check ?? ''));
  const why = {
    proved: null,
    kept: null,
    noCheck: 'It has no check.',
    passesOnBase: `${name} already passes on the base.`,
    notRunOnBase: `${name} passes, but was not seen to fail on the base.`,
  }[proof];
  return why ? [`No proof: ${clip(oneLine(text), 300).replace(/(?<![.!?…])$/, '.')} ${why}`] : [];
}

/** Changed checks go before all else, since the rest of the evidence rests on them. */
export function cautionsOf(
  card: Card,
  contract: Contract,
  { criteria, probe }: { criteria: Criterion[]; probe: Probe | null },
): string[] {
  const { overview, flakyTrees } = card.gate;
  const { verdict } = card.review;
  const redefined = overview?.redefined ?? [];
  const ownChecks = redefined.map(redefinitionText).join('; ');
  return [
    ownChecks && `The card changes its own checks, so a person has to approve its merge: ${ownChecks}`,
    weakensTests(card) && 'The card deletes or skips tests, so a person has to approve its merge.',
    ...(overview?.weakenedTests ?? []),
    criteria.length === 0 && 'No proof: the contract has no acceptance criteria.',
    criteria.length > 0 &&
      criteria.every(({ proof }) => proof === 'kept') &&
      'No proof of the change: every criterion held before it.',
    ...criteria.flatMap(lackOfProof),
    verdict?.cleanRevert && 'No agent has reviewed it, since git reverted one commit with no conflict.',
    ...(probe ? shortGapLines(probe) : []),
    failsProbe(card) && 'This project needs a person to approve a change that does not pass the test probe.',
    ...(probe?.secondLook ?? []).map((finding) => `The reviewer, on what got past the tests: ${findingText(finding)}`),
    ...(card.gate.pictures?.problems ?? []).map((problem) => `Seen while taking pictures. ${problem}`),
    ...(overview?.dependencies ?? []).map(
      ({ path, names }) =>
        `${code(path)} adds ${names.length > 1 ? 'dependencies' : 'a dependency'}: ${pathList(names)}`,
    ),
    ...flakyTrees.map((tree) => `The gate is flaky: the tree ${short(tree)} was both red and green.`),
    verdict?.waiver && `${verdict.waiver.by.name} waived the blocking findings.`,
    ...contract.grants.map((path) => `It may change the protected path ${code(path)}.`),
    ...card.draft.pathRequests.map(
      ({ paths, reason }) => `The agent asked to add ${pathList(paths)} to the scope: ${reason}`,
    ),
    ...(verdict?.panel ?? []).flatMap(({ name, notExercised }) =>
      notExercised.map((what) => `The reviewer ${name} could not check: ${what}`),
    ),
  ].flatMap((line) => line || []);
}
