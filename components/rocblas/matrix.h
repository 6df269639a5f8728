// Dense matrices that kernels can use, with the host's arithmetic on them. A vector is a matrix of one column.
#pragma once
#include <cmath>
#include <complex>
#include <limits>

#include "compare.h"

using Complex = std::complex<double>;

template <class T>
struct Matrix {
  int rows, columns;
  // Columns have gaps between them, which a routine must step over.
  int stride;
  Shared<T> values;

  explicit Matrix(int rows, int columns = 1) : rows(rows), columns(columns), stride(rows + 3), values(stride * columns) {}
  T& operator()(int row, int column = 0) { return values[row + column * stride]; }
  T operator()(int row, int column = 0) const { return values[row + column * stride]; }

  // Each library has its own name for a complex number.
  template <class Alias = T>
  Alias* data() {
    static_assert(sizeof(Alias) == sizeof(T));
    return reinterpret_cast<Alias*>(values.data());
  }
};

template <class Entry>
auto matrix_of(int rows, int columns, Entry entry) {
  Matrix<decltype(entry(0, 0))> matrix(rows, columns);
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) matrix(row, column) = entry(row, column);
  }
  return matrix;
}

inline double conjugate(double value) { return value; }
inline Complex conjugate(Complex value) { return std::conj(value); }

template <class T = double>
Matrix<T> random_matrix(int rows, int columns = 1) {
  auto part = [] { return double(random_bits() >> 11) / (1ull << 52) - 1; };
  return matrix_of(rows, columns, [&](int, int) {
    if constexpr (std::is_same_v<T, Complex>) return Complex{part(), part()};
    else return T(part());
  });
}

template <class T = double>
Matrix<T> identity(int order) {
  return matrix_of(order, order, [](int row, int column) { return T(row == column); });
}

// The transpose, conjugated.
template <class T>
Matrix<T> adjoint(const Matrix<T>& a) {
  return matrix_of(a.columns, a.rows, [&](int row, int column) { return T(conjugate(a(column, row))); });
}

template <class T>
Matrix<T> triangle(const Matrix<T>& a, bool upper) {
  return matrix_of(a.rows, a.columns, [&](int row, int column) { return (upper ? row <= column : row >= column) ? a(row, column) : T(0); });
}

template <class T>
Matrix<T> corner(const Matrix<T>& a, int rows, int columns) {
  return matrix_of(rows, columns, [&](int row, int column) { return a(row, column); });
}

template <class T>
Matrix<T> operator+(const Matrix<T>& a, const Matrix<T>& b) {
  return matrix_of(a.rows, a.columns, [&](int row, int column) { return a(row, column) + b(row, column); });
}

template <class T>
Matrix<T> operator*(double factor, const Matrix<T>& a) {
  return matrix_of(a.rows, a.columns, [&](int row, int column) { return T(factor * a(row, column)); });
}

template <class T>
Matrix<T> operator*(const Matrix<T>& a, const Matrix<T>& b) {
  return matrix_of(a.rows, b.columns, [&](int row, int column) {
    T sum = 0;
    for (int inner = 0; inner < a.columns; ++inner) sum += a(row, inner) * b(inner, column);
    return sum;
  });
}

template <class T = double>
Matrix<T> random_hermitian(int order) {
  auto a = random_matrix<T>(order, order);
  return a + adjoint(a);
}

// It is positive definite, and it and its triangles are far from singular.
template <class T = double>
Matrix<T> random_definite(int order) {
  return random_hermitian<T>(order) + order * identity<T>(order);
}

// The tolerance is relative to the largest entry.
template <class T>
void expect_close(const std::string& what, const Matrix<T>& found, const Matrix<T>& wanted) {
  const double tolerance = std::is_same_v<T, float> ? 1e-4 : 1e-11;
  double largest = 0;
  for (T value : wanted.values) largest = std::max<double>(largest, std::abs(value));
  for (int column = 0; column < wanted.columns; ++column) {
    for (int row = 0; row < wanted.rows; ++row) {
      double error = std::abs(found(row, column) - wanted(row, column));
      if (error <= tolerance * largest) continue;
      std::fprintf(stderr, "%s: entry (%d, %d) is off by %.3g, where the largest is %.3g\n", what.c_str(), row, column, error, largest);
      ++failures;
      return;
    }
  }
}

inline void expect_close(const std::string& what, double found, double wanted) {
  expect(std::fabs(found - wanted) <= 1e-11 * std::fabs(wanted), what.c_str(), 0, found, wanted);
}

// Waits for a call, and compares the matrix that it has written with what the host computed beforehand.
template <class T>
void expect_result(const std::string& what, int status, const Matrix<T>& found, const Matrix<T>& wanted) {
  wait_for(status, what);
  expect_close(what, found, wanted);
}
