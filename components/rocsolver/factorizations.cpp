// Asks rocSOLVER for its version. With --gpu, also factors matrices and solves with them.
// Each routine has a size of more than a wave, and most have one at which they work in blocks.
#include <rocsolver/rocsolver.h>

#include "residuals.h"

static rocblas_handle handle;
static int* info;

static rocblas_fill fill(bool upper) { return upper ? rocblas_fill_upper : rocblas_fill_lower; }

static std::string name(const char* routine, int rows, bool upper = false) {
  return (upper ? "upper " : "") + std::string(routine) + " of " + std::to_string(rows) + " rows";
}

static void cholesky(int n, bool upper) {
  auto a = random_definite(n), factors = a, x = random_matrix(n, 5), b = a * x;
  auto what = name("potrf", n, upper);
  wait_for(rocsolver_dpotrf(handle, fill(upper), n, factors.data(), a.stride, info), *info, what);
  expect_cholesky(what, a, factors, upper);
  expect_result(name("potrs", n, upper), rocsolver_dpotrs(handle, fill(upper), n, 5, factors.data(), a.stride, b.data(), b.stride), b, x);
}

static void complex_cholesky(int n) {
  auto a = random_definite<Complex>(n), factors = a;
  auto what = name("complex potrf", n);
  wait_for(rocsolver_zpotrf(handle, fill(false), n, factors.data<rocblas_double_complex>(), a.stride, info), *info, what);
  expect_cholesky(what, a, factors, false);
}

static void lu(int m, int n) {
  auto a = random_matrix(m, n), factors = a;
  Shared<int> pivots(n);
  wait_for(rocsolver_dgetrf(handle, m, n, factors.data(), a.stride, pivots.data(), info), *info, name("getrf", m));
  expect_lu(name("getrf", m), a, factors, pivots);
  if (m != n) return;

  auto b = random_matrix(n, 5), x = b;
  wait_for(rocsolver_dgetrs(handle, rocblas_operation_none, n, 5, factors.data(), a.stride, pivots.data(), x.data(), x.stride), "getrs");
  expect_close(name("getrs", n), a * x, b);
  wait_for(rocsolver_dgetri(handle, n, factors.data(), a.stride, pivots.data(), info), *info, name("getri", n));
  expect_close(name("getri", n), factors * a, identity(n));
}

static void invert_triangle(int n, bool upper) {
  auto a = triangle(random_definite(n), upper), inverse = a;
  auto what = name("trtri", n, upper);
  wait_for(rocsolver_dtrtri(handle, fill(upper), rocblas_diagonal_non_unit, n, inverse.data(), a.stride, info), *info, what);
  expect_close(what, a * inverse, identity(n));
}

static void ldl(int n, bool upper) {
  auto a = random_hermitian(n), factors = a;
  Shared<int> pivots(n);
  auto what = name("sytrf", n, upper);
  wait_for(rocsolver_dsytrf(handle, fill(upper), n, factors.data(), a.stride, pivots.data(), info), *info, what);
  expect_ldl(what, a, factors, {pivots.begin(), pivots.end()}, upper);
}

// The workspace is as large as rocSOLVER asks, and zeros follow it that must stay.
static void ldl_of_a_batch(int n) {
  auto a = random_hermitian(n), both = matrix_of(n, 2 * n, [&](int row, int column) { return a(row, column % n); });
  Shared<int> pivots(2 * n), infos(2);
  rocblas_handle own;
  auto factor = [&] {
    return rocsolver_dsytrf_strided_batched(own, fill(false), n, both.data(), a.stride, a.stride * n, pivots.data(), n, infos.data(), 2);
  };
  const std::string what = "batched sytrf";
  size_t size = 0;
  wait_for(rocblas_create_handle(&own) || rocblas_start_device_memory_size_query(own), what);
  expect_that(factor() == rocblas_status_size_increased, what + ": the query");
  wait_for(rocblas_stop_device_memory_size_query(own, &size), what);
  Shared<char> workspace(8 * size);
  wait_for(rocblas_set_workspace(own, workspace.data(), size) || factor(), what);
  expect_that(std::all_of(workspace.begin() + size, workspace.end(), [](char byte) { return byte == 0; }), what + ": the memory after its workspace");
  auto second = matrix_of(n, n, [&](int row, int column) { return both(row, n + column); });
  expect_ldl(what, a, second, {pivots.begin() + n, pivots.end()}, false);
}

static void qr(const std::string& what, const Matrix<double>& a) {
  const int m = a.rows, n = a.columns;
  Matrix<double> q = a, scales(n);
  wait_for(rocsolver_dgeqrf(handle, m, n, q.data(), q.stride, scales.data()), "geqrf");
  auto r = triangle(corner(q, n, n), true);
  wait_for(rocsolver_dorgqr(handle, m, n, n, q.data(), q.stride, scales.data()), "orgqr");
  expect_orthonormal(what, q);
  expect_close(what, q * r, a);
}

static void least_squares(int m, int n) {
  auto a = random_matrix(m, n), x = random_matrix(n, 3), b = a * x;
  wait_for(rocsolver_dgels(handle, rocblas_operation_none, m, n, 3, a.data(), a.stride, b.data(), b.stride, info), *info, "gels");
  expect_close(name("gels", m), b, x);
}

int main(int argc, char**) {
  char version[200];
  if (rocsolver_get_version_string(version, sizeof version) || std::atoi(version) != ROCSOLVER_VERSION_MAJOR) return 1;
  if (argc == 1) return 0;

  wait_for(rocblas_create_handle(&handle), "rocblas_create_handle");
  info = allocate<int>(1);
  for (bool upper : {false, true}) {
    for (int n : {45, 139}) {
      cholesky(n, upper);
      invert_triangle(n, upper);
    }
    ldl(75, upper);
    ldl(139, upper);
  }
  complex_cholesky(75);
  ldl_of_a_batch(131);
  lu(41, 41);
  lu(75, 75);
  lu(301, 23);
  qr("geqrf", random_matrix(139, 75));
  qr("geqrf of a small norm", 1e-160 * random_matrix(41, 5));
  qr("geqrf of a large norm", 1e160 * random_matrix(41, 5));
  least_squares(75, 41);
  return failures != 0;
}
