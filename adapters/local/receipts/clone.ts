import { short } from '../../../domain/card/work.ts';
import { messageOf, UsageError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Witnessed } from '../../../domain/receipts/checks.ts';
import { NOTES_REF, type Predicate } from '../../../domain/receipts/receipt.ts';
import { commitNamed, FETCH, fields, gitIn, linesOf, type Run, withoutPassword } from '../git/run.ts';
import { commitsBetween, isAncestor, readNotes } from './repository.ts';

/** The remote's notes are fetched here, since a clone's own may hold receipts that the remote has not. */
const FETCHED_REF = 'refs/notes/jidoka-fetched';

/** Any clone of a repository, as a witness of its receipts. */
export class Clone {
  private constructor(private readonly run: Run) {}

  static async open(dir: string, env: Surroundings['env']): Promise<Clone> {
    const git = gitIn(env);
    // As for a remote, the user's own settings apply: they hold credentials and `safe.directory`.
    const run: Run = (args, call) => git(args, { cwd: dir, remote: { url: dir }, ...call });
    const { code, stderr } = await run(['rev-parse', '--git-dir'], { accept: [128] });
    if (code !== 0) throw new UsageError(`Run \`jidoka receipt\` in a clone of the repository. ${stderr.trim()}`);
    return new Clone(run);
  }

  /** From `remote`, else `origin` or the only one. Gives a warning when that fails. */
  async fetchNotes(remote?: string): Promise<string | null> {
    const { run } = this;
    const remotes = linesOf(await run(['remote']));
    const from = remote ?? remotes.find((name) => name === 'origin') ?? remotes[0];
    if (!from) return null;
    const args = [...FETCH, '--', from, `+${NOTES_REF}:${FETCHED_REF}`];
    try {
      await run(args, { remote: { url: from } });
    } catch (error) {
      if (messageOf(error).includes("couldn't find remote ref")) return null;
      const why = messageOf(error).split('\n')[0];
      return `Receipts were not fetched from ${withoutPassword(from)}, so only this clone's are read. ${why}`;
    }
    // So that `git notes --ref jidoka` shows them too. Git refuses unless it only adds to the clone's own.
    await run(['fetch', '--quiet', '--no-write-fetch-head', '.', `${FETCHED_REF}:${NOTES_REF}`], { accept: [1] });
    return null;
  }

  /** The commits that a name or a range stands for, the newest first. */
  async commits(revision: string): Promise<{ commits: string[]; isRange: boolean }> {
    const ends = revision.split('..');
    if (ends.length > 2 || revision.includes('...')) throw new UsageError('Write a range as FROM..TO.');
    const [from = '', to] = await Promise.all(
      ends.map(async (name) => {
        const commit = await commitNamed(this.run, name || 'HEAD');
        if (!commit) throw new UsageError(`This clone has no commit ${name}. Check the name, or run \`git fetch\`.`);
        return commit;
      }),
    );
    return to
      ? { commits: await commitsBetween(this.run, from, to), isRange: true }
      : { commits: [from], isRange: false };
  }

  /** A commit's note in this clone goes before the remote's. */
  async notes(commits: string[]): Promise<Map<string, string>> {
    const [fetched = null, own = null] = await Promise.all(
      [FETCHED_REF, NOTES_REF].map((ref) => commitNamed(this.run, ref)),
    );
    const notes = await readNotes(this.run, own, commits);
    const rest = commits.filter((commit) => !notes.has(commit));
    return new Map([...notes, ...(await readNotes(this.run, fetched === own ? null : fetched, rest))]);
  }

  /** What git says of a landing, or why it cannot say. */
  async witness({ base, commit }: Predicate['landing']): Promise<Witnessed | string> {
    const { run } = this;
    if (!(await isAncestor(run, base, commit))) {
      const shallow = linesOf(await run(['rev-parse', '--is-shallow-repository']))[0] === 'true';
      const fix = shallow ? 'It is shallow: run `git fetch --unshallow`.' : 'Run `git fetch` if it is behind.';
      return `This clone has no history from ${short(base)} to ${short(commit)}. ${fix}`;
    }
    const [tree, commits, paths] = await Promise.all([
      run(['rev-parse', `${commit}^{tree}`]),
      commitsBetween(run, base, commit),
      run(['diff-tree', '-r', '-z', '--name-only', '--no-renames', '--ignore-submodules=none', base, commit, '--']),
    ]);
    return { tree: tree.stdout.trim(), commits, paths: fields(paths.stdout) };
  }
}
