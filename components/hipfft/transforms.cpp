// hipFFT answers with the version of the rocFFT that it has loaded. With --gpu, also compares transforms with their definition.
#include <hipfft/hipfft.h>
#include <rocfft/rocfft-version.h>

#include "fourier.h"

using Z = hipfftDoubleComplex;

template <class In>
static hipfftHandle plan_for_columns(hipfftType type, Matrix<In>& input, Matrix<Complex>& output) {
  hipfftHandle plan;
  wait_for(hipfftPlanMany(&plan, 1, &input.rows, &input.stride, 1, input.stride, &output.stride, 1, output.stride, type, input.columns), "a plan");
  return plan;
}

int main(int argc, char**) {
  int patch = 0;
  if (hipfftGetProperty(HIPFFT_PATCH_LEVEL, &patch) != HIPFFT_SUCCESS || patch != rocfft_version_patch) return 1;
  if (argc == 1) return 0;

  const int length = 75, count = 37;
  auto signals = random_matrix<Complex>(length, count), found = signals;
  hipfftHandle plan = plan_for_columns(HIPFFT_Z2Z, found, found);
  expect_result("the transform", hipfftExecZ2Z(plan, found.data<Z>(), found.data<Z>(), HIPFFT_FORWARD), found, spectra(signals, length));
  expect_result("the inverse transform", hipfftExecZ2Z(plan, found.data<Z>(), found.data<Z>(), HIPFFT_BACKWARD), found, length * signals);
  wait_for(hipfftDestroy(plan), "hipfftDestroy");

  auto real = random_matrix(length, count);
  auto wanted = spectra(real, length / 2 + 1);
  plan = plan_for_columns(HIPFFT_D2Z, real, found);
  expect_result("the real transform", hipfftExecD2Z(plan, real.data(), found.data<Z>()), found, wanted);
  wait_for(hipfftDestroy(plan), "hipfftDestroy");
  return failures != 0;
}
