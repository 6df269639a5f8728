// Asks rocRAND for its version. With --gpu, also compares its generators' sequences with their definitions,
// with the device API's, and with the host's.
#include <hip/hip_runtime.h>
#include <rocrand/rocrand.h>
#include <rocrand/rocrand_lfsr113.h>
#include <rocrand/rocrand_scrambled_sobol64.h>
#include <rocrand/rocrand_threefry2x32_20.h>

#include <cmath>

#include "compare.h"

using Wide = unsigned long long;
constexpr size_t count = 3001;
constexpr Wide far = (1ull << 33) + 1000;

struct Generator {
  rocrand_generator handle;

  explicit Generator(rocrand_rng_type type, bool on_host = false) {
    wait_for((on_host ? rocrand_create_generator_host_blocking : rocrand_create_generator)(&handle, type), "a new generator");
    if (type < ROCRAND_RNG_QUASI_DEFAULT) wait_for(rocrand_set_seed(handle, 0), "the seed");
  }
  ~Generator() { wait_for(rocrand_destroy_generator(handle), "the end of a generator"); }

  template <class T, class... Parameters>
  Shared<T> next(rocrand_status (*generate)(rocrand_generator, T*, size_t, Parameters...), size_t size, Parameters... parameters) {
    Shared<T> numbers(size);
    wait_for(generate(handle, numbers.data(), size, parameters...), "a request for numbers");
    return numbers;
  }
};

// `published` is how the sequence starts by its authors' own account.
static void compare_with_host(const std::string& name, rocrand_rng_type type, std::vector<unsigned> published = {}) {
  auto found = Generator(type).next(rocrand_generate, count);
  expect_same(name + "'s first numbers", found, published);
  expect_same(name + " against the host", found, Generator(type, true).next(rocrand_generate, count));
}

template <class T>
static void expect_moments(const std::string& what, const Shared<T>& numbers, double mean, double variance) {
  double sum = 0, squares = 0, size = numbers.size();
  for (double number : numbers) sum += number, squares += (number - mean) * (number - mean);
  expect_that(std::fabs(sum / size - mean) < 4 * std::sqrt(variance / size), "the mean of " + what);
  expect_that(std::fabs(squares / size / variance - 1) < 0.15, "the variance of " + what);
}

static void draw_from_distributions() {
  const auto type = ROCRAND_RNG_PSEUDO_PHILOX4_32_10;
  Generator generator(type);
  auto normals = generator.next(rocrand_generate_normal_double, count, 3.0, 2.0);
  auto on_host = Generator(type, true).next(rocrand_generate_normal_double, count, 3.0, 2.0);
  auto is_close = [](double one, double other) { return std::fabs(one - other) < 1e-9; };
  expect_that(std::equal(normals.begin(), normals.end(), on_host.begin(), is_close), "normal doubles against the host");
  expect_moments("normal doubles", normals, 3, 4);
  expect_moments("uniform floats", generator.next(rocrand_generate_uniform, count), 0.5, 1.0 / 12);
  expect_moments("Poisson's distribution", generator.next(rocrand_generate_poisson, count, 7.0), 7, 7);
}

// A Sobol point is the sum, without carries, of the direction vectors that the Gray code of its index selects.
template <class T>
static T sobol_point(const T* vectors, T constant, T index) {
  for (T code = index ^ index >> 1; code; code >>= 1, ++vectors) {
    if (code & 1) constant ^= *vectors;
  }
  return constant;
}

// `constants` is null for a sequence that is not scrambled.
template <class T>
static void compare_sobol(const std::string& name, rocrand_rng_type type, rocrand_status (*generate)(rocrand_generator, T*, size_t),
                          const T* vectors, const T* constants) {
  // With this many dimensions, each thread makes more than one point.
  const size_t dimensions = 3, points = 701;
  for (bool on_host : {false, true}) {
    for (T offset : {T(0), T(far), T(-300)}) {
      Generator generator(type, on_host);
      wait_for(rocrand_set_quasi_random_generator_dimensions(generator.handle, dimensions), name);
      wait_for(rocrand_set_offset(generator.handle, offset), name);
      std::vector<T> wanted;
      for (size_t dimension = 0; dimension < dimensions; ++dimension) {
        for (size_t index = 0; index < points; ++index) {
          wanted.push_back(sobol_point<T>(vectors + dimension * 8 * sizeof(T), constants ? constants[dimension] : 0, offset + index));
        }
      }
      expect_same(name + (on_host ? " on the host" : "") + " from " + std::to_string(offset), generator.next(generate, wanted.size()), wanted);
    }
  }
}

__global__ void use_device_api(const Wide* vectors, Wide constant, Wide offset, Wide* numbers) {
  rocrand_state_sobol64 plain;
  rocrand_init(vectors, offset, &plain);
  numbers[0] = rocrand(&plain);
  rocrand_state_scrambled_sobol64 scrambled;
  rocrand_init(vectors, constant, offset, &scrambled);
  numbers[1] = rocrand(&scrambled);

  rocrand_state_threefry2x32_20 threefry;
  rocrand_init(0, 0, 0, &threefry);
  threefry.discard();
  numbers[2] = rocrand(&threefry);
}

static void compare_device_api(const Wide* vectors, Wide constant) {
  Shared<Wide> shared_vectors(vectors, vectors + 64), found(3);
  use_device_api<<<1, 1>>>(shared_vectors.data(), constant, far, found.data());
  finish("use_device_api");
  expect_that(found[0] == sobol_point(vectors, 0ull, far), "Sobol64 in a kernel");
  expect_that(found[1] == sobol_point(vectors, constant, far), "scrambled Sobol64 in a kernel");
  expect_that(found[2] == 0x99ba4efe, "Threefry after discard()");
}

static void compare_sobol_generators() {
  const unsigned *vectors = nullptr, *constants = nullptr;
  wait_for(rocrand_get_direction_vectors32(&vectors, ROCRAND_DIRECTION_VECTORS_32_JOEKUO6), "Sobol32");
  compare_sobol<unsigned>("Sobol32", ROCRAND_RNG_QUASI_SOBOL32, rocrand_generate, vectors, nullptr);
  wait_for(rocrand_get_direction_vectors32(&vectors, ROCRAND_SCRAMBLED_DIRECTION_VECTORS_32_JOEKUO6), "scrambled Sobol32");
  wait_for(rocrand_get_scramble_constants32(&constants), "scrambled Sobol32");
  compare_sobol("scrambled Sobol32", ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL32, rocrand_generate, vectors, constants);

  const Wide *wide_vectors = nullptr, *wide_constants = nullptr;
  wait_for(rocrand_get_direction_vectors64(&wide_vectors, ROCRAND_DIRECTION_VECTORS_64_JOEKUO6), "Sobol64");
  compare_sobol<Wide>("Sobol64", ROCRAND_RNG_QUASI_SOBOL64, rocrand_generate_long_long, wide_vectors, nullptr);
  wait_for(rocrand_get_direction_vectors64(&wide_vectors, ROCRAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6), "scrambled Sobol64");
  wait_for(rocrand_get_scramble_constants64(&wide_constants), "scrambled Sobol64");
  compare_sobol("scrambled Sobol64", ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL64, rocrand_generate_long_long, wide_vectors, wide_constants);
  compare_device_api(wide_vectors, wide_constants[0]);
}

// Subsequences are 2^55 numbers apart, so one long skip is two of half the length.
static void skip_subsequences_of_lfsr113(Wide half) {
  rocrand_state_lfsr113 once, twice;
  skipahead_subsequence(2 * half, &once);
  skipahead_subsequence(half, &twice);
  skipahead_subsequence(half, &twice);
  expect_that(rocrand(&once) == rocrand(&twice), "LFSR113 after 2^32 subsequences");
}

int main(int argc, char**) {
  int version = 0;
  if (rocrand_get_version(&version) != ROCRAND_STATUS_SUCCESS || version != ROCRAND_VERSION) return 1;
  if (argc == 1) return 0;

  // Philox's and Threefry's are Random123's known answers for a zero key and counter.
  compare_with_host("Philox", ROCRAND_RNG_PSEUDO_PHILOX4_32_10, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  compare_with_host("Threefry", ROCRAND_RNG_PSEUDO_THREEFRY2_32_20, {0x6b200159, 0x99ba4efe});
  compare_with_host("Sobol", ROCRAND_RNG_QUASI_SOBOL32, {0, 0x80000000, 0xc0000000, 0x40000000});
  compare_with_host("MTGP32", ROCRAND_RNG_PSEUDO_MTGP32);
  draw_from_distributions();
  compare_sobol_generators();
  skip_subsequences_of_lfsr113(1ull << 31);
  return failures != 0;
}
