import { type Assignment, type Command, type For, parse, type Word } from 'unbash';

/** Stands in a word for what only a run could tell, such as the output of a command. */
export const UNKNOWN = '\0';

const EXPANSION = /\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|\$\{[^}]*\}|\$[\w@*]+/g;
/** Programs that run the rest of their line, with the words that may come before that. */
const WRAPPER =
  /^(env|time|exec|command|sudo|nice|nohup|timeout|xargs|xvfb-run|npx|bunx|pnpx|corepack|cross-env|dotenv|c8|nyc|uvx)$/;
const RUNS_THE_REST = /^(uv|poetry|pipenv|pdm|hatch|bundle|coverage|npm|pnpm|yarn|mise) (run|exec|dlx)$/;

/** The simple commands of a script in order, each as its words. A variable reads as the value that the script gave it. */
export function commandsIn(script: string): string[][] {
  const commands: string[][] = [];
  const variables = new Map<string, string>();
  const expand = ({ value }: Word): string =>
    value.replace(EXPANSION, (text) => variables.get(text.replace(/^\$\{?|\}$/g, '')) ?? UNKNOWN).slice(0, 10_000);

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

export const programOf = (word = ''): string => word.slice(word.lastIndexOf('/') + 1);

/** The command that a wrapper such as `npx` or `uv run` starts, or null where the program is no wrapper. */
export function wrappedIn(words: string[]): string[] | null {
  const program = programOf(words[0]);
  const own = WRAPPER.test(program) ? 1 : RUNS_THE_REST.test(`${program} ${words[1]}`) ? 2 : 0;
  if (own === 0) return null;
  const start = words.findIndex((word, place) => place >= own && !/^(-|\d|\w+=)/.test(word));
  return start < 0 ? [] : words.slice(start);
}
