/** A patch of git's, cut before each file's header. A pattern's `^` would also cut after a lone carriage return. */
export const filePatches = (patch: string): string[] => patch.split(/(?<=\n)(?=diff --git )/);
