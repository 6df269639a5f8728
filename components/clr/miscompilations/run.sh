#!/bin/sh
# Runs what compile.sh made, and what hiprtc makes for this GPU. Names each way that is wrong.
set -eu

./with_hiprtc "$(dirname "$0")" hiprtc.co
wrong=
for way in hipcc hiprtc lld llc; do
    ./run "$way.co" >"$way.txt" || wrong="$wrong $way"
done
[ -n "$wrong" ] || exit 0
echo "wrong through:$wrong"
sort -u hipcc.txt hiprtc.txt lld.txt llc.txt
exit 1
