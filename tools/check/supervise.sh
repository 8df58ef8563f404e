# Runs $script in a process group of its own, and leaves none of its processes behind. It must work in bash 3.2.
# $mark is a variable that they all inherit, which finds those that have left the group.

finish() {
  kill -KILL -- "-$group"
  for _ in 1 2 3 4 5 6 7 8; do
    strays=$(command -p grep -lsF -- "$mark" /proc/[0-9]*/environ)
    [ -n "$strays" ] || break
    strays=${strays//\/proc\//}
    kill -KILL ${strays//\/environ/}
  done
  [ -z "$watcher" ] || kill -KILL -- "-$watcher"
  exit "$1"
}

# DSH sends TERM, and KILL 3 s later. The command gets one of those seconds to clean up.
stop() {
  kill -TERM -- "-$group"
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    kill -0 -- "-$group" || break
    command -p sleep 0.1
  done
  finish 143
}

# DSH looks for the sandbox's refusals on standard error, so both streams go there. This shell's own messages go nowhere.
exec 3>&2 >/dev/null 2>&1
trap stop TERM INT HUP
set -m
(export "$mark"; exec "$BASH" -c "$script" bash) </dev/null >&3 2>&3 3>&- &
group=$!
# If DSH is killed, or kills this shell, nobody else would end the command.
parent=$PPID
kill -0 "$parent" || parent=$$ # A sandbox may hide DSH.
(while kill -0 "$parent" && kill -0 $$; do command -p sleep 1; done; finish 1) 3>&- &
watcher=$!
set +m
wait "$group"
finish $?
