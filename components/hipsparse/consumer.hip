// Has hipSPARSE keep a matrix's description, which it leaves to rocSPARSE. With --gpu, also makes a handle.
#include <hipsparse/hipsparse.h>

int main(int argc, char**) {
  hipsparseMatDescr_t matrix;
  if (hipsparseCreateMatDescr(&matrix) || hipsparseSetMatIndexBase(matrix, HIPSPARSE_INDEX_BASE_ONE)) return 1;
  if (hipsparseGetMatIndexBase(matrix) != HIPSPARSE_INDEX_BASE_ONE) return 1;
  hipsparseHandle_t handle;
  return argc > 1 && hipsparseCreate(&handle);
}
