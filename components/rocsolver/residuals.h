// Judges LAPACK's results by multiplying them out. `a` is always the matrix that the routine was given.
#pragma once
#include "matrix.h"

// Waits for a routine that also reports through `info`, and resets that for the next.
inline void wait_for(int status, int& info, const std::string& what) {
  wait_for(status, what);
  expect_equal((what + "'s info").c_str(), 0, info, 0);
  info = -1;
}

template <class T>
Matrix<T> diagonal(const Matrix<double>& values, int order) {
  return matrix_of(order, order, [&](int row, int column) { return T(row == column ? values(row) : 0); });
}

template <class T>
void expect_cholesky(const std::string& what, const Matrix<T>& a, const Matrix<T>& factors, bool upper) {
  auto t = triangle(factors, upper);
  expect_close(what, upper ? adjoint(t) * t : t * adjoint(t), a);
}

inline void expect_lu(const std::string& what, Matrix<double> a, const Matrix<double>& factors, const Shared<int>& pivots) {
  const int rank = a.columns;
  for (int row = 0; row < rank; ++row) {
    if (pivots[row] < 1 || pivots[row] > a.rows) return expect_that(false, what + ": a pivot");
    for (int column = 0; column < a.columns; ++column) std::swap(a(row, column), a(pivots[row] - 1, column));
  }
  auto lower = triangle(factors, false);
  for (int row = 0; row < rank; ++row) lower(row, row) = 1;
  expect_close(what, lower * triangle(corner(factors, rank, rank), true), a);
  // Each pivot must have been the largest of its column.
  auto is_small = [](double value) { return std::fabs(value) <= 1 + 1e-12; };
  expect_that(std::all_of(lower.values.begin(), lower.values.end(), is_small), what + ": the choice of pivots");
}

// Undoes the steps of a symmetric indefinite factorization, from the last to the first.
inline void expect_ldl(const std::string& what, Matrix<double> a, Matrix<double> factors, std::vector<int> pivots, bool upper) {
  const int n = a.rows;
  if (upper) {
    // The upper form is the lower one with rows and columns in reverse.
    for (auto* matrix : {&a, &factors}) {
      *matrix = matrix_of(n, n, [&](int row, int column) { return (*matrix)(n - 1 - row, n - 1 - column); });
    }
    std::reverse(pivots.begin(), pivots.end());
    for (int& pivot : pivots) pivot = pivot > 0 ? n + 1 - pivot : -(n + 1 + pivot);
  }
  Matrix<double> product(n, n);
  for (int last = n - 1, first; last >= 0; last = first - 1) {
    first = pivots[last] > 0 ? last : last - 1;
    const int other = std::abs(pivots[last]) - 1;
    if (first < 0 || other < 0 || other >= n) return expect_that(false, what + ": a pivot");
    auto lower = [&](int row, int column) { return row > last ? factors(row, column) : row == column; };
    for (int one = first; one <= last; ++one) {
      for (int two = first; two <= last; ++two) {
        const double block = factors(std::max(one, two), std::min(one, two));
        for (int column = first; column < n; ++column) {
          for (int row = first; row < n; ++row) product(row, column) += lower(row, one) * block * lower(column, two);
        }
      }
    }
    for (int index = 0; index < n; ++index) std::swap(product(last, index), product(other, index));
    for (int index = 0; index < n; ++index) std::swap(product(index, last), product(index, other));
  }
  expect_close(what, product, a);
}

template <class T>
void expect_orthonormal(const std::string& what, const Matrix<T>& q) {
  expect_close(what + ", orthogonality", adjoint(q) * q, identity<T>(q.columns));
}

template <class T>
void expect_eigenpairs(const std::string& what, const Matrix<T>& a, const Matrix<double>& values, const Matrix<T>& vectors) {
  expect_orthonormal(what, vectors);
  expect_close(what, a * vectors, vectors * diagonal<T>(values, vectors.columns));
  expect_that(std::is_sorted(values.values.begin(), values.values.begin() + vectors.columns), what + ": the order");
}

// The right singular vectors are rows.
inline void expect_singular_triples(const std::string& what, const Matrix<double>& a, const Matrix<double>& values, const Matrix<double>& left,
                                    const Matrix<double>& right) {
  expect_orthonormal(what + ", left", left);
  expect_orthonormal(what + ", right", adjoint(right));
  expect_close(what, a * adjoint(right), left * diagonal<double>(values, left.columns));
}
