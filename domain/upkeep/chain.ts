// A card's own text says how deep in a chain of reactions it is, so that no kill can lose the count.

export const chainNote = (routine: string, depth: number): string =>
  `Filed by the routine ${routine}, as reaction ${depth} in a row.`;

export const depthIn = (body = ''): number =>
  Math.max(0, ...[...body.matchAll(/as reaction (\d{1,3}) in a row/g)].map(([, depth]) => Number(depth)));

/** For a card of the plan that has this brief. */
export const planChainNote = (brief: string): string | null =>
  depthIn(brief) > 0 ? `Its plan was filed as reaction ${depthIn(brief)} in a row.` : null;
