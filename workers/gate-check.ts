// What `doctor` says of a run of set-up and the gate on the base.
import { type Breakage, breakSources, gateOnBase, wrongVersions } from '../activities/host/proof.ts';
import { tail } from '../domain/limits.ts';
import type { Diagnosis } from '../domain/ports/diagnosis.ts';
import type { Registry } from '../domain/ports/packages.ts';
import { pathList } from '../domain/wording/change.ts';
import { code } from '../domain/wording/markdown.ts';
import { type Failure, short } from '../domain/work.ts';
import type { LocalRun } from './local-bench.ts';

const NOT_FOUND = /([\w.+-]+): (?:command )?not found|env: .?([\w.+-]+).?: No such file|no such command: .([\w-]+)/;

export const registriesText = (registries: Registry[]): string =>
  registries.map(({ host, source }) => `${host} (${source})`).join(', ') || 'none';

export function missingToolIn({ tail: output }: Failure): string | undefined {
  return NOT_FOUND.exec(output)?.slice(1).find(Boolean);
}

export async function diagnoseGate({ bench, base, logFile }: LocalRun): Promise<Diagnosis[]> {
  const registries = await bench.project.packages.allowRegistries(base);
  const versions = await wrongVersions(bench, base);
  const { failure, inSetUp, flaky } = await gateOnBase(bench, base);
  const found: Diagnosis[] = [
    { level: 'ok', subject: 'registries', text: `Packages come from ${registriesText(registries)}.` },
    ...versions.map((text): Diagnosis => {
      const fix = 'Install that version, and put it on the PATH that Jidoka starts with.';
      return { level: failure ? 'error' : 'warning', subject: 'tools', text, fix };
    }),
  ];
  if (failure) return [...found, failureOn(base, failure, inSetUp ? 'set-up' : 'gate', logFile)];
  const passed: Diagnosis = flaky
    ? {
        level: 'warning',
        subject: 'base',
        text: 'The gate was red and then green, so it is flaky.',
        fix: `See ${logFile}.`,
      }
    : { level: 'ok', subject: 'base', text: `Set-up and the gate pass on ${short(base)}.` };
  return [...found, passed, ...breakageLines(await breakSources(bench, base))];
}

function failureOn(base: string, failure: Failure, subject: string, logFile: string): Diagnosis {
  const missing = missingToolIn(failure);
  const cause = missing ? `: ${code(missing)} is not installed` : '';
  return {
    level: 'error',
    subject,
    text: `${code(failure.name)} fails on the base at ${short(base)}${cause}.\n${tail(failure.tail.trim(), 1500)}`,
    fix: missing
      ? `Install ${code(missing)}, and put it on the PATH that Jidoka starts with.`
      : `Mend the base, or correct the command. The whole output is in ${logFile}.`,
  };
}

export function breakageLines(breakages: Breakage[]): Diagnosis[] {
  const paths = (noticed: boolean): string =>
    pathList(breakages.flatMap((each) => (each.noticed === noticed ? each.path : [])));
  const [seen, missed] = [paths(true), paths(false)];
  const subject = 'broken source';
  const fix = 'Add a command that builds or tests it to `gate`.';
  return [
    ...(seen ? [{ level: 'ok', subject, text: `The gate goes red with nonsense in ${seen}.` } as const] : []),
    ...(missed
      ? [{ level: 'warning', subject, text: `The gate stays green with nonsense in ${missed}.`, fix } as const]
      : []),
  ];
}
