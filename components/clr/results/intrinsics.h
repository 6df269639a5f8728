// Integer intrinsics and complex numbers, with operands at the ends of their range.
#pragma once
#include <hip/hip_complex.h>

#include <climits>

#include "../check.h"

// Hides a value from the optimiser.
template <class T>
__device__ T opaque(T value) {
  volatile T copy = value;
  return copy;
}

// Each is an expression and its value.
#define INTEGER_CASES(CASE)                                               \
  CASE(__umul24(opaque(0xffffu), 0xffffu), 0xfffe0001u)                   \
  CASE(__mul24(opaque(0xffffff), 3), -3)                                  \
  CASE(__fns64(1ull << 40, opaque(40), 0), 40)                            \
  CASE(__fns64(1ull << 40, opaque(31), 0), -1)                            \
  CASE(__fns32(0x80000010, opaque(30), -1), 4)                            \
  CASE(__sad(opaque(INT_MAX), INT_MIN, 0), UINT_MAX)                      \
  CASE(__sad(INT_MIN, opaque(1), 0) >> 31, 1)                             \
  CASE(__usad(opaque(1u), UINT_MAX, 1), UINT_MAX)                         \
  CASE(__bitextract_u32(0xabcd0000, opaque(24), 16), 0xab)                \
  CASE(__bitextract_u64(0xabull << 56, opaque(56), 16), 0xab)             \
  CASE(__bitinsert_u32(0, UINT_MAX, 1, opaque(31)), 0xfffffffeu)          \
  CASE(__mul64hi(opaque(LLONG_MIN), 6), -3)                               \
  CASE(__rhadd(opaque(INT_MAX), INT_MAX), INT_MAX)                        \
  CASE(__funnelshift_lc(1, 2, opaque(40)), 1)

// Powers of two keep these exact. `one` is 1.
#define COMPLEX_CASES(CASE)                                                                       \
  CASE(hipCabsf({0x3p100f * one, 0x4p100f}) / 0x1p100f, 5)                                        \
  CASE(hipCabsf({0x3p-100f * one, 0x4p-100f}) * 0x1p100f, 5)                                      \
  CASE(hipCabs({0x3p600 * one, 0x4p600}) / 0x1p600, 5)                                            \
  CASE(hipCdivf({-0x5p100f * one, 0xap100f}, {0x1p100f, 0x2p100f}).x, 3)                          \
  CASE(hipCdivf({-0x5p-100f * one, 0xap-100f}, {0x1p-101f, 0x2p-101f}).y, 8)                      \
  CASE(hipCdiv({-0x5p600 * one, 0xap600}, {0x1p600, 0x2p600}).y, 4)                               \
  CASE(hipCdiv({0.0 * one, 0}, {1, 2}).x, 0)

__global__ void run_intrinsics(double* found, float one) {
#define STORE(expression, wanted) *found++ = double(expression);
  INTEGER_CASES(STORE)
  COMPLEX_CASES(STORE)
}

inline void test_intrinsics() {
  double* found = allocate<double>(64);
  volatile float one = 1;
  run_intrinsics<<<1, 1>>>(found, one);
  finish("intrinsics");
#define COMPARE(expression, wanted) expect_equal<double>(#expression, 0, *found++, wanted);
  INTEGER_CASES(COMPARE)
#define COMPARE_BOTH(expression, wanted)                                                    \
  expect(std::fabs(*found - wanted) < 1e-5, #expression, 0, *found, wanted), ++found;       \
  expect(std::fabs(expression - wanted) < 1e-5, #expression " on the host", 0, expression, wanted);
  COMPLEX_CASES(COMPARE_BOTH)
}
