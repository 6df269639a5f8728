; Stock LLVM 21 cannot compile this, so it is kept apart from assembly.ll.
target triple = "amdgcn-amd-amdhsa"

define i32 @ballot_of_bf16(bfloat %x, bfloat %y) {
  %less = fcmp olt bfloat %x, %y
  %lanes = call i32 @llvm.amdgcn.ballot.i32(i1 %less)
  ret i32 %lanes
}
