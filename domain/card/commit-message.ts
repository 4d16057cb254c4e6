// The words of a card's commits, in the form that its repository wants.

import { isTest } from '../gate/test-files.ts';
import { clip } from '../limits.ts';
import { oneLine } from '../text/markdown.ts';
import { inCommit, subjectOf } from './landings.ts';
import type { Message, Wording } from './work.ts';

/** As the charter has them. */
export interface CommitRules {
  /** `conventional`, or a template of the subject. */
  commit?: string;
  commitCheck: string[];
}

export const CONVENTIONAL = 'conventional';
export const SUBJECT_FIELDS = ['title', 'key', 'type', 'description'];

const TYPES = 'feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert';
const HEADER = new RegExp(`^(${TYPES})((?:\\([^()\\n]+\\))?!?): *(\\S.*)$`, 'i');
/** commitlint's usual limit. A code host may add the pull request's number. */
const LONGEST_SUBJECT = 100 - ' (#99999)'.length;
const LINE = 72;

export const isConventional = (subject: string): boolean => HEADER.test(subject);

const BY_PATH: [type: string, fits: (path: string) => boolean][] = [
  ['docs', (path) => /\.(mdx?|rst|adoc)$|^docs?\//i.test(path)],
  ['test', isTest],
  ['ci', (path) => /^\.(github\/workflows\/|gitlab-ci\.yml|circleci\/|ci\/)/.test(path)],
];
const BY_WORD: [type: string, words: RegExp][] = [
  ['docs', /^document/i],
  ['feat', /^(add|allow|build|create|enable|implement|introduce|let|offer|show|support)s?\b/i],
  ['refactor', /^(extract|move|refactor|rename|simplify|split)s?\b/i],
  ['perf', /^(optimi[sz]e|speed)/i],
  ['chore', /^(bump|merge|upgrade)s?\b/i],
];

/** Where nothing tells, `fix` makes the smallest release. */
function typeOf(title: string, paths: string[]): string {
  if (/^revert\b/i.test(title)) return 'revert';
  const byPath = BY_PATH.find(([, fits]) => paths.length > 0 && paths.every(fits));
  return (byPath ?? BY_WORD.find(([, words]) => words.test(title)))?.[0] ?? 'fix';
}

/** A name with more capitals, such as `API`, keeps them. */
const uncapitalised = (text: string): string =>
  text.replace(/^\p{Lu}(?=\p{Ll}*(\P{L}|$))/u, (first) => first.toLowerCase());

function formed(form: string, { key, title, paths }: Wording, proposed: string): string {
  const [, type = typeOf(title, paths), marks = '', said = title] =
    HEADER.exec(proposed) ?? HEADER.exec(oneLine(title)) ?? [];
  // After `fix:`, the number of an issue would close it.
  const description = subjectOf(uncapitalised(oneLine(said)).replace(/\.+$/, '')).replace(
    /^(?=\S*[#!]\d|\w+-\d|issues? |https?:)/i,
    '\u200b',
  );
  const prefix = type.toLowerCase() + inCommit(marks);
  if (form === CONVENTIONAL) return clip(`${prefix}: ${description}`, LONGEST_SUBJECT);
  const fields: Record<string, string> = {
    title: subjectOf(title),
    key: inCommit(oneLine(key)),
    type: prefix,
    description,
  };
  return form.replace(/\{(\w+)\}/g, (whole, name: string) => fields[name] ?? whole);
}

/** Breaks long lines between words. */
const wrapped = (text: string): string =>
  text.replace(new RegExp(`^(?=.{${LINE + 1}})(?:.*)$`, 'gm'), (line) =>
    line.replace(new RegExp(`(.{1,${LINE}}|\\S+)(?: +|$)`, 'g'), '$1\n').trimEnd(),
  );

/** Release tools read these words in a body as an order for a major version. Only a subject's `!`, which people see, gives that. */
const withoutFooters = (text: string): string => text.replace(/\bB(?=REAKING[ -]CHANGES?\b)/gi, '$&\u200b');

export const hasRules = ({ commit, commitCheck }: CommitRules): boolean => Boolean(commit) || commitCheck.length > 0;

export function messageFor(rules: CommitRules, wording: Wording): Message {
  const text = (own: string): string => inCommit(clip(own.trim() || wording.outcome, 4000));
  if (!hasRules(rules)) return { subject: subjectOf(wording.title), text: text('') };
  const [proposed = '', ...rest] = (wording.proposed ?? '').trim().split(/\r?\n/);
  // A check may want what no template says, and only a turn that has read its refusal can tell.
  const isFree = proposed && rules.commitCheck.length > 0 && rules.commit !== CONVENTIONAL && !isConventional(proposed);
  const subject =
    isFree || !rules.commit ? subjectOf(proposed || wording.title) : formed(rules.commit, wording, proposed);
  return { subject, text: wrapped(withoutFooters(text(rest.join('\n')))) };
}
