// Symphony's hooks clone the repository and then prepare it. Jidoka does the first itself, and keeps the rest.
import { basename } from 'node:path';
import { parse } from 'unbash';
import * as z from 'zod';
import { createSecretScanner } from '../../../adapters/local/secrets/scanner.ts';
import { commandsIn, programOf, UNKNOWN } from '../../../domain/gate/shell.ts';
import { printable } from '../../../domain/text/markdown.ts';
import type { WorkflowFile } from './workflow-file.ts';

/** What a scanner misses, since it has no vendor's form: a password in an address, a header, a variable or an option. */
const CREDENTIALS = [
  /:\/\/(?!git@)(?![^\s/@]*\$)[^\s/@]+@/,
  /\b(Bearer|Basic|[\w-]*(token|api-key|authorization):( token| Bearer| Basic)?) +(?!(token|Bearer|Basic)\b)[\w+/.=-]{6}/i,
  /(token|secret|passw(or)?d|pass|_pwd|_pat|_?auth|[_-]key|apikey|credentials?)\w*["']? *[=:] *["']?[^\s"'$`]/i,
  /(--(\w+-)*(token|password|secret|key)|_authToken|_password) +["']?[^\s"'$`-]/i,
  /\b(login\b.* -p|curl\b.* (-u|--user)|sshpass -p|mysql\w*\b.* -p(?! )) *["']?(?![^\s]*\$)\S/,
  /\b(echo|printf) [^$|\n]+\|.*(--password-stdin|--with-token)/,
];

async function holdsSecret(text: string, known: string[]): Promise<boolean> {
  if (known.some((secret) => text.includes(secret)) || CREDENTIALS.some((form) => form.test(text))) return true;
  return (await createSecretScanner().scan('hook.sh', text)).length > 0;
}

const OWN_GIT =
  /^(clone|init|fetch|pull|push|checkout|switch|branch|reset|rebase|merge|remote|config|commit|worktree|submodule|lfs)$/;
const TAKES_VALUE = /^(-[bcCjo]|--(branch|depth|origin|config|filter|reference|jobs))$/;
const CHOOSES_BRANCH = /^(git|gh|glab) .*\bclone\b.* (-b|--branch)\b|^git (checkout|switch) [^-.]/;
const INHERITED = /^(HOME|PATH|PWD|OLDPWD|USER|SHELL|TMPDIR|LANG|CI)$/;

const operandsOf = (words: string[]): string[] =>
  words.filter((word, at) => !word.startsWith('-') && !TAKES_VALUE.test(words[at - 1] ?? ''));

/** A command's verb and operands, where it makes or moves the checkout. */
function checkoutStep([program, ...words]: string[]): string[] | null {
  const operands = operandsOf(words);
  if (programOf(program) === 'git') return OWN_GIT.test(operands[0] ?? '') ? operands : null;
  return /^(gh|glab) repo clone$/.test(`${programOf(program)} ${operands[0]} ${operands[1]}`)
    ? operands.slice(1)
    : null;
}

/** The script without the commands that are `unwanted`. Those that `&&` joins are judged one by one. */
function without(script: string, unwanted: (command: string) => boolean): string {
  const statements = parse(script).commands;
  const kept = statements.map(({ command, pos, end }, at) => {
    const isChain = command.type === 'AndOr' && command.operators.every((operator) => operator === '&&');
    const parts = (isChain ? command.commands : [{ pos, end }]).map((part) => script.slice(part.pos, part.end));
    // A here-document's text lies after its command's end.
    const after = script.slice(end, statements[at + 1]?.pos);
    const wanted = parts.filter((part) => !unwanted(part.includes('<<') ? part + after : part));
    return wanted.length > 0 ? wanted.join(' && ') + after : after.includes('\n') ? '\n' : '';
  });
  return kept.reduce((all, next) => (next === '\n' && all.endsWith('\n') ? all : all + next), '').trim();
}

export interface Hook {
  key: string;
  /** Null when nothing of it is left to run. */
  script: string | null;
  /** The branch that it clones, if that is of this repository. */
  base?: string;
}

/** `names` are those that this repository goes by. */
export async function convertHook(file: WorkflowFile, key: string, names: string[]): Promise<Hook> {
  const text = file.read(key, z.string(), 'a script');
  if (!text) return { key, script: null };
  const left = (why: string, base?: string): Hook => {
    file.leave(key, why);
    return { key, script: null, base };
  };
  if (printable(text) !== text || parse(text).errors?.length) return left('It cannot be read as a shell script.');

  const clones = commandsIn(text).filter((words) => checkoutStep(words)?.[0] === 'clone');
  const [, source = UNKNOWN, folder] = (clones[0] && checkoutStep(clones[0])) ?? [];
  const nameOf = (address: string): string => basename(address, '.git').toLowerCase();
  if (clones.length > 1) return left('It clones several repositories. Give each a project of its own.');
  if (!basename(source).includes(UNKNOWN) && !names.some((name) => nameOf(name) === nameOf(source)))
    return left('It clones another repository than this one. Run `jidoka init` in a clone of that one.');
  const base = / (?:-b|--branch)[ =]([\w./-]+)(?: |$)/.exec(clones[0]?.join(' ') ?? '')?.[1];
  if (clones[0] && !/^(\.\/?|\0)$/.test(folder ?? ''))
    return left("It clones into a subfolder, and Jidoka's commands start at the repository's root.", base);

  const reasons = new Set<string>();
  if (!base && commandsIn(text).some((words) => CHOOSES_BRANCH.test(words.join(' '))))
    reasons.add("The branch that it checks out: set `base` if that is not the repository's default branch.");
  function isUnwanted(command: string): boolean {
    const why = commandsIn(command).some(checkoutStep)
      ? 'Its git commands, and any block that holds one: Jidoka clones, branches and pushes by itself.'
      : /\{\{.*\}\}|\{%/.test(command) && 'Its lines with a template: these commands are the same for every card.';
    if (why) reasons.add(why);
    return Boolean(why);
  }
  const script = without(text, isUnwanted)
    // Commands run in `sh`, and Debian's has no such option.
    .replace(/^set .*o pipefail\b.*$/gm, (line) => line.replace(/( -)?o pipefail/, '').replace(/^set$/, ':'));
  for (const why of reasons) file.leave(key, why);

  if (!script.includes('>') && commandsIn(script).every(([program]) => /^(set|echo|cd|true|:)$/.test(program ?? '')))
    return file.untouched.includes(key) ? left('It prepares nothing.') : { key, script: null, base };
  if (await holdsSecret(script, file.secrets))
    return left(
      'It seems to hold a secret. Put that in a variable, name it in `setupEnv`, and add the commands yourself.',
      base,
    );

  const isOutside = (name: string): boolean =>
    !INHERITED.test(name) && !new RegExp(`\\b${name}=|for ${name} in`).test(script);
  const variables = [...new Set(script.match(/(?<=\$\{?)[A-Z_][A-Z\d_]*\b/g))].filter(isOutside);
  if (variables.length > 0)
    file.leave(
      key,
      `Its variables ${variables.join(', ')}: commands inherit none. Set them in \`env\`, or name secret ones in \`setupEnv\`.`,
    );
  return { key, script, base };
}
