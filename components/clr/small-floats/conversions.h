// Conversions from and to half and bf16, and moves between their pairs.
#pragma once
#include "operations.h"

using uchar = unsigned char;
using schar = signed char;
using llong = long long;
using ullong = unsigned long long;

#define TO_INTEGER(Integer) CASE(Integer(a), to_integer<Integer>(x))
#define EACH_INTEGER(DO) \
  DO(char); DO(schar); DO(uchar); DO(short); DO(ushort); DO(int); DO(uint); DO(long); DO(ulong); DO(llong); DO(ullong)
#define FROM_INTEGER(Integer)                                                        \
  CASE(T(Integer(sample.integer)), format, {double(Integer(sample.integer))});       \
  CASE(T() = Integer(sample.integer), format, {double(Integer(sample.integer))})

struct HalfConversions {
  static constexpr bool is_on_gpu = true;
  static constexpr Format format = f16;

  __host__ __device__ static void run(const Sample& sample, Results& results) {
    using T = __half;
    OPERANDS(T, __half2);
    const float single = sample.single;
    CASE(T(single), f16, {single});
    CASE(T() = single, f16, {single});
    CASE(T(sample.wide), f16, {sample.wide});
    CASE(T() = sample.wide, f16, {sample.wide});
    CASE(__float2half(single), f16, {single});
    CASE(__float2half_rn(single), f16, {single});
    CASE(__float2half_rz(single), f16, {single}, Rounding::to_zero);
    CASE(__float2half_rd(single), f16, {single}, Rounding::down);
    CASE(__float2half_ru(single), f16, {single}, Rounding::up);
    CASE(__float2half2_rn(single), f16, {single, single});
    CASE(__floats2half2_rn(single, -single), f16, {single, -single});
    CASE(float(a), f32, {x});
    CASE(double(a), f64, {x});
    CASE(__half2float(a), f32, {x});
    CASE(__low2float(p), f32, {x});
    CASE(__high2float(p), f32, {X});
    CASE(__half2(a, b), f16, {x, y});
    CASE(T(__half_raw(a)), f16, {x});
    CASE(__half2() = __half2_raw(p), f16, {x, X});

// Other compilers get a type that has only the above.
#ifdef __HIP__
    CASE(__float22half2_rn(float2(single, -single)), f16, {single, -single});
    CASE(__half22float2(p), f32, {x, X});
    CASE(make_half2(a, b), f16, {x, y});
    CASE(__halves2half2(a, b), f16, {x, y});
    CASE(__half2half2(a), f16, {x, x});
    CASE(__low2half(p), f16, {x});
    CASE(__high2half(p), f16, {X});
    CASE(__low2half2(p), f16, {x, x});
    CASE(__high2half2(p), f16, {X, X});
    CASE(__lows2half2(p, q), f16, {x, y});
    CASE(__highs2half2(p, q), f16, {X, Y});
    CASE(__half_as_short(a), short(sample.code[0]));
    CASE(__half_as_ushort(a), sample.code[0]);
    CASE(__short_as_half(short(sample.code[0])), f16, {x});
    CASE(__ushort_as_half(sample.code[0]), f16, {x});
    CASE(bool(a), x != 0);
    EACH_INTEGER(TO_INTEGER);
    EACH_INTEGER(FROM_INTEGER);

#define ONE_ROUNDING(name, Integer, suffix, function, rounding)                  \
  GPU_CASE(__half2##name##suffix(a), to_integer<Integer>(std::function(x)));     \
  GPU_CASE(__##name##2half##suffix(Integer(sample.integer)), f16, {double(Integer(sample.integer))}, Rounding::rounding)
#define EACH_ROUNDING(name, Integer)                  \
  ONE_ROUNDING(name, Integer, _rn, rint, nearest);    \
  ONE_ROUNDING(name, Integer, _rz, trunc, to_zero);   \
  ONE_ROUNDING(name, Integer, _rd, floor, down);      \
  ONE_ROUNDING(name, Integer, _ru, ceil, up)
    EACH_ROUNDING(short, short);
    EACH_ROUNDING(ushort, ushort);
    EACH_ROUNDING(int, int);
    EACH_ROUNDING(uint, uint);
    EACH_ROUNDING(ll, llong);
    EACH_ROUNDING(ull, ullong);
#endif
  }
};

struct Bf16Conversions {
  static constexpr bool is_on_gpu = true;
  static constexpr Format format = bf16;

  __host__ __device__ static void run(const Sample& sample, Results& results) {
    using T = __hip_bfloat16;
    OPERANDS(T, __hip_bfloat162);
    const float single = sample.single;
    CASE(T(single), bf16, {single});
    CASE(T() = single, bf16, {single});
    CASE(T(sample.wide), bf16, {sample.wide});
    CASE(T() = sample.wide, bf16, {sample.wide});
    CASE(__float2bfloat16(single), bf16, {single});
    CASE(__double2bfloat16(sample.wide), bf16, {sample.wide});
    CASE(__float22bfloat162_rn(float2(single, -single)), bf16, {single, -single});
    CASE(float(a), f32, {x});
    CASE(__bfloat162float(a), f32, {x});
    CASE(__bfloat1622float2(p), f32, {x, X});
    CASE(__low2float(p), f32, {x});
    CASE(__high2float(p), f32, {X});
    CASE(__halves2bfloat162(a, b), bf16, {x, y});
    CASE(__bfloat162bfloat162(a), bf16, {x, x});
    CASE(__low2bfloat16(p), bf16, {x});
    CASE(__high2bfloat16(p), bf16, {X});
    CASE(__low2bfloat162(p), bf16, {x, x});
    CASE(__high2bfloat162(p), bf16, {X, X});
    CASE(__lows2bfloat162(p, q), bf16, {x, y});
    CASE(__highs2bfloat162(p, q), bf16, {X, Y});
    CASE(T() = __hip_bfloat16_raw(a), bf16, {x});
    CASE(__hip_bfloat162() = __hip_bfloat162_raw(p), bf16, {x, X});
    CASE(__bfloat16_as_short(a), short(sample.code[0]));
    CASE(__bfloat16_as_ushort(a), sample.code[0]);
    CASE(__short_as_bfloat16(short(sample.code[0])), bf16, {x});
    CASE(__ushort_as_bfloat16(sample.code[0]), bf16, {x});
    CASE(bool(a), x != 0);
    EACH_INTEGER(TO_INTEGER);
    FROM_INTEGER(short);
    FROM_INTEGER(ushort);
    FROM_INTEGER(int);
    FROM_INTEGER(uint);
  }
};
