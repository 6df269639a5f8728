// The functions and types of the four fp8 formats.
#pragma once
#include <hip/hip_fp8.h>

#include "conversions.h"

// The virtual GPU lacks the instructions for fp8, so code that has them runs only with a model of them.
#if HIP_FP8_CVT_FAST_PATH && !defined(HAS_MODEL_OF_FP8_INSTRUCTIONS)
constexpr bool can_run_fp8 = false;
#else
constexpr bool can_run_fp8 = true;
#endif

constexpr Format format_of(__hip_fp8_interpretation_t kind) {
  return kind == __HIP_E4M3 ? e4m3 : kind == __HIP_E5M2 ? e5m2 : kind == __HIP_E4M3_FNUZ ? e4m3_fnuz : e5m2_fnuz;
}

// Wider operands, as halves (h), as bf16 (g), and as the doubles that they stand for.
#define WIDER_OPERANDS                                                                                   \
  const uint32_t two = sample.any16 | uint32_t(uint16_t(sample.any16 * 31421)) << 16;                    \
  [[maybe_unused]] const auto h = from_bits<__half2>(two);                                               \
  [[maybe_unused]] const auto g = from_bits<__hip_bfloat162>(two);                                       \
  [[maybe_unused]] const double h_low = f16.decode(sample.any16), h_high = f16.decode(two >> 16),        \
                                g_low = bf16.decode(sample.any16), g_high = bf16.decode(two >> 16);      \
  const float single = sample.single;                                                                    \
  const double wide = sample.wide

template <__hip_fp8_interpretation_t kind>
struct Fp8Functions {
  static constexpr bool is_on_gpu = can_run_fp8;
  static constexpr Format format = format_of(kind);

  __host__ __device__ static void run(const Sample& sample, Results& results) {
    WIDER_OPERANDS;
#pragma GCC unroll 1
    for (int saturates = 0; saturates < 2; ++saturates) {
      const auto mode = saturates ? __HIP_SATFINITE : __HIP_NOSAT;
#define NARROWED(...) format, {__VA_ARGS__}, Rounding::nearest, saturates
      CASE(__hip_cvt_float_to_fp8(single, mode, kind), NARROWED(single));
      CASE(__hip_cvt_double_to_fp8(wide, mode, kind), NARROWED(wide));
      CASE(__hip_cvt_halfraw_to_fp8(h.x, mode, kind), NARROWED(h_low));
      CASE(__hip_cvt_bfloat16raw_to_fp8(g.x, mode, kind), NARROWED(g_low));
      CASE(__hip_cvt_float2_to_fp8x2(float2(single, -2 * single), mode, kind), NARROWED(single, -2 * single));
      CASE(__hip_cvt_double2_to_fp8x2(double2(wide, -2 * wide), mode, kind), NARROWED(wide, -2 * wide));
      CASE(__hip_cvt_halfraw2_to_fp8x2(h, mode, kind), NARROWED(h_low, h_high));
      CASE(__hip_cvt_bfloat16raw2_to_fp8x2(g, mode, kind), NARROWED(g_low, g_high));
    }
    CASE(__hip_cvt_fp8_to_halfraw(uchar(sample.code[0]), kind), f16, {format.decode(sample.code[0])});
    CASE(__hip_cvt_fp8x2_to_halfraw2(sample.any16, kind), f16,
         {format.decode(sample.any16 & 255), format.decode(sample.any16 >> 8)});
  }
};

template <class T, class Two, class Four>
struct Fp8Types {
  static constexpr Format format = format_of(T::__default_interpret);
  // A GPU with instructions for one family of formats lacks the other's types.
  static constexpr bool is_fnuz = format.specials == Specials::unsigned_zero;
  static constexpr bool is_on_gpu = can_run_fp8 && (is_fnuz ? HIP_FP8_TYPE_FNUZ : HIP_FP8_TYPE_OCP);

  __host__ __device__ static void run(const Sample& sample, Results& results) {
    WIDER_OPERANDS;
    [[maybe_unused]] const bool saturates = true;
    CASE(T(single), NARROWED(single));
    CASE(T(wide), NARROWED(wide));
    CASE(T(h.x), NARROWED(h_low));
    CASE(T(g.x), NARROWED(g_low));
    CASE(Four(h, __half2(h.y, h.y)), NARROWED(h_low, h_high, h_high, h_high));
    CASE(Four(g, __hip_bfloat162(g.y, g.y)), NARROWED(g_low, g_high, g_high, g_high));
#ifdef EXHAUSTIVE
    CASE(Two(float2(single, -2 * single)), NARROWED(single, -2 * single));
    CASE(Two(double2(wide, -2 * wide)), NARROWED(wide, -2 * wide));
    CASE(Two(h), NARROWED(h_low, h_high));
    CASE(Two(g), NARROWED(g_low, g_high));
    CASE(Four(float4(single, 2 * single, 4 * single, -single)), NARROWED(single, 2 * single, 4 * single, -single));
    CASE(Four(double4(wide, 2 * wide, 4 * wide, -wide)), NARROWED(wide, 2 * wide, 4 * wide, -wide));
#define NARROWED_INTEGER(Integer) CASE(T(Integer(sample.integer)), NARROWED(double(Integer(sample.integer))))
    NARROWED_INTEGER(short);
    NARROWED_INTEGER(ushort);
    NARROWED_INTEGER(int);
    NARROWED_INTEGER(uint);
    NARROWED_INTEGER(long);
    NARROWED_INTEGER(ulong);
#endif

    const uint32_t codes = sample.code[0] | sample.code[1] << 8 | sample.code[2] << 16 | uint32_t(sample.code[3]) << 24;
    const T a = from_bits<T>(codes);
    const float4 four = from_bits<Four>(codes);
    [[maybe_unused]] const double x = format.decode(sample.code[0]), y = format.decode(sample.code[1]);
    CASE(float(a), f32, {x});
    CASE(double(a), f64, {x});
    CASE(a.operator __half(), f16, {x});
    CASE(a.operator __hip_bfloat16(), bf16, {x});
    CASE(bool(a), x != 0);
    CASE(from_bits<Two>(codes).operator float2(), f32, {x, y});
    CASE(from_bits<Two>(codes).operator __half2(), f16, {x, y});
    CASE(float2(four.x, four.y), f32, {x, y});
    CASE(float2(four.z, four.w), f32, {format.decode(sample.code[2]), format.decode(sample.code[3])});
    // These types turn NaN into 0 at every width.
#define WIDENED_TO_INTEGER(Integer) CASE(Integer(a), std::isnan(x) ? 0 : to_integer<Integer>(x))
    EACH_INTEGER(WIDENED_TO_INTEGER);
  }
};
