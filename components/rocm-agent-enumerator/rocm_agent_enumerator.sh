#!/bin/sh
# Prints the target of each of this machine's GPUs, in the kernel's order, so that line N is device N.
# On a machine without one it prints the SDK's targets.
# hipcc and CMake run it as `rocm_agent_enumerator -t GPU`; the arguments change nothing.
# ROCM_TARGET_LST can name a file of targets to print instead.

nodes=${QUARRY_SYSROOT:-}/sys/class/kfd/kfd/topology/nodes

# The runtime takes a GPU for the chip that HSA_OVERRIDE_GFX_VERSION names, so code must be for that.
override_of() {
    override=$(printenv "HSA_OVERRIDE_GFX_VERSION_$1" || printenv HSA_OVERRIDE_GFX_VERSION)
    case $override in
    *[!0-9.]* | *.*.*.* | *..* | .* | *.) ;;
    *.*.*) echo "$override" ;;
    esac
}

gpus() {
    # A pattern alone would put node 10 before node 2.
    for properties in "$nodes"/?/properties "$nodes"/??/properties "$nodes"/???*/properties; do
        [ -r "$properties" ] || continue
        number=$(sed -n 's/^gfx_target_version \([1-9][0-9]*\)$/\1/p' "$properties")
        [ -n "$number" ] || continue
        node=${properties%/properties}
        version=$(override_of "${node##*/}")
        version=${version:-$((number / 10000)).$((number / 100 % 100)).$((number % 100))}
        rest=${version#*.}
        printf 'gfx%d%x%x\n' "${version%%.*}" "${rest%.*}" "${rest#*.}"
    done
}

if [ -n "${ROCM_TARGET_LST:-}" ]; then
    exec cat -- "$ROCM_TARGET_LST"
fi

PATH=${PATH:+$PATH:}/usr/bin:/bin
found=$(gpus)
targets=$(dirname -- "$(readlink -f -- "$0")")/../share/quarry/targets
if [ -n "$found" ]; then
    echo "$found"
elif [ -r "$targets" ]; then
    cat -- "$targets"
fi
