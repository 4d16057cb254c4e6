// What the bundle needs beyond esbuild's defaults.
import { pathToFileURL } from 'node:url';

/** The CommonJS packages that we or a library load with `import()`. */
const LOADED_LATE = /^(@temporalio\/envconfig|google-auth-library|https-proxy-agent)$/;

/** Node gives an `import()` of CommonJS its named exports. esbuild gives it only `default`. */
export const namedExports = {
  name: 'named-exports',
  setup(build) {
    build.onResolve({ filter: LOADED_LATE }, async ({ path, kind, resolveDir }) => {
      if (kind !== 'dynamic-import') return undefined;
      const found = await build.resolve(path, { kind: 'import-statement', resolveDir });
      return { path, namespace: 'named-exports', pluginData: { file: found.path, resolveDir } };
    });
    build.onLoad({ filter: /./, namespace: 'named-exports' }, async ({ pluginData: { file, resolveDir } }) => {
      const names = Object.keys(await import(pathToFileURL(file))).filter((name) => /^[a-z]\w*$/i.test(name));
      return { contents: `export { ${names.join(', ')} } from ${JSON.stringify(file)};`, resolveDir };
    });
    build.onEnd(({ metafile }) => {
      const { inputs = {} } = metafile ?? {};
      const missed = Object.values(inputs)
        .flatMap(({ imports }) => imports)
        .filter(({ kind, path }) => kind === 'dynamic-import' && inputs[path]?.format === 'cjs');
      return { errors: missed.map(({ original }) => ({ text: `Add ${original} to LOADED_LATE.` })) };
    });
  },
};

/** zod's sixty other languages would be parsed at each start of a command. */
export const zodInEnglish = {
  name: 'zod-in-english',
  setup(build) {
    build.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    }));
  },
};
