export interface Section {
  name: string;
  /** The lines of the value whose key fits this pattern. */
  lines(key: string): string[];
}

/** As Python's tools read `tox.ini` and `setup.cfg`. */
export function sectionsOf(ini: string): Section[] {
  return ini
    .replace(/\s*\\\r?\n\s*/g, ' ')
    .split(/^(?=\[)/m)
    .map((text) => ({
      name: /^\[(.*)\]/.exec(text)?.[1] ?? '',
      lines: (key) =>
        (new RegExp(`^${key} *=(.*(\\r?\\n[ \\t]+.*)*)`, 'm').exec(text)?.[1] ?? '')
          .split('\n')
          .flatMap((line) => line.replace(/(^|\s)#.*/, '').trim() || []),
    }));
}
