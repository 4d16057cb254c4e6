import { type Part, withoutNewFiles } from './part.ts';

export const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

const ASSIGNMENT = /^(?:(?:override|export)\s+)?([\w.-]+)\s*(?::{0,3}|[?+!])=\s*(.*)$/;
const RULE = /^([^\t#=:][^=:]*)::?(?!=)([^;]*)(?:;(.*))?$/;
const REFERENCE = /\$[({](?:call )?([\w.-]+)[:,)}]/g;
/** Make and its built-in rules read these unasked. */
const SPECIAL = /^(\.(?!PHONY)|SHELL$|MAKE|C(C|XX|FLAGS|XXFLAGS|PPFLAGS)$|PATH$)/;

/** A comment, a library to link, or a header that something needs. */
const HARMLESS = /\s+#.*| -l\w+| [\w./-]+\.h(pp)?\b/g;

interface Statement {
  text: string;
  /** The variable that it sets, or the targets that it makes. A directive, such as `include`, has none. */
  defines: string[];
  needs: string[];
  recipe: string[];
}

const wordsOf = (text = ''): string[] => text.split(/\s+/).filter(Boolean);

function parse(makefile: string): { statements: Statement[]; expand(text: string): string; goal?: string } {
  const lines = makefile
    .replace(/\s*\\\r?\n\s*/g, ' ')
    .replace(
      /^define +([\w.-]+).*\n([\s\S]*?)\nendef/gm,
      (_, name, body) => `${name} = ${body.trim().replace(/\s*\n\s*/g, '; ')}`,
    )
    .split(/\r?\n/);
  const variables = new Map([['MAKE', 'make']]);
  const expand = (text: string): string =>
    text
      .replace(/\$[({](?:call )?([\w.-]+)(?:,[^)]*)?[)}]/g, (whole, name) => variables.get(name) ?? whole)
      .slice(0, 10_000);
  const statements: Statement[] = [];
  let rule: Statement | undefined;
  let goal: string | undefined;

  for (const text of lines.filter((line) => !/^\s*(#|$)/.test(line))) {
    const [, name, value = ''] = ASSIGNMENT.exec(text.trim()) ?? [];
    const [, targets, needs = '', inline] = RULE.exec(text) ?? [];
    if (rule && text.startsWith('\t')) rule.recipe.push(text);
    else if (name) {
      variables.set(name, expand(text.includes('+=') ? `$(${name}) ${value}` : value));
      statements.push({ text, defines: [name], needs: [], recipe: [] });
    } else if (targets) {
      rule = { text, defines: wordsOf(expand(targets)), needs: wordsOf(expand(needs)), recipe: inline ? [inline] : [] };
      goal ??= rule.defines.find((target) => !/^\.|%/.test(target));
      statements.push(rule);
    } else statements.push({ text, defines: [], needs: [], recipe: [] });
  }
  return { statements, expand, goal: variables.get('.DEFAULT_GOAL') ?? goal };
}

/** What making `targets` involves: their rules, those of all that they need, and the variables that these use. */
export function makeRun(makefile: string, targets: string[]): { text: string; recipes: string[]; includes: string[] } {
  const { statements, expand, goal } = parse(makefile);
  const wanted = new Set(targets.length > 0 ? targets : wordsOf(goal));
  // What a pattern or a function makes cannot be told without running make.
  const isWanted = ({ defines }: Statement): boolean =>
    defines.length === 0 || defines.some((name) => wanted.has(name) || SPECIAL.test(name) || /[%$]/.test(name));

  let reached: Statement[] = [];
  for (let known = -1; known < wanted.size; ) {
    known = wanted.size;
    reached = statements.filter(isWanted);
    for (const { text, needs, recipe } of reached) {
      for (const name of needs) wanted.add(name);
      for (const [, name = ''] of [text, ...recipe].join().matchAll(REFERENCE)) wanted.add(name);
    }
  }
  // A target that is no longer phony is not made where a folder has its name.
  const phony = statements
    .flatMap(({ defines, needs }) => (defines[0] === '.PHONY' ? needs.filter((name) => wanted.has(name)) : []))
    .sort();
  const forShell = (line: string): string => expand(line.replace(/^[\s@+-]+/, '')).replaceAll('$$', '$');
  return {
    text: [...reached.flatMap(({ text, recipe }) => [text.replace(HARMLESS, ''), ...recipe]), ...phony].join('\n'),
    recipes: reached.flatMap(({ recipe, needs }) =>
      recipe.map((line) => forShell(line.replaceAll('$<', needs[0] ?? '').replaceAll('$^', needs.join(' ')))),
    ),
    includes: reached.flatMap(({ text }) => wordsOf(/^[-s]?include\s+(.*)/.exec(expand(text))?.[1])),
  };
}

export function makeTargets(targets: string[]): Part {
  const read = (makefile: string): string => makeRun(makefile, targets).text.replace(/\n\s*(?=\n|$)/g, '');
  return {
    name: ['make', ...targets].join(' '),
    differs: (edit) => read(edit.before) !== read(withoutNewFiles(edit)),
    textOf: read,
  };
}
