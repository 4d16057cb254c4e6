// Whether a file that a command reaches is the check, or what is checked. Only its name can tell.
import { basename, dirname } from 'pathe';
import { growing, type Part, WHOLE_FILE } from './part.ts';
import { isTest } from './weakened-tests.ts';

const TOOLING = /^(\.[^/]+|scripts?|tools?|ci|build|config|tasks?)\//;
const PRODUCT = /(^|\/)(src|source|lib|app|mocks?|__mocks__)\/|^(index|main)\.|(^|\/)__main__\.py$/;
const NAMED_AS_CHECK = /check|lint|test|verify|gate|set-?up|build|install|release|deploy|health|rollback|^ci\b/i;
const RUNNER = /^(run|all|index|main|harness)|runner/i;
const GROWING_TEST = growing(/exit|\bkill\b/i);

/** `files` tells a Python package, whose modules are the product wherever it lies. */
export function isProduct(path: string, files: Set<string>): boolean {
  if (TOOLING.test(path) || isTest(path) || NAMED_AS_CHECK.test(basename(path))) return false;
  return PRODUCT.test(path) || files.has(`${dirname(path)}/__init__.py`);
}

/** A test that is run as a script may gain cases. Whatever runs other tests may not change at all. */
export function partOfScript(path: string): Part {
  const test = (isTest(path) || /^tests?\.\w+$/.test(path)) && !RUNNER.test(basename(path)) && !TOOLING.test(path);
  return test ? GROWING_TEST : WHOLE_FILE;
}
