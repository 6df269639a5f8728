// Compares math functions with the host's in long double, within OpenCL's limits on their error.
#include <cmath>
#include <limits>
#include <random>

#include "check.h"

constexpr int count = 1024;

// A function of x and y, its error in units of the last place, and the least and greatest power
// of two that the arguments have. A negative error asks for the correctly rounded result.
#define ALL(EACH)                                    \
  EACH(quotient, x / y, -1, -1100, 1100)             \
  EACH(root, std::sqrt(std::fabs(x)), 3, -1100, 1100) \
  EACH(fused, std::fma(x, y, x), -1, -30, 30)        \
  EACH(nearest, std::rint(x), -1, -3, 60)            \
  EACH(below, std::floor(x), -1, -3, 60)             \
  EACH(rest, std::fmod(x, y), -1, -20, 20)           \
  EACH(exponential, std::exp(x), 3, -10, 9)          \
  EACH(logarithm, std::log(std::fabs(x)), 3, -1100, 1100) \
  EACH(power, std::pow(std::fabs(x), y), 16, -4, 4)  \
  EACH(sine, std::sin(x), 4, -10, 1100)              \
  EACH(cosine, std::cos(x), 4, -10, 30)              \
  EACH(angle, std::atan2(x, y), 6, -10, 10)          \
  EACH(hyperbolic, std::tanh(x), 5, -10, 4)          \
  EACH(error_function, std::erf(x), 16, -10, 2)

#define DEFINE(NAME, VALUE, ...)                     \
  struct NAME {                                      \
    template <class T>                               \
    __host__ __device__ static T of(T x, [[maybe_unused]] T y) { return VALUE; } \
  };
ALL(DEFINE)

template <class Function, class T>
__global__ void apply(const T* arguments, T* results) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  results[index] = Function::of(arguments[2 * index], arguments[2 * index + 1]);
}

template <class Function, class T>
static void compare(const char* name, int limit, int least, int greatest) {
  using Limits = std::numeric_limits<T>;
  static T *arguments = allocate<T>(2 * count), *results = allocate<T>(count);
  std::mt19937_64 random;
  std::uniform_real_distribution<T> digits(-2, 2);
  std::uniform_int_distribution<int> power(std::max(least, Limits::min_exponent - Limits::digits),
                                           std::min(greatest, Limits::max_exponent - 1));
  for (int index = 0; index < 2 * count; ++index) arguments[index] = std::ldexp(digits(random), power(random));
  apply<Function><<<count / 256, 256>>>(arguments, results);
  finish(name);

  for (int index = 0; index < count; ++index) {
    T x = arguments[2 * index], y = arguments[2 * index + 1], found = results[index];
    long double wanted = limit < 0 ? Function::of(x, y) : Function::template of<long double>(x, y);
    T size = std::fabs(T(wanted)), unit = std::nextafter(size, Limits::infinity()) - size;
    bool is_close = found == T(wanted) || std::fabs(found - wanted) <= limit * static_cast<long double>(unit);
    if (!expect(is_close || (std::isnan(found) && std::isnan(wanted)), name, index, found, wanted)) return;
  }
}

int main() {
#define COMPARE(NAME, VALUE, ...)                         \
  compare<NAME, float>(#VALUE " in float", __VA_ARGS__);  \
  compare<NAME, double>(#VALUE " in double", __VA_ARGS__);
  ALL(COMPARE)
  return failures != 0;
}
