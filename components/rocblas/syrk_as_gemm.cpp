// On gfx90a and gfx942 alone, rocBLAS computes syrk with gemm. This takes that way on any GPU.
#include <dlfcn.h>
#include <rocblas/rocblas.h>

#include <cstring>

#include "compare.h"

// rocSOLVER calls this, to work on a part of a matrix.
template <typename T>
rocblas_status rocblas_internal_syrk_template(rocblas_handle, rocblas_fill, rocblas_operation, rocblas_int n,
                                              rocblas_int k, const T* alpha, const T* A, rocblas_stride offset,
                                              rocblas_int lda, rocblas_stride, const T* beta, T* C,
                                              rocblas_stride offset_of_c, rocblas_int ldc, rocblas_stride,
                                              rocblas_int batch_count);

// Takes the place of HIP's, from which rocBLAS learns the GPU's name.
extern "C" hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  const auto real = reinterpret_cast<decltype(&hipGetDeviceProperties)>(dlsym(RTLD_NEXT, "hipGetDevicePropertiesR0600"));
  const hipError_t status = real(properties, device);
  std::strcpy(properties->gcnArchName, "gfx942");
  return status;
}

int main() {
  const int n = 37, k = 501, corner = 5, side = corner + n;
  const float one = 1;
  const Shared<float> a = random_integers<float>(n * k, 4);
  Shared<float> c = random_integers<float>(side * side, 100), wanted = c;
  for (int column = 0; column < n; ++column) {
    for (int row = column; row < n; ++row) {
      float& sum = wanted[(corner + column) * side + corner + row];
      for (int index = 0; index < k; ++index) sum += a[index * n + row] * a[index * n + column];
    }
  }

  rocblas_handle handle;
  wait_for(rocblas_create_handle(&handle), "rocblas_create_handle");
  wait_for(rocblas_internal_syrk_template(handle, rocblas_fill_lower, rocblas_operation_none, n, k, &one, a.data(), 0, n,
                                          0, &one, c.data(), corner * side + corner, side, 0, 1),
           "syrk");
  expect_same("syrk", c, wanted);
  return failures != 0;
}
