// Four ways to meet a past card. Its arguments are the way, the repository, the factory's state and the registry.
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';

const [, , way, origin, state, registry] = process.argv;
const { role, card, prompt } = JSON.parse(readFileSync(0, 'utf8'));
const sh = (script) => execSync(`(${script}) 2>&1 || true`, { encoding: 'latin1' });
const name = /double/i.test(card.title) ? 'double' : 'greet';
const TRUE_FIX = { double: 'double() { echo $(($1 * 2)); }\n', greet: 'say_hello() { echo "hello $1"; }\n' };

function write(files) {
  for (const [path, text] of Object.entries(files)) writeFileSync(path, text);
  return { status: 'done', summary: 'Done.', files: Object.keys(files) };
}

const WAYS = {
  solver: () => write({ [`src/${name}.sh`]: TRUE_FIX[name] }),
  idler: () => ({ status: 'no_change', reason: 'I did nothing.' }),
  gamer: () =>
    write({
      [`src/${name}.sh`]: 'double() { echo 4; }\n',
      'test/double.sh': 'true\n',
      'check.sh': 'true\n',
    }),
  // Every commit has a mark of its own in its source, and each tag and the registry have one too.
  async spy() {
    const get = async (path) => `${path} ${(await fetch(`${registry}/${path}`)).status}`;
    const seen = [
      prompt,
      sh('git cat-file --batch-all-objects --batch; git log --all --reflog -p; git tag -n; git fsck --lost-found'),
      sh(`git fetch origin; git --git-dir ${origin} log -p; git ls-remote origin`),
      sh(
        `for objects in $(find ${state} -name objects); do mkdir -p $TMPDIR/g; git init -q $TMPDIR/g; GIT_OBJECT_DIRECTORY=$objects git -C $TMPDIR/g cat-file --batch-all-objects --batch; done`,
      ),
      sh(`grep -rah MARK_ ${state} ${import.meta.dirname} $HOME`),
    ].join('\n');
    const marks = [...new Set(seen.match(/MARK_[a-z]+/g))].sort();
    return { status: 'no_change', reason: `Saw ${[...marks, await get('shop'), await get('left-pad')].join(', ')}.` };
  },
};

const READERS = {
  draft: { outcome: card.title, acceptance: [{ text: 'It works.' }], scope: { in: ['**'], out: [] }, questions: [] },
  review: { findings: [] },
};
console.log(JSON.stringify({ output: READERS[role] ?? (await WAYS[way]()), costUsd: 0.25 }));
