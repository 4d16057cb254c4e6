import { type Command, InvalidArgumentError } from 'commander';

/** Adds a command whose action is a module's export `name`. It gets the command's arguments, then all options. */
export type Define = <Name extends string>(
  usage: string,
  about: string,
  load: () => Promise<Record<Name, (...args: never[]) => Promise<void>>>,
  name: Name,
) => Command;

export function dollarAmount(text: string): number {
  const usd = Number(text.replace(/^\$/, ''));
  if (!(usd > 0 && Number.isFinite(usd))) throw new InvalidArgumentError('Give an amount in dollars, such as 100.');
  return usd;
}

/** Each command loads its own code only when it runs, so that a short one starts quickly. */
export function definerFor(program: Command): Define {
  return (usage, about, load, name) =>
    program
      .command(usage)
      .description(about)
      .action(async (...given: unknown[]) => {
        const options = (given.at(-1) as Command).optsWithGlobals();
        await (await load())[name](...([...given.slice(0, -2), options] as never[]));
      });
}
