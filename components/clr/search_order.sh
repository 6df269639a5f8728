#!/bin/sh
# Usage: search_order.sh SDK. A distribution's HIP is in /usr, so Clang must search the SDK before that.
set -eu
sdk=$1

# Usage: comes_first FOLDER WHAT, with the folders that are searched on standard input
comes_first() {
    while read -r folder; do
        [ "$(realpath -m "$folder")" != "$(realpath "$1")" ] || return 0
        case $folder in /usr/include | /usr/local/include | /usr/lib | /lib | /usr/lib/*-linux-gnu | /usr/lib64) break ;; esac
    done
    echo "Clang searches the system's $2 before the SDK's"
    return 1
}

for language in hip c++ c; do
    "$sdk/bin/amdclang" -x "$language" --offload-host-only -nogpuinc -E -v /dev/null 2>&1 >/dev/null |
        sed -n '/^#include <...>/,$p' | comes_first "$sdk/include" "headers for $language"
done
"$sdk/bin/amdclang++" --hip-link -### /dev/null 2>&1 | grep -o '"-L[^"]*"' | sed 's/^"-L//; s/"$//' |
    comes_first "$sdk/lib" libraries
