// Bundles the board into dist/board, with the licences of all that the bundle holds.
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

const { metafile } = await build({
  entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((name) => `board/${name}`),
  outdir: 'dist/board',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
});

const packages = Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
const licences = [...new Set(packages)].sort().map(async (dir) => {
  const { name, license } = JSON.parse(await readFile(`${dir}/package.json`, 'utf8'));
  const file = (await readdir(dir)).find((entry) => /^licen[cs]e/i.test(entry));
  return `# ${name}\n\n${file ? await readFile(`${dir}/${file}`, 'utf8') : license}\n`;
});
await writeFile('dist/board/licences.txt', (await Promise.all(licences)).join('\n'));
