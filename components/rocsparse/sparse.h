// Matrices in compressed rows, made from dense ones so that the host can compute with those.
#pragma once
#include "matrix.h"

// About one entry in nine is kept, and all of the diagonal and of one row.
inline Matrix<double> thinned(const Matrix<double>& a) {
  return matrix_of(a.rows, a.columns, [&](int row, int column) {
    return row == column || row == a.rows - 7 || random_bits() % 9 == 0 ? a(row, column) : 0;
  });
}

struct Compressed {
  Shared<int> starts, columns;
  Shared<double> values;

  explicit Compressed(const Matrix<double>& a) {
    std::vector<int> row_starts{0}, places;
    std::vector<double> entries;
    for (int row = 0; row < a.rows; ++row) {
      for (int column = 0; column < a.columns; ++column) {
        if (a(row, column) != 0) places.push_back(column), entries.push_back(a(row, column));
      }
      row_starts.push_back(places.size());
    }
    starts.assign(row_starts.begin(), row_starts.end());
    columns.assign(places.begin(), places.end());
    values.assign(entries.begin(), entries.end());
  }

  int count() const { return values.size(); }

  // Leaves the sizes, for a routine to fill in the rest.
  Compressed blank() const {
    Compressed copy = *this;
    std::fill(copy.starts.begin(), copy.starts.end(), -1);
    std::fill(copy.columns.begin(), copy.columns.end(), -1);
    std::fill(copy.values.begin(), copy.values.end(), 0);
    return copy;
  }
};

inline void expect_compressed(const std::string& what, const Compressed& found, const Compressed& wanted) {
  expect_same(what + ", starts", found.starts, wanted.starts);
  expect_same(what + ", columns", found.columns, wanted.columns);
  expect_same(what + ", values", found.values, wanted.values);
}
