#!/usr/bin/env bash
# Installs the package in an empty folder and uses it as a stranger would. Give a git URL to try that in the tarball's place.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
package=${1:-$dir/$(cd "$root" && npm pack --silent --pack-destination "$dir" | tail -n 1)}
version() { node -p "require('$root/package.json').devDependencies['$1']"; }

cd "$dir"
echo '{ "type": "module", "private": true }' > package.json
npm install --no-audit --no-fund "$package" "typescript@$(version typescript)" "vitest@$(version vitest)" "@types/node@$(version @types/node)"
test -s node_modules/jidoka/LICENSE
test -s node_modules/jidoka/dist/board/index.html
test ! -e node_modules/jidoka/test
# Each vendor's part of the bundle has to load with only the package's own dependencies.
node --input-type=module -e 'for (const file of process.argv.slice(1)) await import(file); process.exit()' \
  "$dir"/node_modules/jidoka/dist/lib/*-[A-Z0-9]???????.js

cp node_modules/jidoka/docs/own-tracker/* .
npx tsc --noEmit --strict --skipLibCheck --module nodenext --allowImportingTsExtensions --types node temporal.config.ts
npx vitest run
npx jidoka demo --auto | tail -n 1 | grep '^Merged'
npx jidoka demo --brief > brief.log
test "$(grep -c ', done, merged as ' brief.log)" = 5
proved=$(sed -n 's/.*Requirements, at \([0-9a-f]*\):.*/\1/p' brief.log | head -n 1)
grep "Its health check reports ${proved:?}" brief.log

git init --quiet shop
git -C shop -c user.name=check -c user.email=check@example.com commit --quiet --allow-empty --message Begin
echo "export default { stateDir: 'state', api: { port: 0 }, projects: { shop: { repo: 'shop', gate: [], sandbox: 'off', agent: { kind: 'command', command: ['true'] } } } };" > board.config.ts
mkdir cards
node_modules/.bin/jidoka up --config board.config.ts > up.log &
up=$!
trap 'kill "$up"; wait; rm -rf "$dir"' EXIT
until grep -q '^ready' up.log; do kill -0 "$up" && sleep 0.5 || exit 1; done
link=$(npx jidoka open --print --config board.config.ts | grep -o 'http://[^ ]*')
cd "$root"
npx tsx test/support/open-board.ts "$link"
