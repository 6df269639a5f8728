// Asks rocFFT for its version. With --gpu, also compares transforms with their definition.
#include <rocfft/rocfft-version.h>
#include <rocfft/rocfft.h>

#include "fourier.h"

// Transforms each column, or with two dimensions the whole matrix.
template <class In, class Out>
static void transform(const std::string& what, rocfft_transform_type type, size_t dimensions, Matrix<In> input, const Matrix<Out>& wanted) {
  Matrix<Out> output(wanted.rows, wanted.columns);
  const size_t lengths[] = {size_t(std::max(input.rows, output.rows)), size_t(input.columns)};
  const size_t in_strides[] = {1, size_t(input.stride)}, out_strides[] = {1, size_t(output.stride)};
  const bool is_image = dimensions == 2, from_real = std::is_same_v<In, double>, to_real = std::is_same_v<Out, double>;
  const auto complex = from_real || to_real ? rocfft_array_type_hermitian_interleaved : rocfft_array_type_complex_interleaved;

  rocfft_plan_description layout;
  wait_for(rocfft_plan_description_create(&layout), what);
  wait_for(rocfft_plan_description_set_data_layout(layout, from_real ? rocfft_array_type_real : complex, to_real ? rocfft_array_type_real : complex,
                                                   nullptr, nullptr, dimensions, in_strides, is_image ? input.values.size() : input.stride,
                                                   dimensions, out_strides, is_image ? output.values.size() : output.stride),
           what);
  rocfft_plan plan;
  wait_for(rocfft_plan_create(&plan, rocfft_placement_notinplace, type, rocfft_precision_double, dimensions, lengths, is_image ? 1 : input.columns, layout),
           what);
  void *from = input.data(), *to = output.data();
  expect_result(what, rocfft_execute(plan, &from, &to, nullptr), output, wanted);
  wait_for(rocfft_plan_destroy(plan) || rocfft_plan_description_destroy(layout), what);
}

int main(int argc, char**) {
  char version[100];
  if (rocfft_get_version_string(version, sizeof version) || std::atoi(version) != rocfft_version_major) return 1;
  if (argc == 1) return 0;

  wait_for(rocfft_setup(), "rocfft_setup");
  // 360 has small factors, and the prime 101 takes Bluestein's method.
  for (int length : {360, 101}) {
    auto signals = random_matrix<Complex>(length, 37);
    transform("the transform of length " + std::to_string(length), rocfft_transform_type_complex_forward, 1, signals, spectra(signals, length));
  }
  auto image = random_matrix<Complex>(45, 75);
  transform("the transform of an image", rocfft_transform_type_complex_forward, 2, image, spectrum_of_image(image));
  auto real = random_matrix(75, 37);
  transform("the real transform", rocfft_transform_type_real_forward, 1, real, spectra(real, 38));
  transform("the inverse real transform", rocfft_transform_type_real_inverse, 1, spectra(real, 38), 75 * real);
  wait_for(rocfft_cleanup(), "rocfft_cleanup");
  return failures != 0;
}
