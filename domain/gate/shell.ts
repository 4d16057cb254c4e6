import { type Assignment, type Command, type For, parse, type Word } from 'unbash';

/** Stands in a word for what only a run could tell, such as the output of a command. */
export const UNKNOWN = '\0';

const EXPANSION = /\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|\$\{[^}]*\}|\$[\w@*]+/g;
/** Programs that run the rest of their line, with the words that may come before that. */
const WRAPPER =
  /^(env|time|exec|command|sudo|nice|nohup|timeout|xargs|xvfb-run|npx|bunx|pnpx|corepack|cross-env|dotenv|c8|nyc|uvx|yarn|pnpm|\0)$/;
const RUNS_THE_REST =
  /^(uv|pipx|poetry|pipenv|pdm|hatch|pixi|conda|bundle|coverage|npm|pnpm|yarn|mise|opam|go) (run|exec|dlx|tool)$/;

/** Wherever one of these stands in a line, it most likely starts a command. */
const RUNNERS = /^(npm|npx|pnpm|yarn|make|just|task|(ba)?sh|node|python3?|pytest|uv|cargo|go)$/;
const ONLY_MENTIONS = /^(echo|printf|grep|rg|test|\[|which|type|ls|rm|cp|mv|mkdir|cat|git|apt(-get)?)$/;

/** The simple commands of a script in order, each as its words. A variable reads as the value that the script gave it. */
export function commandsIn(script: string): string[][] {
  const commands: string[][] = [];
  const variables = new Map<string, string>();
  const expand = ({ value }: Word): string =>
    value
      .replace(
        EXPANSION,
        (text) =>
          variables.get(text.replace(/^\$\{?|\}$/g, '')) ?? /^\$\{\w+:?[-=]([^$]+)\}$/.exec(text)?.[1] ?? UNKNOWN,
      )
      .slice(0, 10_000);

  // The tree's nodes are built on demand, and JSON is the one walk that reaches them all.
  JSON.stringify(parse(script), (_, node: Command | Assignment | For | undefined) => {
    if (node?.type === 'Assignment' && node.value.type === 'Word') variables.set(node.name, expand(node.value));
    if (node?.type === 'For') variables.set(node.name.value, `{${node.wordlist?.map(expand).join() ?? UNKNOWN},}`);
    if (node?.type === 'Command' && node.name) {
      const words = node.suffix.flatMap((part) => {
        if (part.type === 'Word') return expand(part);
        return part.type === 'Redirect' && part.operator === '<' && part.target ? expand(part.target) : [];
      });
      commands.push([expand(node.name), ...words]);
    }
    return node;
  });
  return commands;
}

/** Without its folder, and without the version in `npx eslint@9`. */
export const programOf = (word = ''): string => word.slice(word.lastIndexOf('/') + 1).replace(/(?<=.)@.*/, '');

/** The commands that this one may start, as `npx jest` and `docker compose run app npm test` do. */
export function commandsWithin(words: string[]): string[][] {
  const program = programOf(words[0]);
  if (ONLY_MENTIONS.test(program)) return [];
  const own = RUNS_THE_REST.test(`${program} ${words[1]}`) ? 2 : WRAPPER.test(program) ? 1 : 0;
  const isOperand = (index: number): boolean => !/^(-|\d|\w+=)/.test(words[index] ?? '');
  // Any option without `=` may have a value, so the command may begin at each word up to the first that follows none.
  const mayBeValue = (index: number): boolean => /^-[^=]*$/.test(words[index - 1] ?? '');
  const last = words.findIndex((_, index) => index >= own && isOperand(index) && !mayBeValue(index));
  const mayBegin = (word: string, index: number): boolean =>
    RUNNERS.test(word) || (own > 0 && index >= own && isOperand(index) && (last < 0 || index <= last));
  return words.flatMap((word, index) => (index > 0 && mayBegin(word, index) ? [words.slice(index)] : []));
}
