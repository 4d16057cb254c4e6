// What the test probe has found, in words.
import { type Mutant, type Probe, type ProbeResult, passOnOldSource, survivorsOf } from '../evidence/probe.ts';
import { code, pathList, plural } from './markdown.ts';

export const placeOf = ({ path, line }: Mutant): string => `${path}:${line}`;

const survivalText = (mutant: Mutant): string =>
  `No test fails when ${code(placeOf(mutant))} is broken to ${code(mutant.after)}`;

function onOldSource(result: ProbeResult): string[] {
  const idle = passOnOldSource(result);
  if (idle.length === 0) return [];
  return [`The tests in ${pathList(idle, 5)} pass on the old source too, so they do not check this change.`];
}

/** One line for each thing that got past the tests. */
export const gapLines = (result: ProbeResult): string[] => [
  ...onOldSource(result),
  ...survivorsOf(result).map(survivalText),
];

/** The same, with one line for each file. */
export function shortGapLines(result: ProbeResult): string[] {
  const survivors = survivorsOf(result);
  const firsts = survivors.filter((mutant) => mutant === survivors.find(({ path }) => path === mutant.path));
  const lines = firsts.map((first) => {
    const more = survivors.filter(({ path }) => path === first.path).length - 1;
    return survivalText(first) + (more > 0 ? `, nor for ${plural(more, 'other break')} in that file.` : '');
  });
  return [...onOldSource(result), ...lines];
}

type Standing = Omit<Probe, 'secondLook'>;

/** Why there is no more to say. Null when it has done all that it meant to. */
function unfinishedText({ ended, pending, problem, oldSource, mutants }: Standing): string | null {
  if (pending) return 'The test probe is still running. Its findings will appear here.';
  if (!ended) return 'The card ended before the test probe did.';
  if (ended === 'failed') return `The test probe could not finish. ${problem ?? ''}`.trim();
  if (ended === 'outOfTime') return problem ?? 'The test probe stopped at its time limit.';
  return oldSource || mutants.length > 0 ? null : 'The change has no new test, and no line that the probe can break.';
}

export function probeSummary(probe: Standing): string {
  const { oldSource, mutants } = probe;
  const caught = mutants.length - survivorsOf(probe).length;
  return [
    oldSource && `The new and changed tests ${oldSource.failure ? 'fail' : 'pass'} on the old source.`,
    mutants.length > 0 && `The tests caught ${caught} of ${plural(mutants.length, 'deliberate break')}.`,
    unfinishedText(probe),
  ]
    .filter(Boolean)
    .join(' ');
}
