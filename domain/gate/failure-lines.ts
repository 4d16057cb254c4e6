// Finding the failure in a command's output. Many runners go on after it, so their last lines are tests that passed.
import { clip, tail } from '../limits.ts';
import { withoutColours } from '../text/markdown.ts';

/** How a runner says that a test begins, has passed or has failed. */
const RUNNERS: Record<string, Partial<Record<'begins' | 'passed' | 'failed', RegExp>>> = {
  most: {
    passed: /^\s*(?:PASS\b|[✓✔√])|\b(?:PASSED|ok)\s*(?:\[.*\])?$/,
    failed: /^\s*(?:[✖✗✘✕×●] |FAIL|\d+\) \S)|\bFAILED\b|\bAssertionError\b/,
  },
  tap: { begins: /^\s*# Subtest/, passed: /^\s*ok\b|# (?:TODO|SKIP)\b/, failed: /^\s*not ok\b/ },
  go: { begins: /^\s*=== RUN /, passed: /^\s*--- PASS/, failed: /^\s*--- FAIL/ },
  pytest: { failed: /^\s*E {3}/ },
  cargo: { failed: /\bpanicked at\b/ },
  ctest: { begins: /^\s*Start +\d+: /, passed: / Passed +[\d.]+ sec$/, failed: /\*{3}(?:Failed|Exception|Timeout)/ },
  meson: { passed: / OK +[\d.]+s$/, failed: / (?:FAIL|TIMEOUT) +[\d.]+s\b/ },
  googleTest: { begins: /^\[ RUN +\]/, passed: /^\[ +OK \]/, failed: /:\d+: Failure$/ },
  unity: { passed: /:PASS$/, failed: /:FAIL\b/ },
};

const signOf = (what: 'begins' | 'passed' | 'failed'): RegExp =>
  new RegExp(
    Object.values(RUNNERS)
      .flatMap((runner) => runner[what]?.source ?? [])
      .join('|'),
  );
const [BEGINS, PASSED, FAILED] = [signOf('begins'), signOf('passed'), signOf('failed')];
/** Less sure: a test that passes may well log an error. */
const ERROR =
  /\b(?:error|fatal|panic)\b(?:\[\w+\]| \w+\d)?:|(?:Error|Exception)\b:|^Traceback |^\s*\d+:\d+\s+error\b|\bERROR\b|\w\.go:\d+(?::\d+)?:(?: |$)/;
const AFTER = 14;
const LONGEST_LINE = 2000;

const isNoFailure = (line: string): boolean => PASSED.test(line) || BEGINS.test(line);

/** The first lines that have a sign, each with those after it, in about `room` characters. */
class Passages {
  text = '';
  private wanted = 0;

  constructor(
    private readonly sign: RegExp,
    private readonly room: number,
  ) {}

  /** Says whether it has kept the line. `lead` goes before it. */
  take(line: string, lead = ''): boolean {
    // A line that starts with … is where an output was cut.
    if (isNoFailure(line) || line.startsWith('…') || this.text.length >= this.room) this.wanted = 0;
    else if (this.sign.test(line)) this.wanted = 1 + AFTER;
    if (this.wanted-- <= 0) return false;
    this.text += `${lead}${line}\n`;
    return true;
  }
}

/** Takes output as it comes, and keeps about `room` characters: the first failures, or else the first errors. */
export class FailureLines {
  private readonly failures: Passages;
  private readonly errors: Passages;
  /** The errors since the last verdict. `go test -v`, and a test file that crashes, give the cause before theirs. */
  private causes: Passages;
  private unfinished = '';

  constructor(private readonly room: number) {
    this.failures = new Passages(FAILED, room);
    this.errors = new Passages(ERROR, room);
    this.causes = new Passages(ERROR, room);
  }

  write(output: string): void {
    const lines = (this.unfinished + output).split('\n');
    this.unfinished = (lines.pop() ?? '').slice(0, LONGEST_LINE + 1);
    for (const line of lines) if (line.length <= LONGEST_LINE) this.take(withoutColours(line).trimEnd());
  }

  /** Empty where nothing looks like a failure. */
  get text(): string {
    return (this.failures.text || this.errors.text).trimEnd();
  }

  private take(line: string): void {
    const cause = this.causes.text && `${clip(this.causes.text.trimEnd(), Math.floor(this.room / 3))}\n`;
    this.errors.take(line);
    if (this.failures.take(line, cause) || PASSED.test(line)) this.causes = new Passages(ERROR, this.room);
    else this.causes.take(line);
  }
}

export function failuresIn(output: string, room: number): string {
  const lines = new FailureLines(room);
  lines.write(`${output}\n`);
  return clip(lines.text, room);
}

/** A CI job's log also holds steps that passed, and those may print errors. So most of the room goes to its end. */
export function failedLogTail(log: string, length: number): string {
  const end = tail(log, length);
  const failures = log.length > length ? failuresIn(log, Math.floor(length / 4)) : '';
  return end.includes(failures) ? end : `${failures}\n${tail(log, length - failures.length - 1)}`;
}

/** At most `length` characters of a failed command's output: its failures and its end. `cut` serves where none is found. */
export function failureExcerpt(
  coloured: string,
  length: number,
  cut: (text: string, length: number) => string = tail,
): string {
  const output = withoutColours(coloured);
  if (output.length <= length) return output;
  const room = Math.floor(length * 0.75);
  const failures = failuresIn(output, room);
  if (!failures) return cut(output, length);
  const end = tail(output, length);
  if (end.includes(failures) && end.length - end.indexOf(failures) < room) return end;
  const last = tail(output, Math.min(length - failures.length - 3, length - room))
    .split('\n')
    .slice(1);
  return [failures, '…', ...last.filter((line) => !isNoFailure(line))].join('\n');
}

/** The command names a program that the host lacks. A path, or what a script calls, may be the repository's to supply. */
export function lacksProgram(command: string, output: string): boolean {
  const program = /: ([^\s/:]+): (?:command )?not found\s+It exited with code 127\.$/.exec(output)?.[1];
  return program !== undefined && command.split(/[\s;&|()]+/).includes(program);
}

/** A command that was stopped, or is not there, says nothing about the code. */
export const isVerdict = ({ tail }: { tail: string }): boolean => /\nIt exited with code (?!12[67]\.)\d+\.$/.test(tail);

/** A set-up that compiles the code and its tests, as Maven's does, names the file that it fails on. */
export const blamesOneOf = (failure: { tail: string }, paths: string[]): boolean =>
  isVerdict(failure) && paths.some((path) => failure.tail.includes(path));
