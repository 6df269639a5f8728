// Usage: small-floats [--gpu]. Compares half, bf16 and fp8 with a reference, on the host or on the GPU.
// It compiles as HIP and as plain C++. With -DEXHAUSTIVE it takes every 16-bit input, and more functions.
#include "fp8.h"
#if defined(EXHAUSTIVE) && defined(__HIP__)
#include "device-functions.h"
#endif

int main(int argc, char**) {
  const bool gpu = argc > 1;
#ifdef EXHAUSTIVE
  // Twice all codes, and one launch more for the pairs of edges that come first.
  const size_t count = 2 * 65536 + samples_a_launch;
#else
  const size_t count = samples_a_launch;
#endif

  test<HalfConversions>("half", count, gpu);
  test<Bf16Conversions>("bf16", count, gpu);
  test<Operations<__hip_bfloat16, __hip_bfloat162>>("bf16", count, gpu);
#ifdef __HIP__
  test<Operations<__half, __half2>>("half", count, gpu);
  test<OlderBf16>("hip_bfloat16", count, gpu);
#endif

  test<Fp8Functions<__HIP_E5M2_FNUZ>>("e5m2_fnuz functions", count, gpu);
  test<Fp8Types<__hip_fp8_e5m2, __hip_fp8x2_e5m2, __hip_fp8x4_e5m2>>("e5m2 types", count, gpu);
#ifdef EXHAUSTIVE
  test<Fp8Functions<__HIP_E4M3>>("e4m3 functions", count, gpu);
  test<Fp8Functions<__HIP_E5M2>>("e5m2 functions", count, gpu);
  test<Fp8Functions<__HIP_E4M3_FNUZ>>("e4m3_fnuz functions", count, gpu);
  test<Fp8Types<__hip_fp8_e4m3, __hip_fp8x2_e4m3, __hip_fp8x4_e4m3>>("e4m3 types", count, gpu);
  test<Fp8Types<__hip_fp8_e4m3_fnuz, __hip_fp8x2_e4m3_fnuz, __hip_fp8x4_e4m3_fnuz>>("e4m3_fnuz types", count, gpu);
  test<Fp8Types<__hip_fp8_e5m2_fnuz, __hip_fp8x2_e5m2_fnuz, __hip_fp8x4_e5m2_fnuz>>("e5m2_fnuz types", count, gpu);
#ifdef __HIP__
  test<DeviceFunctions<__half, __half2>>("half", count, gpu);
  test<DeviceFunctions<__hip_bfloat16, __hip_bfloat162>>("bf16", count, gpu);
#endif
#endif
  return failures != 0;
}
