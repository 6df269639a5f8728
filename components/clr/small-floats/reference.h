// Floating-point formats, by arithmetic on doubles. Nothing here uses HIP's conversions.
#pragma once
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdint>
#include <limits>

enum class Specials {
  ieee,          // the greatest exponent is for infinities and NaN
  only_nan,      // the greatest code is NaN
  unsigned_zero  // the code of -0 is NaN
};

enum class Rounding { nearest, to_zero, down, up };

struct Format {
  int exponent_bits, fraction_bits;
  Specials specials;

  constexpr int bits() const { return 1 + exponent_bits + fraction_bits; }
  constexpr uint64_t sign() const { return uint64_t(1) << (bits() - 1); }
  constexpr uint64_t implicit_one() const { return uint64_t(1) << fraction_bits; }
  constexpr int least_exponent() const { return 2 - (1 << (exponent_bits - 1)) - (specials == Specials::unsigned_zero); }
  constexpr uint64_t nan() const { return specials == Specials::unsigned_zero ? sign() : sign() - 1; }

  constexpr uint64_t greatest() const {
    if (specials == Specials::ieee) return sign() - implicit_one() - 1;
    return sign() - (specials == Specials::only_nan ? 2 : 1);
  }

  constexpr bool is_nan(uint64_t code) const {
    if (specials == Specials::unsigned_zero) return code == sign();
    return code % sign() > greatest() + (specials == Specials::ieee);
  }

  __host__ __device__ double decode(uint64_t code) const {
    if (is_nan(code)) return NAN;
    uint64_t magnitude = code & (sign() - 1), fraction = code & (implicit_one() - 1);
    int exponent = int(magnitude >> fraction_bits);
    double value = exponent ? std::ldexp(double(implicit_one() + fraction), least_exponent() + exponent - 1 - fraction_bits)
                            : std::ldexp(double(fraction), least_exponent() - fraction_bits);
    if (magnitude > greatest()) value = INFINITY;
    return code & sign() ? -value : value;
  }

  __host__ __device__ uint64_t encode(double value, Rounding rounding = Rounding::nearest, bool saturate = false) const {
    if (std::isnan(value)) return nan();
    bool is_negative = std::signbit(value);
    bool away = rounding == (is_negative ? Rounding::down : Rounding::up);
    uint64_t magnitude = value == 0 ? 0 : greatest() + 1;
    if (value != 0 && !std::isinf(value)) {
      int exponent = std::ilogb(value) > least_exponent() ? std::ilogb(value) : least_exponent();
      double steps = std::ldexp(std::fabs(value), fraction_bits - exponent);
      steps = rounding == Rounding::nearest ? std::rint(steps) : away ? std::ceil(steps) : std::floor(steps);
      magnitude = uint64_t(exponent - least_exponent()) * implicit_one() + uint64_t(steps);
      saturate |= rounding != Rounding::nearest && !away;
    }
    if (magnitude > greatest() && !saturate && specials != Specials::ieee) return nan();
    if (magnitude > greatest()) magnitude = greatest() + !saturate;
    if (magnitude == 0 && specials == Specials::unsigned_zero) return 0;
    return is_negative ? magnitude | sign() : magnitude;
  }
};

constexpr Format f64{11, 52, Specials::ieee}, f32{8, 23, Specials::ieee};
constexpr Format f16{5, 10, Specials::ieee}, bf16{8, 7, Specials::ieee};
constexpr Format e4m3{4, 3, Specials::only_nan}, e5m2{5, 2, Specials::ieee};
constexpr Format e4m3_fnuz{4, 3, Specials::unsigned_zero}, e5m2_fnuz{5, 2, Specials::unsigned_zero};

// CUDA's rule: saturate, and turn NaN into 0, or into only the top bit of a 64-bit type.
template <class Integer>
Integer to_integer(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return Integer(sizeof(Integer) == 8 ? uint64_t(1) << 63 : 0);
  if (value >= double(Limits::max())) return Limits::max();
  return value <= double(Limits::min()) ? Limits::min() : Integer(value);
}

// Close enough to x * y + z to round as it does, if the operands have at most 16 bits.
inline double fused(double x, double y, double z) {
  double product = x * y, sum = product + z;
  double lost = std::fabs(product) > std::fabs(z) ? z - (sum - product) : product - (sum - z);
  if (!std::isfinite(sum) || lost == 0) return sum;
  // The true sum is no tie. Only a double of few bits can look like one, and its neighbour does not.
  return double(float(sum)) == sum ? std::nextafter(sum, lost * INFINITY) : sum;
}

inline double saturated(double x) { return x > 1 ? 1 : x > 0 ? x : 0; }

// Both ignore a NaN, and put -0 below +0.
inline double maximum(double x, double y) { return std::isnan(y) || x > y || (x == y && std::signbit(y)) ? x : y; }
inline double minimum(double x, double y) { return -maximum(-x, -y); }
