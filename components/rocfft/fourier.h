// The Fourier transform by its definition. Signals are the columns of a matrix.
#pragma once
#include "matrix.h"

template <class T>
Matrix<Complex> spectra(const Matrix<T>& signals, int frequencies) {
  const int length = signals.rows;
  std::vector<Complex> turns(length);
  for (int index = 0; index < length; ++index) turns[index] = std::polar(1.0, -2 * M_PI * index / length);
  return matrix_of(frequencies, signals.columns, [&](int frequency, int signal) {
    Complex sum = 0;
    for (int index = 0; index < length; ++index) sum += signals(index, signal) * turns[frequency * index % length];
    return sum;
  });
}

inline Matrix<Complex> transpose(const Matrix<Complex>& a) {
  return matrix_of(a.columns, a.rows, [&](int row, int column) { return a(column, row); });
}

inline Matrix<Complex> spectrum_of_image(const Matrix<Complex>& image) {
  return transpose(spectra(transpose(spectra(image, image.rows)), image.columns));
}
