// The check reads the call that is left after optimisation.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

float __ockl_fdot2(half2 left, half2 right, float sum, bool saturate);

kernel void dot_product(global half2* pairs, global float* sum) { *sum = __ockl_fdot2(pairs[0], pairs[1], *sum, false); }
