// Compares the device library's reductions and scans over a wave, in every type, with the host's.
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <type_traits>

#include "check.h"

static int lanes = 0;

template <class T>
struct Lane {
  T input, total, inclusive, exclusive;
};

// Small whole numbers are exact in every floating-point type, in whatever order they are added.
// In each wave one lane is the least and another the greatest, so a lane that is left out shows.
template <class T>
static T input(int wave, int lane, bool is_bitwise) {
  static std::mt19937_64 random;
  if constexpr (std::is_integral_v<T>) {
    T bit = T(uint64_t(1) << (lane * 5 + wave) % (8 * sizeof(T)));
    if (is_bitwise) return wave % 2 ? bit : T(~bit);
    T unit = std::numeric_limits<T>::max() / 2048, offset = std::is_signed_v<T> ? 16 : 0;
    int steps = lane == wave ? 0 : lane == (wave + 7) % lanes ? 31 : 2 + random() % 28;
    return (steps - offset) * unit + T(random() % unit);
  } else {
    return T(lane == wave ? -16 : lane == (wave + 7) % lanes ? 16 : int(random() % 31) - 15);
  }
}

template <class T, class Combine>
static void compare(const char* name, void (*kernel)(Lane<T>*), T identity, bool is_bitwise, Combine combine) {
  Lane<T>* all = allocate<Lane<T>>(lanes * lanes);
  for (int index = 0; index < lanes * lanes; ++index) all[index].input = input<T>(index / lanes, index % lanes, is_bitwise);
  kernel<<<lanes, lanes>>>(all);
  finish(name);

  for (int first = 0; first < lanes * lanes; first += lanes) {
    T running = identity;
    for (int index = first; index < first + lanes; ++index) {
      T before = running;
      running = combine(running, all[index].input);
      std::string scan = std::string("scan with ") + name;
      if (!expect_equal(("exclusive " + scan).c_str(), index, all[index].exclusive, before)) return;
      if (!expect_equal(("inclusive " + scan).c_str(), index, all[index].inclusive, running)) return;
    }
    std::string reduction = std::string("reduction with ") + name;
    for (int index = first; index < first + lanes; ++index) {
      if (!expect_equal(reduction.c_str(), index, all[index].total, running)) return;
    }
  }
}

template <class T>
constexpr T greatest = std::is_integral_v<T> ? std::numeric_limits<T>::max() : T(INFINITY);
template <class T>
constexpr T least = std::is_integral_v<T> ? std::numeric_limits<T>::min() : T(-INFINITY);

#define NUMERIC(EACH, T, SUFFIX)                       \
  EACH(T, add_##SUFFIX, 0, false, a + b)               \
  EACH(T, min_##SUFFIX, greatest<T>, false, a < b ? a : b) \
  EACH(T, max_##SUFFIX, least<T>, false, a < b ? b : a)
#define INTEGER(EACH, T, SUFFIX)            \
  NUMERIC(EACH, T, SUFFIX)                  \
  EACH(T, and_##SUFFIX, ~T(0), true, a & b) \
  EACH(T, or_##SUFFIX, 0, true, a | b)      \
  EACH(T, xor_##SUFFIX, 0, true, a ^ b)
#define ALL(EACH)              \
  NUMERIC(EACH, _Float16, f16) \
  NUMERIC(EACH, float, f32)    \
  NUMERIC(EACH, double, f64)   \
  INTEGER(EACH, int32_t, i32)  \
  INTEGER(EACH, uint32_t, u32) \
  INTEGER(EACH, int64_t, i64)  \
  INTEGER(EACH, uint64_t, u64)

#define DEFINE(T, NAME, IDENTITY, IS_BITWISE, COMBINE)                  \
  __device__ T reduce_##NAME(T) __asm("__ockl_wfred_" #NAME);           \
  __device__ T scan_##NAME(T, bool) __asm("__ockl_wfscan_" #NAME);      \
  __global__ void NAME(Lane<T>* all) {                                  \
    Lane<T>& lane = all[blockIdx.x * blockDim.x + threadIdx.x];         \
    lane = {lane.input, reduce_##NAME(lane.input), scan_##NAME(lane.input, true), scan_##NAME(lane.input, false)}; \
  }
ALL(DEFINE)

__global__ void exchange(uint64_t* results) {
  uint64_t value = threadIdx.x * 0x100000001, *own = results + 5 * threadIdx.x;
  own[0] = __shfl(value, 3);
  own[1] = __shfl_up(value, 2);
  own[2] = __shfl_down(value, 17);
  own[3] = __shfl_xor(value, 21);
  own[4] = __ballot(threadIdx.x % 3 == 0);
}

static void compare_exchanges() {
  uint64_t* results = allocate<uint64_t>(5 * lanes);
  exchange<<<1, lanes>>>(results);
  finish("exchange");

  uint64_t thirds = 0;
  for (int lane = 0; lane < lanes; lane += 3) thirds |= uint64_t(1) << lane;
  for (int lane = 0; lane < lanes; ++lane) {
    int sources[] = {3, lane < 2 ? lane : lane - 2, lane + 17 < lanes ? lane + 17 : lane, lane ^ 21};
    for (int kind = 0; kind < 4; ++kind) {
      expect_equal<uint64_t>("shuffle", 5 * lane + kind, results[5 * lane + kind], sources[kind] * 0x100000001);
    }
    expect_equal("ballot", lane, results[5 * lane + 4], thirds);
  }
}

int main() {
  check(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0), "the size of a wave");
#define COMPARE(T, NAME, IDENTITY, IS_BITWISE, COMBINE) \
  compare<T>(#NAME, NAME, IDENTITY, IS_BITWISE, [](T a, T b) -> T { return COMBINE; });
  ALL(COMPARE)
  compare_exchanges();
  return failures != 0;
}
