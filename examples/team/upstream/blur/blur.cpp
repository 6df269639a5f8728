#include "blur.h"

#include <hip/hip_runtime.h>

static __global__ void mean_of_three(const float* in, float* out, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        out[i] = (in[max(i - 1, 0)] + in[i] + in[min(i + 1, count - 1)]) / 3;
    }
}

int blur(const float* in, float* out, int count) {
    const size_t bytes = count * sizeof(float);
    float* both = nullptr;
    hipError_t status = hipMalloc(&both, 2 * bytes);
    if (status != hipSuccess) return status;

    status = hipMemcpy(both, in, bytes, hipMemcpyHostToDevice);
    if (status == hipSuccess) {
        mean_of_three<<<(count + 255) / 256, 256>>>(both, both + count, count);
        status = hipGetLastError();
    }
    if (status == hipSuccess) status = hipMemcpy(out, both + count, bytes, hipMemcpyDeviceToHost);
    const hipError_t freed = hipFree(both);
    return status == hipSuccess ? freed : status;
}
