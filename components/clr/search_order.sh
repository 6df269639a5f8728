#!/bin/sh
# Usage: search_order.sh SDK. A distribution's ROCm is in /usr, so the SDK's files must be found before that is searched.
set -eu
sdk=$1

# Usage: comes_first FILE WHO, with the folders that are searched on standard input
comes_first() {
    while read -r folder; do
        [ "$(realpath -m "$folder/${1##*/}")" != "$(realpath "$1")" ] || return 0
        case $folder in /usr/include | /usr/local/include | /usr/lib | /lib | */lib/*-linux-gnu | /usr/lib64) break ;; esac
    done
    echo "$2 searches the system before the SDK for ${1##*/}"
    return 1
}

library_folders() {
    "$@" -### /dev/null 2>&1 | grep -o '"-L[^"]*"' | sed 's/^"-L//; s/"$//'
}

for language in hip c++ c; do
    "$sdk/bin/amdclang" -x "$language" --offload-host-only -nogpuinc -E -v /dev/null 2>&1 >/dev/null |
        sed -n '/^#include <...>/,$p' | comes_first "$sdk/include/hip" "Clang, in $language,"
done
library_folders "$sdk/bin/amdclang++" --hip-link | comes_first "$sdk/lib/libamdhip64.so" Clang
library_folders "$sdk/bin/hipcc" | comes_first "$sdk/lib/libhsa-runtime64.so" hipcc
