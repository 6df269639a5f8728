; A loop over shared memory that starts at an offset, as those over a matrix's tiles do.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @sum_of_row(ptr addrspace(1) %result, ptr addrspace(3) %tile, i32 %start, i32 %length) {
entry:
  %row = getelementptr i32, ptr addrspace(3) %tile, i32 %start
  br label %next

next:
  %column = phi i32 [ 0, %entry ], [ %following, %next ]
  %before = phi i32 [ 0, %entry ], [ %sum, %next ]
  %address = getelementptr i32, ptr addrspace(3) %row, i32 %column
  %element = load i32, ptr addrspace(3) %address
  %sum = add i32 %before, %element
  %following = add i32 %column, 1
  %more = icmp ult i32 %following, %length
  br i1 %more, label %next, label %done

done:
  store i32 %sum, ptr addrspace(1) %result
  ret void
}
