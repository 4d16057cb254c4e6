import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LFS_RULE } from '../../adapters/local/git/attributes.ts';
import { findBase, hasBranches } from '../../adapters/local/git/remote.ts';
import { fields, gitIn } from '../../adapters/local/git/run.ts';
import { UsageError } from '../../domain/faults.ts';
import { CHARTER_FILE, type Charter, HOOKS_FILE, readCharter } from '../../domain/gate/charter.ts';
import type { Surroundings } from '../../domain/ports/surroundings.ts';
import type { Project } from '../../workers/projects.ts';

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
    return {
      branch: null,
      hasCharter: false,
      charter: () => readCharter({ charter: null, hooks: null }, project.options),
    };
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
