// What a changed file is to the test probe, from its path alone, so that no language needs to be known.
import type { FileChange } from '../card/work.ts';
import { isTest } from '../gate/test-files.ts';
import { isLockFile, isManifest } from './dependencies.ts';

const PROSE = /\.(mdx?|markdown|rst|adoc|txt)$|(^|\/)(LICEN[CS]E|NOTICE|CHANGE(S|LOG)|AUTHORS|README)$/i;
const DATA =
  /\.(json[c5l]?|ya?ml|toml|ini|cfg|conf|properties|xml|[ct]sv|svg|html?|s?css|less|snap|map|pot?|patch|diff|pyi|d\.[cm]?ts|min\.js|proto|graphql)$/i;
/** No test is meant to cover these: tools' settings and other people's code. */
const UNTESTED =
  /(^|\/)(\.[^/]+|(?<!src\/main\/.*)vendor|node_modules|third_party|dist)(\/|$)|\.config\.\w+$|(^|\/)conftest\.py$/;
/** Among the sources, such a folder is a package like any other, as in `com/example`. */
const DOCUMENTATION = /(^|\/)(?<!(^|\/)(src|lib|internal|pkg)\/.*)(docs?|examples?)(\/|$)/;

export const namesPackages = (path: string): boolean => isLockFile(path) || isManifest(path);

/** What the change does, as against its tests, its documentation and the packages that its tests may need. */
export const isSource = (path: string): boolean =>
  !isTest(path) && !namesPackages(path) && ![PROSE, DOCUMENTATION, UNTESTED].some((kind) => kind.test(path));

const isCode = (path: string): boolean => /\.\w+$/.test(path) && !PROSE.test(path) && !DATA.test(path);

export const isTestCode = (path: string): boolean => isTest(path) && isCode(path);

const written = (files: FileChange[]): string[] =>
  files.flatMap(({ path, status, lines }) => (status !== 'deleted' && lines?.added ? path : []));

/** Rust builds such a file only once the source names it, so on the old source it would pass by not running. */
const isNewModule = ({ path, status }: FileChange): boolean => status === 'added' && /(^|\/)src\/.*\.rs$/.test(path);

export const changedTests = (files: FileChange[]): string[] =>
  written(files.filter((file) => !isNewModule(file))).filter(isTestCode);

export const changedCode = (files: FileChange[]): string[] =>
  written(files).filter((path) => isSource(path) && isCode(path));
