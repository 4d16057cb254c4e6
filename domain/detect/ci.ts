// What a repository's CI runs on a change, as far as that can run anywhere.
import { basename } from 'pathe';
import { parse } from 'yaml';
import { type Data, entriesOf, listOf, valueAt } from '../gate/part.ts';
import type { Tree } from '../gate/tree.ts';
import { scriptOfAction } from './actions.ts';
import { mergedEnvironments } from './environments.ts';
import { lints } from './test-commands.ts';

export interface CiCommand {
  command: string;
  /** Empty at the root. */
  folder: string;
  file: string;
}

export interface Ci {
  /** Those that stand by themselves: they need no variable, and nothing from the line before, and hide no failure. */
  commands: CiCommand[];
  /** The lines that are not among them. */
  others: CiCommand[];
  /** Every script, whole, with no command broken over lines. */
  text: string;
}

interface Step {
  script: string;
  folder: string;
  /** `inSomeRuns`: on one system or version of several. That is how a CI lints only once. */
  runs: 'always' | 'inSomeRuns' | 'perhaps';
}

const WORKFLOW = /^\.(github|gitea|forgejo)\/workflows\/[^/]+\.ya?ml$/;
export const GITLAB = '.gitlab-ci.yml';
/** What ships or reports, and so must never be run as a check. */
const NO_CHECK =
  /(?<![a-z]|--)(release|publish|deploy|upload|push|docs?|pages|bench\w*|fuzz|codeql|audit|autofix|codecov|coveralls)(?![a-z])/i;
/** A workflow such as `test-and-release.yml` has jobs of both kinds. */
const CHECKS_AND_SHIPS = /^(build|tests?|ci|lint|check)([-_](and|build|tests?|release|publish|deploy))+\./i;
/** A job's condition that no pull request meets. */
const ON_A_RELEASE =
  /^(?!.*\|\|).*(github\.ref\w* *==|(?<!! ?)startsWith\(github\.ref|event_name *== *'(push|release))/;
const ON_THE_MATRIX = /^(?!.*\b(github|steps|needs|env|inputs|secrets|vars)\.).*\b(matrix\.|runner\.os)/s;
const CHANGES_THE_SHELL = /^(cd|pushd|export|source|\.|if|for|while|case|function)\s|^\w+=\S*$|<<|[{(]$/;
/** The gate enters its own. */
const ENTERS_VENV = /^(source|\.) \S*(bin\/activate|\$\{?VENV\}?)"?$/;
/** A pipe, an `||`, a `;` or a last `&` gives another exit code than the check's own. */
const HIDES_FAILURE = /[|;]|&$/;

export function readYaml(text: string): Data {
  try {
    return Object(parse(text, { merge: true, logLevel: 'error' }));
  } catch {
    return {};
  }
}

const stepsOf = (job: Data): Data[] => listOf(job.steps).map((step): Data => Object(step));

const hasUnstableTools = (job: Data): boolean =>
  stepsOf(job).some((step) => /@(nightly|beta|miri)/.test(`${step.uses} @${valueAt(step, 'with', 'toolchain')}`));

function jobsOnLinux(workflow: Data): Data[] {
  return entriesOf(workflow.jobs).flatMap(([name, job]) => {
    const elsewhere = /^[^$]*(windows|macos)/i.test(String(job['runs-on']));
    const ships = job.environment || ON_A_RELEASE.test(String(job.if)) || NO_CHECK.test(name);
    return elsewhere || ships || job['continue-on-error'] === true ? [] : [job];
  });
}

/** Those that check a change, on Linux and with the usual tools. */
export const workflowJobs = (workflow: Data): Data[] => jobsOnLinux(workflow).filter((job) => !hasUnstableTools(job));

function whenRuns(step: Data): Step['runs'] {
  if (step['continue-on-error'] === true) return 'perhaps';
  if (!('if' in step)) return 'always';
  return ON_THE_MATRIX.test(String(step.if)) ? 'inSomeRuns' : 'perhaps';
}

function workflowSteps(workflow: Data): Step[] {
  const folderOf = (owner: unknown): unknown => valueAt(owner, 'defaults', 'run', 'working-directory');
  return jobsOnLinux(workflow).flatMap((job) => {
    return stepsOf(job).flatMap((step): Step | [] => {
      const [script, folder] =
        typeof step.run === 'string'
          ? [step.run, step['working-directory'] ?? folderOf(job) ?? folderOf(workflow)]
          : [scriptOfAction(step), valueAt(step, 'with', 'working-directory')];
      if (!script) return [];
      const found = { script, folder: String(folder ?? ''), runs: whenRuns(step) };
      // Such a job's tests repeat another's. Its linters may be the only ones, so a person hears of them.
      return hasUnstableTools(job)
        ? { ...found, script: linesOf(found).filter(lints).join('\n'), runs: 'perhaps' }
        : found;
    });
  });
}

/** Those that check a change. Each gives the value of a key, which may be inherited. */
export function gitlabJobs(pipeline: Data): ((key: string) => unknown)[] {
  const inherited = (job: unknown, key: string, depth = 0): unknown =>
    valueAt(job, key) ??
    listOf(depth < 10 ? valueAt(job, 'extends') : [])
      .map((name) => inherited(pipeline[String(name)], key, depth + 1))
      .findLast(Boolean);

  return entriesOf(pipeline).flatMap(([name, job]) => {
    const value = (key: string): unknown => inherited(job, key);
    const optional = value('when') === 'manual' || value('allow_failure') === true || value('environment');
    const ships = NO_CHECK.test(`${name} ${value('stage')}`);
    return name.startsWith('.') || !value('script') || optional || ships ? [] : [value];
  });
}

function gitlabSteps(pipeline: Data): Step[] {
  return gitlabJobs(pipeline).flatMap((value) => {
    const before = value('before_script') ?? valueAt(pipeline, 'default', 'before_script') ?? pipeline.before_script;
    // The lines of a job share one shell. Whatever prepares that, Jidoka's own set-up stands in for.
    return [before, value('script')].map((lines) => ({
      script: listOf(lines).join('\n'),
      folder: '',
      runs: 'always',
    }));
  });
}

/** Go runs the tests beside the benchmarks, so a run of all packages with no `-run` may be the CI's only test step. */
const withoutBenchmarks = (line: string): string =>
  /^go test\b(?!.* -(test\.)?run\b).* \.\/\.\.\.$/.test(line) ? line.replace(/ -bench(mem|(time)?[ =]\S+)/g, '') : line;

const linesOf = ({ script }: Step): string[] =>
  script
    .replace(/\s*\\\r?\n\s*/g, ' ')
    .split('\n')
    .map((line) => withoutBenchmarks(line.trim()));

function splitStep(step: Step, file: string): Omit<Ci, 'text'> {
  const { folder, runs } = step;
  const [first = '', ...later] = linesOf(step).filter((line) => !ENTERS_VENV.test(line));
  const [, entered, then = ''] = /^cd ([\w./-]+)(?: *&& *(.*))?$/.exec(first) ?? [];
  const rest = [entered ? then : first, ...later];
  const isTangled = folder.includes('$') || rest.some((line) => CHANGES_THE_SHELL.test(line));
  const standsAlone = (line: string): boolean =>
    !isTangled &&
    (runs === 'always' || (runs === 'inSomeRuns' && lints(line))) &&
    ![/^(#|$)|[$`]/, NO_CHECK, HIDES_FAILURE].some((sign) => sign.test(line));
  const where = [folder, entered].flatMap((part) => part?.replace(/^\.(\/|$)|\/$/g, '') || []).join('/');
  const placed = (command: string): CiCommand => ({ command, folder: where, file });
  return {
    commands: rest.filter(standsAlone).map(placed),
    others: rest.filter((line) => !standsAlone(line)).map(placed),
  };
}

export async function workflowsOnChanges(tree: Tree): Promise<{ file: string; data: Data }[]> {
  const files = tree.paths.filter((path) => WORKFLOW.test(path));
  const workflows = await Promise.all(files.map(async (file) => ({ file, data: readYaml(await tree.read(file)) })));
  const startedBy = (event: RegExp, alsoNamed?: RegExp): typeof workflows =>
    workflows
      .filter(({ file }) => !NO_CHECK.test(basename(file)) || alsoNamed?.test(basename(file)))
      .filter(({ data }) => event.test(JSON.stringify(data.on ?? '')));
  const onPullRequests = startedBy(/"(pull_request|merge_group)"/, CHECKS_AND_SHIPS);
  return onPullRequests.length > 0 ? onPullRequests : startedBy(/"push"(?!:\{"tags")/);
}

export async function ciOf(tree: Tree): Promise<Ci> {
  const steps = [
    ...(await workflowsOnChanges(tree)).flatMap(({ file, data }) =>
      workflowSteps(data).map((step) => ({ file, step })),
    ),
    ...gitlabSteps(readYaml(await tree.read(GITLAB))).map((step) => ({ file: GITLAB, step })),
  ];
  const split = steps.map(({ file, step }) => splitStep(step, file));
  const text = steps.flatMap(({ step }) => linesOf(step)).join('\n');
  const indirect = (await mergedEnvironments(tree, text)).linters.map(({ command, file }) =>
    splitStep({ script: command, folder: '', runs: 'always' }, file),
  );
  return {
    commands: [...split, ...indirect].flatMap(({ commands }) => commands),
    others: split.flatMap(({ others }) => others),
    text,
  };
}
