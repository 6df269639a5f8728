// Asks rocSOLVER for its version. With --gpu, also takes a Cholesky factor.
#include <hip/hip_runtime.h>
#include <rocsolver/rocsolver.h>

#include <cmath>
#include <cstdlib>

struct Problem {
  float matrix[4] = {4, 2, 2, 10};
  rocblas_int failed_at = -1;
};

int main(int argc, char**) {
  char version[200];
  if (rocsolver_get_version_string(version, sizeof version) || std::atoi(version) != ROCSOLVER_VERSION_MAJOR) return 1;
  if (argc == 1) return 0;

  Problem* problem = nullptr;
  rocblas_handle handle;
  if (rocblas_create_handle(&handle) || hipHostMalloc(&problem, sizeof *problem)) return 1;
  *problem = {};
  return rocsolver_spotrf(handle, rocblas_fill_lower, 2, problem->matrix, 2, &problem->failed_at) ||
         hipDeviceSynchronize() || problem->failed_at || std::fabs(problem->matrix[3] - 3) > 1e-4;
}
