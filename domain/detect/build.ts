import type { Tree } from '../gate/tree.ts';
import type { Ci } from './ci.ts';

/** How one language's part of a repository is prepared and checked, by its manifest. */
export interface Build {
  manifest: string;
  setup: string[];
  /** What checks without running the code. */
  lint: string[];
  test: string[];
  /** Its source files. */
  sources: RegExp;
  /** A command of the CI as it runs after `setup`. Null where it is none of this build's checks. */
  adopt(command: string): string | null;
}

export type Detector = (tree: Tree, ci: Ci) => Promise<Build | null>;

const TASK_RUNNER = /^(make|just|task)( |$)/;
const PREPARES = /\b(install|clean|setup|deps)\b| (--version|--list)\b/;
const PACKAGES = /^(?!.*(test|check|lint)).*\b(rpm|deb|debian|dist|package|docker|image|container)s?\b/;
const SCRIPT = /^((ba)?sh )?\.?\/?(scripts?|bin|ci|\.ci|tools)\/\S*(test|check|lint|ci)/;

/** A task or a script of the repository's, which may check any of its builds. */
export const isOwnScript = (command: string): boolean =>
  SCRIPT.test(command) || (TASK_RUNNER.test(command) && !PREPARES.test(command) && !PACKAGES.test(command));

const CHECKING_FORMS: [RegExp, string][] = [
  [/(\bprettier\b[^&;|]*?) (--write|-w)\b/g, '$1 --check'],
  [/(?<=\b(\w*lint|standard|xo|biome|ruff)\b[^&;|]*?) --(fix|write|apply|(apply-)?unsafe|unsafe-fixes)(?![\w-])/g, ''],
  [/ --(?=\s*($|&&|;))/g, ''],
  [/\b(cargo fmt|ruff format|black|isort)\b(?![^&;|]*--(check|diff))/g, '$1 --check'],
];

/** The same command, reporting what it would otherwise mend. */
export const checkingForm = (command: string): string =>
  CHECKING_FORMS.reduce((text, [mending, checking]) => text.replace(mending, checking), command);
