#!/bin/sh
# A `command` agent that costs next to no CPU. Usage: agent.sh FOLDER [SECONDS]
# It notes each start in FOLDER/starts, and waits while FOLDER/hold-ROLE exists.
echo "$PWD" >> "$1/starts"
read -r request
role=${request#*\"role\":\"}; role=${role%%\"*}
key=${request#*\"key\":\"}; key=${key%%\"*}
[ "${2:-0}" = 0 ] || sleep "$2"
while [ -e "$1/hold-$role" ]; do echo "$PWD" > "$1/held"; sleep 0.05; done

case $role:$key in
  draft:ask*) questions="\"What about $$?\"" ;;
esac
case $role in
  draft) output='{"outcome":"A file.","acceptance":[{"text":"It is there."}],"scope":{"in":["src/**"],"out":[]},"questions":['$questions']}' ;;
  plan) output=$(cat "$1/plan.json") ;;
  readiness) output='{"ready":true}' ;;
  review) output='{"findings":[]}' ;;
  *) mkdir -p src; echo "$role" >> "src/$key.txt"; output='{"status":"done","summary":"Wrote it.","files":["src/'$key'.txt"]}' ;;
esac
echo '{"output":'"$output"',"costUsd":0.01}'
