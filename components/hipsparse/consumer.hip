// Has hipSPARSE keep a matrix's description, which it leaves to rocSPARSE. With --gpu, also adds a
// multiple of a sparse vector to a dense one.
#include <hip/hip_runtime.h>
#include <hipsparse/hipsparse.h>

struct Terms {
  double values[2] = {5, 7};
  int places[2] = {1, 3};
  double sum[3] = {100, 200, 300};
};

int main(int argc, char**) {
  hipsparseMatDescr_t matrix;
  if (hipsparseCreateMatDescr(&matrix) || hipsparseSetMatIndexBase(matrix, HIPSPARSE_INDEX_BASE_ONE)) return 1;
  if (hipsparseGetMatIndexBase(matrix) != HIPSPARSE_INDEX_BASE_ONE) return 1;
  if (argc == 1) return 0;

  const double factor = 2;
  Terms* terms = nullptr;
  hipsparseHandle_t handle;
  if (hipsparseCreate(&handle) || hipHostMalloc(&terms, sizeof *terms)) return 1;
  *terms = {};
  if (hipsparseDaxpyi(handle, 2, &factor, terms->values, terms->places, terms->sum, HIPSPARSE_INDEX_BASE_ONE)) return 1;
  return hipDeviceSynchronize() || terms->sum[0] != 110 || terms->sum[1] != 200 || terms->sum[2] != 314;
}
