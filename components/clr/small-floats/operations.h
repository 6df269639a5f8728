// Arithmetic and comparisons of half and bf16, and of their pairs.
#pragma once
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#ifdef __HIP__
#include <hip/hip_bfloat16.h>
#endif

#include "cases.h"

// The operands as a, b and c, as pairs p, q and r, and as doubles: x, y and z, with X, Y and Z above them.
#define OPERANDS(T, Pair)                                                                                         \
  [[maybe_unused]] const T a = from_bits<T>(sample.code[0]), b = from_bits<T>(sample.code[1]),                    \
                           c = from_bits<T>(sample.code[2]);                                                      \
  [[maybe_unused]] const Pair p = from_bits<Pair>(sample.code[0] | uint64_t(sample.code[3]) << 16),               \
                              q = from_bits<Pair>(sample.code[1] | uint64_t(sample.code[4]) << 16),               \
                              r = from_bits<Pair>(sample.code[2] | uint64_t(sample.code[5]) << 16);               \
  [[maybe_unused]] const double x = format.decode(sample.code[0]), y = format.decode(sample.code[1]),             \
                                z = format.decode(sample.code[2]), X = format.decode(sample.code[3]),             \
                                Y = format.decode(sample.code[4]), Z = format.decode(sample.code[5])

template <class T>
__host__ __device__ T& temporary(T&& value) {
  return value;
}

// Applies ++ or -- after a variable, and gives the variable.
template <class T>
__host__ __device__ T after_postfix(T value, bool increments) {
  increments ? value++ : value--;
  return value;
}

// For a single value, `wanted` ignores its second argument.
#define ARITHMETIC_OPERATORS(T, a, b, wanted)              \
  CASE(a + b, wanted(x + y, X + Y));                       \
  CASE(a - b, wanted(x - y, X - Y));                       \
  CASE(a * b, wanted(x * y, X * Y));                       \
  CASE(a / b, wanted(x / y, X / Y));                       \
  CASE(temporary(T(a)) += b, wanted(x + y, X + Y));        \
  CASE(temporary(T(a)) -= b, wanted(x - y, X - Y));        \
  CASE(temporary(T(a)) *= b, wanted(x * y, X * Y));        \
  CASE(temporary(T(a)) /= b, wanted(x / y, X / Y));        \
  CASE(+a, wanted(x, X));                                  \
  CASE(-a, wanted(-x, -X));                                \
  CASE(++temporary(T(a)), wanted(x + 1, X + 1));           \
  CASE(--temporary(T(a)), wanted(x - 1, X - 1));           \
  CASE(temporary(T(a))++, wanted(x, X));                   \
  CASE(temporary(T(a))--, wanted(x, X));                   \
  CASE(after_postfix(a, true), wanted(x + 1, X + 1));      \
  CASE(after_postfix(a, false), wanted(x - 1, X - 1))
#define ONE(low, high) format, {low}
#define TWO(low, high) format, {double(low), double(high)}

// Where != is true for NaN, the ordered comparison is not.
inline bool eq(double x, double y) { return x == y; }
inline bool ne(double x, double y) { return x < y || x > y; }
inline bool lt(double x, double y) { return x < y; }
inline bool le(double x, double y) { return x <= y; }
inline bool gt(double x, double y) { return x > y; }
inline bool ge(double x, double y) { return x >= y; }
#define UNORDERED(name, x, y) (name(x, y) || std::isunordered(x, y))
#define EACH_COMPARISON(DO) DO(eq); DO(ne); DO(lt); DO(le); DO(gt); DO(ge)

template <class T, class Pair>
struct Operations {
  static constexpr bool is_on_gpu = true, is_half = std::is_same_v<T, __half>;
  static constexpr Format format = is_half ? f16 : bf16;

  __host__ __device__ static void run(const Sample& sample, Results& results) {
    OPERANDS(T, Pair);
    ARITHMETIC_OPERATORS(T, a, b, ONE);
    ARITHMETIC_OPERATORS(Pair, p, q, TWO);
    CASE(__hadd(a, b), format, {x + y});
    CASE(__hsub(a, b), format, {x - y});
    CASE(__hmul(a, b), format, {x * y});
    CASE(__hdiv(a, b), format, {x / y});
    CASE(__hneg(a), format, {-x});
    CASE(__habs(a), format, {std::fabs(x)});
    CASE(__hmax(a, b), format, {maximum(x, y)});
    CASE(__hmin(a, b), format, {minimum(x, y)});
    CASE(__hadd2(p, q), format, {x + y, X + Y});
    CASE(__hsub2(p, q), format, {x - y, X - Y});
    CASE(__hmul2(p, q), format, {x * y, X * Y});
    CASE(__h2div(p, q), format, {x / y, X / Y});
    CASE(__hneg2(p), format, {-x, -X});
    CASE(__habs2(p), format, {std::fabs(x), std::fabs(X)});
    GPU_CASE(__hfma(a, b, c), format, {fused(x, y, z)});
    GPU_CASE(__hfma2(p, q, r), format, {fused(x, y, z), fused(X, Y, Z)});

    CASE(a == b, x == y);
    CASE(a != b, x != y);
    CASE(a < b, x < y);
    CASE(a <= b, x <= y);
    CASE(a > b, x > y);
    CASE(a >= b, x >= y);
    CASE(p == q, x == y && X == Y);
    CASE(p != q, x != y || X != Y);  // HIP's rule. In CUDA both halves must differ.
    CASE(p < q, x < y && X < Y);
    CASE(p <= q, x <= y && X <= Y);
    CASE(p > q, x > y && X > Y);
    CASE(p >= q, x >= y && X >= Y);
#define COMPARISON(name)                                     \
  CASE(__h##name(a, b), name(x, y));                         \
  CASE(__h##name##u(a, b), UNORDERED(name, x, y));           \
  CASE(__h##name##2(p, q), TWO(name(x, y), name(X, Y)));     \
  CASE(__hb##name##2(p, q), name(x, y) && name(X, Y));       \
  CASE(__hb##name##u2(p, q), UNORDERED(name, x, y) && UNORDERED(name, X, Y))
    EACH_COMPARISON(COMPARISON);
    CASE(__hisnan(a), std::isnan(x));
    CASE(__hisinf(a), (x == INFINITY) - (x == -INFINITY));
    CASE(__hisnan2(p), TWO(std::isnan(x), std::isnan(X)));
    CASE(__lowhigh2highlow(p), format, {X, x});

    if constexpr (is_half) {
#define UNORDERED_PAIR(name) CASE(__h##name##u2(p, q), TWO(UNORDERED(name, x, y), UNORDERED(name, X, Y)))
      EACH_COMPARISON(UNORDERED_PAIR);
      GPU_CASE(__hisinf2(p), TWO(std::isinf(x), std::isinf(X)));
      CASE(__hmax_nan(a, b), format, {std::isunordered(x, y) ? NAN : maximum(x, y)});
      CASE(__hmin_nan(a, b), format, {std::isunordered(x, y) ? NAN : minimum(x, y)});
      CASE(__hadd_sat(a, b), format, {saturated(x + y)});
      CASE(__hsub_sat(a, b), format, {saturated(x - y)});
      CASE(__hmul_sat(a, b), format, {saturated(x * y)});
      CASE(__hadd2_sat(p, q), format, {saturated(x + y), saturated(X + Y)});
      CASE(__hsub2_sat(p, q), format, {saturated(x - y), saturated(X - Y)});
      CASE(__hmul2_sat(p, q), format, {saturated(x * y), saturated(X * Y)});
      GPU_CASE(__hfma_sat(a, b, c), format, {saturated(fused(x, y, z))});
      GPU_CASE(__hfma2_sat(p, q, r), format, {saturated(fused(x, y, z)), saturated(fused(X, Y, Z))});
    } else {
      CASE(__hmax2(p, q), format, {maximum(x, y), maximum(X, Y)});
      CASE(__hmin2(p, q), format, {minimum(x, y), minimum(X, Y)});
    }
  }
};

#ifdef __HIP__
// hip_bfloat16 is the older type, of hip_bfloat16.h.
struct OlderBf16 {
  static constexpr bool is_on_gpu = true;
  static constexpr Format format = bf16;

  __host__ __device__ static void run(const Sample& sample, Results& results) {
    using T = hip_bfloat16;
    OPERANDS(T, uint32_t);
    ARITHMETIC_OPERATORS(T, a, b, ONE);
    CASE(a == b, x == y);
    CASE(a != b, x != y);
    CASE(a < b, x < y);
    CASE(a <= b, x <= y);
    CASE(a > b, x > y);
    CASE(a >= b, x >= y);
    CASE(std::isinf(a), std::isinf(x));
    CASE(std::isnan(a), std::isnan(x));
    CASE(std::iszero(a), x == 0);
    CASE(float(a), f32, {x});
    CASE(T(sample.single), bf16, {sample.single});
    CASE(T() = sample.single, bf16, {sample.single});
    CASE(T::round_to_bfloat16(sample.single), bf16, {sample.single});
    CASE(T(sample.single, T::truncate), bf16, {sample.single}, Rounding::to_zero);
    CASE(T::round_to_bfloat16(sample.single, T::truncate), bf16, {sample.single}, Rounding::to_zero);
  }
};
#endif
