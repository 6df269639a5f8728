#!/bin/sh
# Runs gdb with the debug information and the sources that are beside this script.
# GDB can name another debugger that takes gdb's options.

top=$(dirname -- "$(dirname -- "$(readlink -f -- "$0")")")
# The binaries name the SDK's headers as sdk/include/..., and those are in the SDK itself.
exec "${GDB:-gdb}" -iex "set debug-file-directory $top/lib/debug:/usr/lib/debug" \
    -iex "set substitute-path sdk \"${ROCM_PATH:-$top}\"" --directory "$top/lib/debug/src" "$@"
