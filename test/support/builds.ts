import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';

/** A copy of the built package, whose compiled files a test changes as a later version would. */
export class Build {
  readonly bin: string;

  constructor(
    private readonly dir: string,
    from = '.',
  ) {
    this.bin = join(dir, 'dist/cli/main.js');
    mkdirSync(dir, { recursive: true });
    for (const path of ['build', 'dist', 'package.json'])
      cpSync(join(from, path), join(dir, path), { recursive: true });
    for (const path of ['node_modules', 'activities']) symlinkSync(resolve(path), join(dir, path));
  }

  next = (dir: string) => new Build(dir, this.dir);

  edit(file: string, from: string | RegExp, to: string) {
    const path = join(this.dir, file === 'workflow-bundle.js' ? 'dist' : 'build', file);
    const text = readFileSync(path, 'utf8');
    if (text.search(from instanceof RegExp ? from : new RegExp(from.replace(/\W/g, '\\$&'))) < 0)
      throw new Error(`${file} no longer has ${from}.`);
    writeFileSync(path, text.replace(from, to));
    return this;
  }

  /** `wrapper` is the text of a function, which gets the exported function as it was and then its arguments. */
  wrap(file: string, name: string, wrapper: string) {
    const declaration = new RegExp(`export ((?:async )?function) ${name}\\(`);
    const wrapped = `export function ${name}(...args) { return (${wrapper})(${name}Before, ...args); }`;
    return this.edit(file, declaration, `${wrapped}\n$1 ${name}Before(`);
  }

  async bundle() {
    await execa(process.execPath, [resolve('scripts/bundle.mjs')], { cwd: this.dir });
    return this;
  }
}
