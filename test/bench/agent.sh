#!/bin/sh
# A `command` agent that costs next to no CPU. Usage: agent.sh FOLDER [SECONDS]
# It notes each start in FOLDER/starts, and waits while FOLDER/hold-ROLE exists. The card edit-N edits N files.
echo "$PWD" >> "$1/starts"
read -r request
role=${request#*\"role\":\"}; role=${role%%\"*}
key=${request#*\"key\":\"}; key=${key%%\"*}
[ "${2:-0}" = 0 ] || sleep "$2"
while [ -e "$1/hold-$role" ]; do echo "$PWD" > "$1/held"; sleep 0.05; done

case $role:$key in
  draft:ask*) questions="\"What about $(wc -l < "$1/starts")?\"" ;;
  implement:edit-*)
    count=${key#edit-}
    for file in $(git ls-files 'src/*.js' | head -n "${count%%-*}"); do echo "// $key" >> "$file"; files="$files,\"$file\""; done
    echo '{"output":{"status":"done","summary":"Edited them.","files":['"${files#,}"']},"costUsd":0.01}'
    exit ;;
esac
case $role in
  draft) output='{"outcome":"A file.","acceptance":[{"text":"It is there."}],"scope":{"in":["src/**"],"out":[]},"questions":['$questions']}' ;;
  plan) output=$(cat "$1/plan.json") ;;
  readiness) output='{"ready":true}' ;;
  review) output='{"findings":[]}' ;;
  *) mkdir -p src; echo "$role" >> "src/$key.txt"; output='{"status":"done","summary":"Wrote it.","files":["src/'$key'.txt"]}' ;;
esac
echo '{"output":'"$output"',"costUsd":0.01}'
