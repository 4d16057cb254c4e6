// Makes dist/ of what tsc has written to build/: the programs, the workflow bundle and the prompts.
import { chmod, cp, readFile, rm, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import writeFileAtomic from 'write-file-atomic';
import { namedExports, zodInEnglish } from './esbuild-plugins.mjs';
import { licencesOf } from './licences.mjs';

const PROGRAMS = {
  index: 'index',
  'testing/index': 'testing/index',
  'cli/main': 'cli/main',
  'lib/camera': 'adapters/local/browser/camera-main',
  'lib/git-launcher': 'adapters/local/git/launcher-main',
  'lib/sandbox-process': 'adapters/local/sandbox/process-main',
  'lib/temporal-proxy': 'workers/temporal/proxy-main',
  'lib/failure-converter': 'workers/temporal/failure-converter',
};

/** These are installed for their types, or for other packages. A short command would take twice as long to load them file by file. */
const ALSO_BUNDLED = ['@temporalio/client', '@temporalio/common', 'zod'];

/** Packages that are written as CommonJS expect these. */
const COMMON_JS = `import { createRequire as __createRequire } from 'node:module';
import { fileURLToPath as __fileURLToPath } from 'node:url';
const require = __createRequire(import.meta.url);
const __filename = __fileURLToPath(import.meta.url);`;

/** Only `dependencies` are installed with the package. Of any other library, the part that is used goes into the bundle. */
async function bundlePrograms() {
  const { dependencies, peerDependencies } = JSON.parse(await readFile('package.json', 'utf8'));
  await rm('dist/lib', { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints: Object.entries(PROGRAMS).map(([out, file]) => ({ out, in: `build/${file}.js` })),
    outdir: 'dist',
    bundle: true,
    // What is imported with `import()`, such as a vendor's adapter, is a file of its own.
    splitting: true,
    chunkNames: 'lib/[name]-[hash]',
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    mainFields: ['module', 'main'],
    external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !ALSO_BUNDLED.includes(name)),
    plugins: [namedExports, zodInEnglish],
    banner: { js: COMMON_JS },
    legalComments: 'none',
    metafile: true,
    logLevel: 'warning',
  });
  await writeFile('dist/lib/licences.txt', await licencesOf(metafile));
  await cp('activities/turn/prompts', 'dist/lib/prompts', { recursive: true });
  await chmod('dist/cli/main.js', 0o755);
}

async function bundleWorkflows() {
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve('build/workflows/index.js'),
    workflowInterceptorModules: [resolve('build/workflows/resumable.js')],
    failureConverterPath: resolve('build/workers/temporal/failure-converter.js'),
    // No module keeps state, so all workflows share one frozen copy. zod cannot be frozen, so it has to stay out.
    preloadModules: [resolve('build/workflows/index.js')],
    logger: new DefaultLogger('ERROR'),
  });
  if (code.includes('node_modules/zod/'))
    throw new Error('A workflow imports zod. Import only types from domain/schemas.');
  return code;
}

const [workflows] = await Promise.all([bundleWorkflows(), bundlePrograms()]);
await writeFileAtomic('dist/workflow-bundle.js', workflows);
