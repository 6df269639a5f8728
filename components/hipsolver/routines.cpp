// Has hipSOLVER make and free a solver's settings. With --gpu, also multiplies out what its main routines give.
// They are given no workspace, so hipSOLVER finds its own.
#include <hipsolver/hipsolver.h>

#include "residuals.h"

static hipsolverHandle_t handle;
static int* info;
constexpr auto lower = HIPSOLVER_FILL_MODE_LOWER;

static void cholesky(int n) {
  auto a = random_definite(n), factors = a;
  wait_for(hipsolverDpotrf(handle, lower, n, factors.data(), a.stride, nullptr, 0, info), *info, "potrf");
  expect_cholesky("potrf", a, factors, false);
}

static void lu(int n) {
  auto a = random_matrix(n, n), factors = a, b = random_matrix(n, 3), x = b;
  Shared<int> pivots(n);
  wait_for(hipsolverDgetrf(handle, n, n, factors.data(), a.stride, nullptr, 0, pivots.data(), info), *info, "getrf");
  expect_lu("getrf", a, factors, pivots);
  wait_for(hipsolverDgetrs(handle, HIPSOLVER_OP_N, n, 3, factors.data(), a.stride, pivots.data(), x.data(), x.stride, nullptr, 0, info), *info, "getrs");
  expect_close("getrs", a * x, b);
}

static void qr(int m, int n) {
  auto a = random_matrix(m, n), q = a, scales = Matrix<double>(n);
  wait_for(hipsolverDgeqrf(handle, m, n, q.data(), q.stride, scales.data(), nullptr, 0, info), *info, "geqrf");
  auto r = triangle(corner(q, n, n), true);
  wait_for(hipsolverDorgqr(handle, m, n, n, q.data(), q.stride, scales.data(), nullptr, 0, info), *info, "orgqr");
  expect_orthonormal("orgqr", q);
  expect_close("geqrf", q * r, a);
}

static void eigenvalues(int n) {
  auto a = random_hermitian(n), vectors = a, values = Matrix<double>(n);
  wait_for(hipsolverDsyevd(handle, HIPSOLVER_EIG_MODE_VECTOR, lower, n, vectors.data(), a.stride, values.data(), nullptr, 0, info), *info, "syevd");
  expect_eigenpairs("syevd", a, values, vectors);
}

static void singular_values(int m, int n) {
  auto a = random_matrix(m, n), scratch = a;
  Matrix<double> values(n), left(m, n), right(n, n), work(n);
  wait_for(hipsolverDgesvd(handle, 'S', 'S', m, n, scratch.data(), a.stride, values.data(), left.data(), left.stride, right.data(), right.stride,
                           nullptr, 0, work.data(), info),
           *info, "gesvd");
  expect_singular_triples("gesvd", a, values, left, right);
}

int main(int argc, char**) {
  hipsolverSyevjInfo_t settings = nullptr;
  if (hipsolverCreateSyevjInfo(&settings) || !settings || hipsolverDestroySyevjInfo(settings)) return 1;
  if (argc == 1) return 0;

  wait_for(hipsolverCreate(&handle), "hipsolverCreate");
  info = allocate<int>(1);
  cholesky(75);
  lu(75);
  qr(75, 41);
  eigenvalues(41);
  singular_values(45, 37);
  return failures != 0;
}
