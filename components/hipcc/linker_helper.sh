#!/bin/sh
# FindHIP.cmake links with this. It passes Clang's folder, and then the arguments for hipcc.

HIP_CLANG_PATH=${1:?usage: hipcc_cmake_linker_helper CLANG_FOLDER [ARGUMENT...]}
export HIP_CLANG_PATH
shift
PATH=${PATH:+$PATH:}/usr/bin:/bin
exec "$(dirname -- "$(readlink -f -- "$0")")/hipcc" "$@"
