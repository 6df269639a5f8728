#!/bin/sh
# Usage: unrolling.sh SDK. Fails if the loop of unrolling.ll gets unrolled.
set -eu

optimised=$("$1/lib/llvm/bin/opt" -mcpu=gfx1151 -O3 -S "$(dirname "$0")/unrolling.ll")
loads=$(printf '%s\n' "$optimised" | grep -c '= load')
if [ "$loads" -ne 1 ]; then
    echo "the loop has $loads loads, not 1"
    exit 1
fi
