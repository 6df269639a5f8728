// Has hipBLAS name a status. With --gpu, also compares with the host's results each kind of call that
// our patches port, the products that llama.cpp uses, and routines on vectors.
#include <hipblas/hipblas.h>

#include <cstring>

#include "matrix.h"

// Each matrix is square, and there are two of each kind, one after the other.
constexpr int order = 75, cells = order * order, batch = 2;
constexpr auto left = HIPBLAS_SIDE_LEFT;
constexpr auto upper = HIPBLAS_FILL_MODE_UPPER;
constexpr auto plain = HIPBLAS_OP_N;
constexpr auto non_unit = HIPBLAS_DIAG_NON_UNIT;

// Small whole numbers, whose products every type holds exactly. A is upper triangular, and its diagonal outweighs the rest.
static int a_at(int cell) {
  int row = cell % order, column = cell % cells / order;
  return row == column ? 32 : row < column ? (cell % 7 % 3) - 1 : 0;
}
static int b_at(int cell) { return cell % 11 % 5 - 2; }
static int product_at(int cell) {
  int start = cell / cells * cells, row = cell % order, column = cell % cells / order, sum = 0;
  for (int inner = 0; inner < order; ++inner) sum += a_at(start + inner * order + row) * b_at(start + column * order + inner);
  return sum;
}

template <class T>
struct Matrices {
  T values[batch * cells];
  T* each[batch];

  // In memory that the host and the GPU both reach.
  static Matrices* of(int (*at)(int)) {
    Matrices* made = nullptr;
    if (hipHostMalloc(&made, sizeof *made)) std::abort();
    for (int cell = 0; cell < batch * cells; ++cell) made->values[cell] = T(at(cell));
    for (int index = 0; index < batch; ++index) made->each[index] = made->values + index * cells;
    return made;
  }
};

template <class T>
static void expect(const char* call, hipblasStatus_t status, const Matrices<T>* got, int (*at)(int), int count = batch) {
  bool is_right = status == HIPBLAS_STATUS_SUCCESS && hipDeviceSynchronize() == hipSuccess;
  for (int cell = 0; is_right && cell < count * cells; ++cell) is_right = std::fabs(float(got->values[cell]) - at(cell)) < 1e-3;
  if (!is_right) std::printf("%s is wrong (%s)\n", call, hipblasStatusToString(status));
  failures += !is_right;
}

template <class In, class Out, class Scale>
static void multiply(const char* call, hipblasHandle_t handle, hipblasDatatype_t in, hipblasDatatype_t out, hipblasDatatype_t scale) {
  const Scale one = 1, zero = 0;
  auto *a = Matrices<In>::of(a_at), *b = Matrices<In>::of(b_at);
  auto* c = Matrices<Out>::of(b_at);
  expect(call, hipblasGemmStridedBatchedEx(handle, plain, plain, order, order, order, &one, a->values, in, order, cells, b->values, in,
                                           order, cells, &zero, c->values, out, order, cells, batch, scale, HIPBLAS_GEMM_DEFAULT),
         c, product_at);
}

static void use_vectors(hipblasHandle_t handle, int m, int n) {
  const double alpha = 0.75, beta = -1.5;
  auto a = random_matrix(m, n), x = random_matrix(n), y = random_matrix(m), z = random_matrix(n);
  auto wanted = alpha * adjoint(a) * y + beta * x;
  expect_result("gemv", hipblasDgemv(handle, HIPBLAS_OP_T, m, n, &alpha, a.data(), a.stride, y.data(), 1, &beta, x.data(), 1), x, wanted);
  wanted = alpha * x + z;
  expect_result("axpy", hipblasDaxpy(handle, n, &alpha, x.data(), 1, z.data(), 1), z, wanted);

  double found = 0;
  wait_for(hipblasDdot(handle, n, x.data(), 1, z.data(), 1, &found), "dot");
  expect_close("dot", found, (adjoint(x) * z)(0));
  wait_for(hipblasDnrm2(handle, n, x.data(), 1, &found), "nrm2");
  expect_close("nrm2", found, std::sqrt((adjoint(x) * x)(0)));
}

int main(int argc, char**) {
  if (std::strcmp(hipblasStatusToString(HIPBLAS_STATUS_NOT_SUPPORTED), "HIPBLAS_STATUS_NOT_SUPPORTED")) return 1;
  if (argc == 1) return 0;

  hipblasHandle_t handle;
  if (hipblasCreate(&handle)) return 1;
  use_vectors(handle, 45, 2053);
  multiply<float, float, float>("gemm of floats", handle, HIPBLAS_R_32F, HIPBLAS_R_32F, HIPBLAS_R_32F);
  multiply<_Float16, _Float16, _Float16>("gemm of halves", handle, HIPBLAS_R_16F, HIPBLAS_R_16F, HIPBLAS_R_16F);
  multiply<_Float16, float, float>("gemm of halves into floats", handle, HIPBLAS_R_16F, HIPBLAS_R_32F, HIPBLAS_R_32F);
  multiply<__bf16, __bf16, float>("gemm of bfloat16", handle, HIPBLAS_R_16B, HIPBLAS_R_16B, HIPBLAS_R_32F);
  multiply<int8_t, int32_t, int32_t>("gemm of int8", handle, HIPBLAS_R_8I, HIPBLAS_R_32I, HIPBLAS_R_32I);

  const double unit = 1;
  auto* doubles = Matrices<double>::of(b_at);
  expect("trmm",
         hipblasDtrmm(handle, left, upper, plain, non_unit, order, order, &unit, Matrices<double>::of(a_at)->values, order, doubles->values, order),
         doubles, product_at, 1);

  const float one = 1;
  const auto* a = Matrices<float>::of(a_at);
  auto* b = Matrices<float>::of(b_at);
  expect("batched trmm", hipblasStrmmBatched(handle, left, upper, plain, non_unit, order, order, &one, a->each, order, b->each, order, batch),
         b, product_at);
  b = Matrices<float>::of(b_at);
  expect("strided trmm",
         hipblasStrmmStridedBatched(handle, left, upper, plain, non_unit, order, order, &one, a->values, order, cells, b->values, order, cells, batch),
         b, product_at);

  b = Matrices<float>::of(product_at);
  const float* const* triangles = a->each;
  expect("batched trsm", hipblasStrsmBatched(handle, left, upper, plain, non_unit, order, order, &one, triangles, order, b->each, order, batch),
         b, b_at);

  // These go to rocSOLVER.
  auto* factors = Matrices<float>::of(a_at);
  auto* pivots = Matrices<int>::of(a_at);
  b = Matrices<float>::of(product_at);
  int bad_argument = 0;
  if (hipblasSgetrf(handle, order, factors->values, order, pivots->each[0], pivots->each[1])) return 1;
  expect("getrs", hipblasSgetrs(handle, plain, order, order, factors->values, order, pivots->values, b->values, order, &bad_argument), b, b_at, 1);
  return failures != 0;
}
