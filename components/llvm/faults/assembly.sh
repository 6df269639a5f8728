#!/bin/sh
# Usage: assembly.sh SDK. Compiles assembly.ll and ballot.ll, and names each function whose code is wrong.
set -eu

llc=$1/lib/llvm/bin/llc
folder=$(dirname "$0")
status=0

# Usage: compile FILE FLAGS...
compile() {
    file=$1
    shift
    flags=$*
    assembly=$("$llc" "$@" "$folder/$file" -o -)
}

# Usage: needs FUNCTION PATTERN
needs() {
    if ! printf '%s\n' "$assembly" | sed -n "/^$1:/,/^\.Lfunc_end/p" | grep -Eq "$2"; then
        echo "$1 lacks '$2' with $flags"
        status=1
    fi
}

compile assembly.ll -mcpu=gfx950 -O2
needs field_of_negative 'v_and_b32|v_bfe_u32|dst_sel:WORD_0'
# A scalar load would give all lanes one value.
needs id_with_varying_mask 'global_load_dword'
# The table of b & ~(a & c), with b as the first operand.
needs value_used_twice 'v_bitop3_b32 v0, v1, v., v. bitop3:0x70'
# No operand selection of SDWA does what these shifts do.
needs shifted_short 'v_ashrrev_i16'
needs shifted_bits_of_float 'v_ashrrev_i32'
# A negation flips the sign bit, and the negation modifier is for floating-point operations.
needs negated_pair 'v_xor_b32'
needs negation_added_as_integer 'v_xor_b32'
# The whole address must be in the base, with no offset after it.
needs flat_base_before_object 'flat_load_dword v[0-9]+, v\[[0-9:]+\]$'

compile assembly.ll -mcpu=gfx1151 -O2
# The virtual GPU has no hazards. The two products must not become one dual instruction.
needs sources_of_same_parity 'v_mul_f32_e32'

compile assembly.ll -mcpu=gfx906 -O0
# Only the division for all 32 bits multiplies integers.
needs unsigned_division_of_negative 'v_mul_hi_u32'

compile assembly.ll -mcpu=gfx950 -O2 -global-isel
needs value_used_twice 'v_bitop3_b32 v0, v1, v., v. bitop3:0x70'

compile ballot.ll -mcpu=gfx1151 -O2
needs ballot_of_bf16 'v_cmp_lt_f32'

exit "$status"
