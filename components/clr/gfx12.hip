// Compiled for gfx12 whatever the SDK's targets. The check reads the calls that are left after optimisation.
#include <hip/hip_fp8.h>
#include <hip/hip_runtime.h>

__global__ void probe(unsigned* results) {
  results[0] = __smid();
  results[1] = __hip_cvt_float2_to_fp8x2({1000, -INFINITY}, __HIP_SATFINITE, __HIP_E4M3);
}
