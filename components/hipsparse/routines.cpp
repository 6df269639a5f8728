// Has hipSPARSE keep a matrix's description, which it leaves to rocSPARSE. With --gpu, also compares its main
// routines with the host's dense arithmetic.
#include <hipsparse/hipsparse.h>

#include "sparse.h"

static hipsparseHandle_t handle;
static const double alpha = 0.75, beta = -1.5;
constexpr auto plain = HIPSPARSE_OPERATION_NON_TRANSPOSE;

static void multiply_vector(hipsparseSpMatDescr_t a, const Matrix<double>& dense) {
  auto x = random_matrix(dense.columns), y = random_matrix(dense.rows), wanted = alpha * dense * x + beta * y;
  hipsparseDnVecDescr_t from, to;
  wait_for(hipsparseCreateDnVec(&from, x.rows, x.data(), HIP_R_64F) || hipsparseCreateDnVec(&to, y.rows, y.data(), HIP_R_64F), "SpMV");
  run_with_storage("SpMV", [&](void* storage, size_t& size) {
    if (!storage) return hipsparseSpMV_bufferSize(handle, plain, &alpha, a, from, &beta, to, HIP_R_64F, HIPSPARSE_SPMV_ALG_DEFAULT, &size);
    return hipsparseSpMV(handle, plain, &alpha, a, from, &beta, to, HIP_R_64F, HIPSPARSE_SPMV_ALG_DEFAULT, storage);
  });
  expect_close("SpMV", y, wanted);
}

static hipsparseDnMatDescr_t describe(Matrix<double>& a) {
  hipsparseDnMatDescr_t description;
  wait_for(hipsparseCreateDnMat(&description, a.rows, a.columns, a.stride, a.data(), HIP_R_64F, HIPSPARSE_ORDER_COL), "hipsparseCreateDnMat");
  return description;
}

static void multiply_matrix(hipsparseSpMatDescr_t a, const Matrix<double>& dense) {
  auto b = random_matrix(dense.columns, 37), c = random_matrix(dense.rows, 37), wanted = alpha * dense * b + beta * c;
  auto from = describe(b), to = describe(c);
  run_with_storage("SpMM", [&](void* storage, size_t& size) {
    if (!storage) return hipsparseSpMM_bufferSize(handle, plain, plain, &alpha, a, from, &beta, to, HIP_R_64F, HIPSPARSE_SPMM_ALG_DEFAULT, &size);
    return hipsparseSpMM(handle, plain, plain, &alpha, a, from, &beta, to, HIP_R_64F, HIPSPARSE_SPMM_ALG_DEFAULT, storage);
  });
  expect_close("SpMM", c, wanted);
}

static void expand(hipsparseSpMatDescr_t a, const Matrix<double>& dense) {
  auto found = random_matrix(dense.rows, dense.columns);
  auto to = describe(found);
  run_with_storage("SparseToDense", [&](void* storage, size_t& size) {
    if (!storage) return hipsparseSparseToDense_bufferSize(handle, a, to, HIPSPARSE_SPARSETODENSE_ALG_DEFAULT, &size);
    return hipsparseSparseToDense(handle, a, to, HIPSPARSE_SPARSETODENSE_ALG_DEFAULT, storage);
  });
  expect_close("SparseToDense", found, dense);
}

int main(int argc, char**) {
  hipsparseMatDescr_t description;
  if (hipsparseCreateMatDescr(&description) || hipsparseSetMatIndexBase(description, HIPSPARSE_INDEX_BASE_ONE)) return 1;
  if (hipsparseGetMatIndexBase(description) != HIPSPARSE_INDEX_BASE_ONE) return 1;
  if (argc == 1) return 0;

  wait_for(hipsparseCreate(&handle), "hipsparseCreate");
  auto dense = thinned(random_matrix(301, 173));
  Compressed rows(dense);
  hipsparseSpMatDescr_t a;
  wait_for(hipsparseCreateCsr(&a, dense.rows, dense.columns, rows.count(), rows.starts.data(), rows.columns.data(), rows.values.data(),
                              HIPSPARSE_INDEX_32I, HIPSPARSE_INDEX_32I, HIPSPARSE_INDEX_BASE_ZERO, HIP_R_64F),
           "hipsparseCreateCsr");
  multiply_vector(a, dense);
  multiply_matrix(a, dense);
  expand(a, dense);
  return failures != 0;
}
