// hipFFT answers with the version of the rocFFT that it has loaded. With --gpu, also transforms an
// impulse, whose spectrum goes once round the unit circle.
#include <hip/hip_runtime.h>
#include <hipfft/hipfft.h>
#include <rocfft/rocfft-version.h>

#include <cmath>

int main(int argc, char**) {
  int patch = 0;
  if (hipfftGetProperty(HIPFFT_PATCH_LEVEL, &patch) != HIPFFT_SUCCESS || patch != rocfft_version_patch) return 1;
  if (argc == 1) return 0;

  const int length = 64;
  hipfftComplex* values = nullptr;
  hipfftHandle plan;
  if (hipHostMalloc(&values, length * sizeof *values) || hipfftPlan1d(&plan, length, HIPFFT_C2C, 1)) return 1;
  for (int index = 0; index < length; ++index) values[index] = hipfftComplex(index == 1, 0);
  if (hipfftExecC2C(plan, values, values, HIPFFT_FORWARD) || hipDeviceSynchronize()) return 1;

  for (int index = 0; index < length; ++index) {
    double angle = -2 * M_PI * index / length;
    if (!(std::hypot(values[index].x - std::cos(angle), values[index].y - std::sin(angle)) < 1e-5)) return 1;
  }
  return 0;
}
