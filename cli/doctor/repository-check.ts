import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LFS_RULE } from '../../adapters/local/git/attributes.ts';
import { findBase, hasBranches } from '../../adapters/local/git/remote.ts';
import { fields, gitIn } from '../../adapters/local/git/run.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { messageOf, PermanentError, UsageError } from '../../domain/faults.ts';
import { CHARTER_FILE, type Charter, HOOKS_FILE, readCharter } from '../../domain/gate/charter.ts';
import type { Surroundings } from '../../domain/ports/adapter.ts';
import { logger } from '../../workers/logger.ts';
import type { Project, Wiring } from '../../workers/projects.ts';

export interface Looked {
  /** Null in an empty repository. */
  branch: string | null;
  hasCharter: boolean;
  /** Throws when the charter is wrong or names no gate. */
  charter(): Charter;
}

/** Reads a project's base and its charter from a shallow copy, so that it needs no host and disturbs none. */
export async function lookAtRepository(project: Project, { env }: Surroundings): Promise<Looked> {
  const git = gitIn(env);
  const remote = await (await project.codeHost()).remote();
  if (!(await hasBranches(git, remote))) {
    const charter = (): Charter => readCharter({ charter: null, hooks: null }, project.options);
    return { branch: null, hasCharter: false, charter };
  }
  const { branch } = await findBase(git, remote, project.options.base);
  const cwd = await mkdtemp(join(tmpdir(), 'jidoka-look-'));
  try {
    await git(['init', '--quiet', '--bare', '--template='], { cwd });
    await git(['fetch', '--quiet', '--depth=1', '--no-tags', '--', remote.url, `refs/heads/${branch}`], {
      cwd,
      env: { GIT_DIR: cwd },
      remote,
    });
    const findLfs = ['grep', '--quiet', '-E', LFS_RULE, 'FETCH_HEAD', '--', ':(glob)**/.gitattributes'];
    const { code: unused } = await git(findLfs, { cwd, env: { GIT_LITERAL_PATHSPECS: '0' }, accept: [1] });
    // Where it is missing, this fails with the command that installs it.
    if (!unused) await git(['lfs', 'version'], { cwd });
    const read = async (path: string): Promise<string | null> => {
      const { code, stdout } = await git(['cat-file', 'blob', `FETCH_HEAD:${path}`], { cwd, accept: [128] });
      return code === 0 ? stdout : null;
    };
    const files = { charter: await read(CHARTER_FILE), hooks: await read(HOOKS_FILE) };
    const names = fields((await git(['ls-tree', '-z', '--name-only', 'FETCH_HEAD'], { cwd })).stdout);
    const misnamed = files.charter === null && names.find((name) => /^jidoka\.ya?ml$/i.test(name));
    function charter(): Charter {
      if (misnamed) throw new UsageError(`${branch} has ${misnamed}, which is not read. Rename it to ${CHARTER_FILE}.`);
      return readCharter(files, project.options);
    }
    return { branch, hasCharter: files.charter !== null, charter };
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/**
 * Refuses to start a project that has no gate. Any other trouble with a repository is only a warning: it may pass,
 * and the other projects should run meanwhile. But `running` is never given up for a repository or base that is wrong.
 */
export async function preflight({ config, projects, mask }: Wiring, running?: LoadedConfig): Promise<void> {
  await Promise.all(
    projects.map(async (project) => {
      const { repo, base, setupEnv } = project.options;
      const unset = setupEnv.filter((name) => !config.env[name]);
      if (unset.length > 0)
        logger.warn(`projects.${project.name}: set-up needs ${unset.join(', ')}, which is not set.`);
      const before = running?.projects[project.name];
      const moved = running && (repo !== before?.repo || base !== before.base);
      try {
        (await lookAtRepository(project, config)).charter();
      } catch (error) {
        const message = `projects.${project.name}: ${mask(messageOf(error))}`;
        if (error instanceof UsageError || (moved && error instanceof PermanentError)) throw new UsageError(message);
        logger.warn(message);
      }
    }),
  );
}
