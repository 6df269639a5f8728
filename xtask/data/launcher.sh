#!/bin/sh
# Stands before a compiler, and has Quarry's watcher run it or take its result from the cache.
# It is a script because Quarry's own program cannot start among the pinned toolchain's libraries.
watch=${0%/*}/../watch
[ -p "$watch/requests" ] || exec "$@"
command -p mkfifo "$watch/$$" || exec "$@"

# The watcher reads the command from /proc, and answers with the rest of this script.
echo $$ >"$watch/requests"
# shellcheck source=/dev/null
. "$watch/$$"
exit 1
