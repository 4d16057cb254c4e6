// Bundles the board into dist/board, with the licences of all that the bundle holds.
import { writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import { licencesOf } from './licences.mjs';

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

await writeFile('dist/board/licences.txt', await licencesOf(metafile));
