// Where repositories keep their tests, by each language's custom.

const CODE = '\\.(py|rs|[cm]?[jt]sx?|c|cc|cpp|zig)$';
const TEST_PATHS = [
  /(^|\/)(tests?([_-](e2e|unit|integration))?|specs?|__tests?__|e2e|cypress)\//,
  // As in `integration_tests`, `Shop.Tests` and Gradle's `src/androidTest`. `ab-test` may be the product.
  /([._-]t|T)ests\/|(^|[/.])Test\/|(^|\/)src\/(\w+Test|testFixtures)\//,
  /(^|\/)test_[^/]*$|[._-]((unit)?test|spec)s?\.[^/]+$|Tests?\.[^/.]+$|\.(cy|e2e|test-d)\.[cm]?[jt]sx?$/,
  // Further down, `test.*` is as often a command or an environment's settings.
  new RegExp(`(^|/)tests${CODE}|^((packages|crates)/[^/]+/)?(src/)?test${CODE}`),
  /(^|\/)test[_-]?(util|helper)s?[./]/i,
];

/** A file of tests, or one that only tests use. */
export const isTest = (path: string): boolean => TEST_PATHS.some((kind) => kind.test(path));

/** Rust, Zig and D keep tests in the source file. */
export const mayHoldTests = (path: string): boolean => /\.(rs|zig|d)$/.test(path);
export const INLINE_TESTS = /^(#\[cfg\(test\)\]\s*(pub )?mod \w+ *\{|#\[test\]|test "|unittest\b)/m;
