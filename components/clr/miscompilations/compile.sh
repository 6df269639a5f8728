#!/bin/sh
# Usage: compile.sh SDK "TARGET;TARGET…". Compiles kernels.hip by each way to device code, since each
# has its own copy of the code generator or loads it by itself. run.sh adds hiprtc.
set -eu
sdk=$1
bin=$sdk/lib/llvm/bin
here=$(dirname "$0")
processors=$(echo "$2" | tr ';' '\n' | cut -d: -f1 | sort -u)
kernels=$here/kernels.hip

hipcc() {
    "$sdk/bin/hipcc" --offload-arch="$(echo "$processors" | paste -s -d,)" -nogpuinc -Wall -Wextra -Werror \
        -Wno-unused-command-line-argument -std=c++17 -O2 "$@"
}

hipcc --genco "$kernels" -o hipcc.co

# With relocatable device code, LLD generates the code.
hipcc -fgpu-rdc --offload-device-only --gpu-bundle-output -c "$kernels" -o kernels.o
hipcc -fgpu-rdc --offload-device-only --hip-link kernels.o -o lld.co

set -- --targets=host-x86_64-unknown-linux-gnu --input=/dev/null
for processor in $processors; do
    "$bin/clang" -x hip --offload-arch="$processor" --offload-device-only -nogpuinc -std=c++17 -O2 \
        -S -emit-llvm "$kernels" -o kernels.ll
    "$bin/llc" -mcpu="$processor" -filetype=obj kernels.ll -o llc.o
    "$bin/ld.lld" -shared llc.o -o "$processor.so"
    set -- "$@" --targets="hipv4-amdgcn-amd-amdhsa--$processor" --input="$processor.so"
done
"$bin/clang-offload-bundler" --type=o --bundle-align=4096 "$@" --output=llc.co

for program in run with_hiprtc; do
    "$sdk/bin/amdclang++" -Wall -Wextra -Werror -D__HIP_PLATFORM_AMD__ -L"$sdk/lib" "$here/$program.cpp" -o "$program" \
        -lamdhip64 -lhiprtc -Xlinker -rpath -Xlinker "$sdk/lib"
done
