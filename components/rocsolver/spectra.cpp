// Finds eigenvalues and singular values by each of rocSOLVER's methods, at sizes of more than a wave.
#include <rocsolver/rocsolver.h>

#include "residuals.h"

static rocblas_handle handle;
static int* info;
constexpr auto with_vectors = rocblas_evect_original;
constexpr auto lower = rocblas_fill_lower;

static void by_qr_steps(const std::string& what, Matrix<double> a) {
  const int n = a.rows;
  Matrix<double> vectors = a, values(n), alone(n), work(n);
  wait_for(rocsolver_dsyev(handle, with_vectors, lower, n, vectors.data(), a.stride, values.data(), work.data(), info), *info, what);
  expect_eigenpairs(what, a, values, vectors);
  wait_for(rocsolver_dsyev(handle, rocblas_evect_none, lower, n, a.data(), a.stride, alone.data(), work.data(), info), *info, what);
  expect_close(what + " without vectors", alone, values);
}

static void by_dividing(const std::string& what, const Matrix<double>& a) {
  const int n = a.rows;
  Matrix<double> vectors = a, values(n), work(n);
  wait_for(rocsolver_dsyevd(handle, with_vectors, rocblas_fill_upper, n, vectors.data(), a.stride, values.data(), work.data(), info), *info, what);
  expect_eigenpairs(what, a, values, vectors);
}

static void complex_by_dividing(int n) {
  auto a = random_hermitian<Complex>(n), vectors = a;
  Matrix<double> values(n), work(n);
  wait_for(rocsolver_zheevd(handle, with_vectors, lower, n, vectors.data<rocblas_double_complex>(), a.stride, values.data(), work.data(), info),
           *info, "heevd");
  expect_eigenpairs("heevd", a, values, vectors);
}

// A workgroup takes every eighth block. So the first takes a small one, and after seven of a single row, one for several waves.
// The halves of a block mirror each other, and have equal eigenvalues.
static void many_blocks_by_dividing() {
  const int small = 60, n = small + 7 + 128;
  auto a = matrix_of(n, n, [&](int row, int column) {
    const int last = std::max(row, column);
    const bool is_joined = std::abs(row - column) == 1 && (last < small || last > small + 7);
    return row == column ? 2.0 : is_joined ? -1.0 : 0.0;
  });
  Matrix<double> values(n), beside(n), vectors(n, n);
  for (int row = 0; row < n; ++row) values(row) = a(row, row);
  for (int row = 1; row < n; ++row) beside(row - 1) = a(row, row - 1);
  wait_for(rocsolver_dstedc(handle, rocblas_evect_tridiagonal, n, values.data(), beside.data(), vectors.data(), a.stride, info), *info, "stedc");
  expect_eigenpairs("stedc of many blocks", a, values, vectors);
}

// Both ranges must give part of the same spectrum.
static void by_bisection(int n) {
  const int first = 11, count = 9;
  auto a = random_hermitian(n), scratch = a;
  Matrix<double> all(n), values(n), vectors(n, count);
  Shared<int> found(1), failed(n);
  wait_for(rocsolver_dsyevx(handle, rocblas_evect_none, rocblas_erange_all, lower, n, scratch.data(), a.stride, 0, 0, 0, 0, 0, found.data(),
                            all.data(), vectors.data(), a.stride, failed.data(), info),
           *info, "syevx of all");
  expect_equal("syevx of all, the count", 0, found[0], n);
  scratch = a;
  wait_for(rocsolver_dsyevx(handle, with_vectors, rocblas_erange_index, lower, n, scratch.data(), a.stride, 0, 0, first + 1, first + count, 0,
                            found.data(), values.data(), vectors.data(), a.stride, failed.data(), info),
           *info, "syevx");
  expect_equal("syevx, the count", 0, found[0], count);
  expect_eigenpairs("syevx", a, values, vectors);
  expect_close("syevx of all", matrix_of(count, 1, [&](int row, int) { return all(first + row); }), corner(values, count, 1));
}

// Four of many equal eigenvalues.
static void part_of_a_cluster(const std::string& what, const Matrix<double>& a) {
  const int n = a.rows, count = 4;
  constexpr auto range = rocblas_erange_index;
  Matrix<double> scratch = a, values(n), vectors(n, n);
  Shared<int> found(1), failed(n);
  auto judge = [&](const std::string& routine, int status) {
    wait_for(status, *info, routine);
    expect_equal((routine + ", the count").c_str(), 0, found[0], count);
    expect_eigenpairs(routine, a, values, corner(vectors, n, count));
    scratch = a;
  };
  judge("syevx of " + what, rocsolver_dsyevx(handle, with_vectors, range, lower, n, scratch.data(), a.stride, 0, 0, 5, 4 + count, 0, found.data(),
                                             values.data(), vectors.data(), a.stride, failed.data(), info));
  judge("syevdx of " + what, rocsolver_dsyevdx(handle, with_vectors, range, lower, n, scratch.data(), a.stride, 0, 0, 5, 4 + count, found.data(),
                                               values.data(), vectors.data(), a.stride, info));
}

static void one_sweep_of_jacobi(const char* what, Matrix<double> a, int wanted_info) {
  Matrix<double> values(a.rows), residual(1);
  Shared<int> sweeps(1);
  wait_for(rocsolver_dsyevj(handle, rocblas_esort_none, rocblas_evect_none, lower, a.rows, a.data(), a.stride, 0, residual.data(), 1, sweeps.data(),
                            values.data(), info),
           what);
  expect_equal(what, 0, *info, wanted_info);
}

static void by_jacobi(const std::string& what, const Matrix<double>& a) {
  const int n = a.rows;
  Matrix<double> vectors = a, values(n), residual(1);
  Shared<int> sweeps(1);
  wait_for(rocsolver_dsyevj(handle, rocblas_esort_ascending, with_vectors, lower, n, vectors.data(), a.stride, 1e-13, residual.data(), 20,
                            sweeps.data(), values.data(), info),
           *info, what);
  expect_eigenpairs(what, a, values, vectors);
  expect_that(sweeps[0] < 20, what + ": its convergence");
}

static void generalized(int n) {
  auto a = random_hermitian(n), b = random_definite(n), vectors = a, factors = b;
  Matrix<double> values(n), work(n);
  wait_for(rocsolver_dsygvd(handle, rocblas_eform_ax, with_vectors, lower, n, vectors.data(), a.stride, factors.data(), b.stride, values.data(),
                            work.data(), info),
           *info, "sygvd");
  expect_close("sygvd", a * vectors, b * vectors * diagonal<double>(values, n));
  expect_close("sygvd, orthogonality", adjoint(vectors) * b * vectors, identity(n));
}

static void singular_values(int m, int n) {
  const int rank = std::min(m, n);
  const auto what = "gesvd of " + std::to_string(m) + " rows";
  auto a = random_matrix(m, n), scratch = a;
  Matrix<double> values(rank), left(m, rank), right(rank, n);
  // The off-diagonal ends where its page does, so that a virtual GPU notices a read beyond it.
  double* page = nullptr;
  check(hipMalloc(&page, 4096), "hipMalloc");
  wait_for(rocsolver_dgesvd(handle, rocblas_svect_singular, rocblas_svect_singular, m, n, scratch.data(), a.stride, values.data(), left.data(),
                            left.stride, right.data(), right.stride, page + 512 - (rank - 1), rocblas_outofplace, info),
           *info, what);
  expect_singular_triples(what, a, values, left, right);
}

int main() {
  wait_for(rocblas_create_handle(&handle), "rocblas_create_handle");
  info = allocate<int>(1);
  by_qr_steps("syev", random_hermitian(37));
  by_qr_steps("syev of a small norm", 1e-145 * random_hermitian(9));
  by_dividing("syevd", random_hermitian(75));
  by_dividing("syevd of a small norm", 1e-12 * random_hermitian(37));
  complex_by_dividing(37);
  many_blocks_by_dividing();
  by_bisection(75);
  part_of_a_cluster("the identity", identity(37));
  part_of_a_cluster("zeros", Matrix<double>(37, 37));
  one_sweep_of_jacobi("syevj's info after too few sweeps", random_hermitian(9), 1);
  one_sweep_of_jacobi("syevj's info for zeros", Matrix<double>(61, 61), 0);
  by_jacobi("syevj in blocks", random_hermitian(61));
  // The first wave's part of the norm decides when to stop.
  auto lopsided = random_hermitian(37);
  lopsided(0, 0) = 1e12;
  by_jacobi("syevj", lopsided);
  generalized(41);
  singular_values(45, 37);
  singular_values(37, 45);
  return failures != 0;
}
