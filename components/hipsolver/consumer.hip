// Has hipSOLVER make and free a solver's settings. With --gpu, also takes a Cholesky factor.
#include <hip/hip_runtime.h>
#include <hipsolver/hipsolver.h>

#include <cmath>

struct Problem {
  double matrix[4] = {9, 6, 6, 29};
  int failed_at = -1;
};

int main(int argc, char**) {
  hipsolverSyevjInfo_t settings = nullptr;
  if (hipsolverCreateSyevjInfo(&settings) || !settings || hipsolverDestroySyevjInfo(settings)) return 1;
  if (argc == 1) return 0;

  Problem* problem = nullptr;
  hipsolverHandle_t handle;
  if (hipsolverCreate(&handle) || hipHostMalloc(&problem, sizeof *problem)) return 1;
  *problem = {};
  // Without a workspace, hipSOLVER finds its own.
  double* factor = problem->matrix;
  if (hipsolverDpotrf(handle, HIPSOLVER_FILL_MODE_LOWER, 2, factor, 2, nullptr, 0, &problem->failed_at)) return 1;
  if (hipDeviceSynchronize() || problem->failed_at) return 1;
  return !(std::fabs(factor[0] - 3) + std::fabs(factor[1] - 2) + std::fabs(factor[3] - 5) < 1e-12);
}
