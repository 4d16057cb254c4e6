import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { createProgram } from '../../cli/program.ts';
import { checkConfig } from '../../config/load.ts';
import { readCharter } from '../../domain/gate/charter.ts';
import { PARK_REASONS } from '../../domain/work-item/ask.ts';
import { cliPage, configurationPage } from './reference.ts';

const pages = ['README.md', ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))];
const read = (page: string) => readFileSync(page, 'utf8');

it('the reference pages are those of the schema and the commands', async () => {
  await expect(configurationPage()).toMatchFileSnapshot('../../docs/configuration.md');
  await expect(cliPage()).toMatchFileSnapshot('../../docs/cli.md');
});

it.each(pages)('every link in %s leads somewhere', (page) => {
  for (const [, path, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
    const target = path ? join(dirname(page), path) : page;
    expect(existsSync(target), target).toBe(true);
    if (!anchor) continue;
    const anchors = [...read(target).matchAll(/^#+ (.+)/gm)].map(([, text]) =>
      text
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
    expect(anchors).toContain(anchor);
  }
});

const FOLDERS = 'activities adapters api board cli config deploy domain scripts test testing workers workflows'.split(
  ' ',
);
const sources = FOLDERS.flatMap((folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => `/${folder}/${name}`),
);
/** What the reader is to write. */
const UNWRITTEN = /NAME|licences\.ts/;

it.each(['docs/architecture.md', 'docs/contributing.md'])('every source path in %s exists', (page) => {
  const named = [...read(page).matchAll(/`([\w./*-]+(?:\.(?:tsx?|mjs)|\/))`/g)].map(([, path]) => path);
  const isThere = (path: string): boolean => {
    // A file may be named without its folders.
    const pattern = new RegExp(`/${path.replace(/\/$/, '').replaceAll('.', '\\.').replaceAll('*', '[^/]*')}(/|$)`);
    return existsSync(path) || sources.some((source) => pattern.test(source));
  };
  expect(named).not.toEqual([]);
  expect(named.filter((path) => !UNWRITTEN.test(path) && !/^(build|dist)\/$/.test(path) && !isThere(path))).toEqual([]);
});

it('the README lists every page, and the troubleshooting page every park reason', () => {
  for (const page of pages.slice(1)) expect(read('README.md')).toContain(`(${page})`);
  for (const reason of PARK_REASONS) expect(read('docs/troubleshooting.md')).toContain(`| \`${reason}\``);
});

const examples = (language: string) =>
  pages.flatMap((page) =>
    [...read(page).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, text]) => ({ page, text })),
  );

it.each(examples('ts').filter(({ text }) => !text.startsWith('import')))(
  'the configuration in $page is valid',
  ({ text }) => {
    const shown = new Function(
      `return ${text.startsWith('export') ? text.slice('export default'.length) : `{${text}}`}`,
    )();
    const { shop, projects, ...rest } = shown;
    const [factory, project] = projects ? [rest, projects.shop] : [{}, shop ?? rest];
    const chat = { kind: 'slack', channel: 'C0123ABCD', approvers: ['U0123ABCD'] };
    const config = { ...factory, projects: { ...projects, shop: { repo: '../shop', chat, ...project } } };
    expect(checkConfig(config, '/factory/temporal.config.ts', {}).projects.shop.repo).toBe('/shop');
  },
);

it.each(examples('yaml'))('the charter in $page is valid', ({ text }) => {
  const charter = readCharter({ charter: text, hooks: null }, { gate: [] });
  expect([...charter.gate, ...charter.release]).not.toEqual([]);
});

it('every command in the manual exists, with its flags', () => {
  const program = createProgram();
  for (const page of pages) {
    for (const [line, name, rest] of read(page).matchAll(/(?:^|^\$ |`|&& )jidoka ([a-z-]+)([^`#&\n]*)/gm)) {
      const command = program.commands.find((known) => known.name() === name);
      expect(command, `${page}: ${line}`).toBeDefined();
      const known = [...program.options, ...(command?.options ?? [])].flatMap(({ long, short }) => [long, short]);
      const flags = rest.replace(/".*?"/g, '').match(/(?<= )--?[a-z-]+/g) ?? [];
      expect(known, `${page}: ${line}`).toEqual(expect.arrayContaining([...flags]));
    }
  }
});
