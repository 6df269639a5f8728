// Asks rocBLAS for its version. With --gpu, also takes a dot product.
#include <hip/hip_runtime.h>
#include <rocblas/rocblas.h>

#include <algorithm>
#include <cstdlib>

int main(int argc, char**) {
  char version[200];
  if (rocblas_get_version_string(version, sizeof version) || std::atoi(version) != ROCBLAS_VERSION_MAJOR) return 1;
  if (argc == 1) return 0;

  const int length = 1000;
  float *twos = nullptr, product = 0;
  rocblas_handle handle;
  if (rocblas_create_handle(&handle) || hipHostMalloc(&twos, length * sizeof(float))) return 1;
  std::fill_n(twos, length, 2.0f);
  return rocblas_sdot(handle, length, twos, 1, twos, 1, &product) || product != 4.0f * length;
}
