// Asks rocRAND for its version. With --gpu, also checks its generators' sequences.
#include <hip/hip_runtime.h>
#include <rocrand/rocrand.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

constexpr size_t count = 1 << 14;

static bool fail(const char* name, const char* fault) { return !std::fprintf(stderr, "%s: %s\n", name, fault); }

// The first numbers for the seed 0, or none if a call fails.
template <class T, class Generate>
static std::vector<T> sequence(rocrand_rng_type type, bool on_host, Generate generate) {
  rocrand_generator generator;
  T* numbers = nullptr;
  auto create = on_host ? rocrand_create_generator_host_blocking : rocrand_create_generator;
  if (hipHostMalloc(&numbers, count * sizeof(T)) || create(&generator, type)) return {};
  if (type < ROCRAND_RNG_QUASI_DEFAULT && rocrand_set_seed(generator, 0)) return {};
  if (generate(generator, numbers, count) || hipDeviceSynchronize()) return {};
  return {numbers, numbers + count};
}

// `published` is how the sequence starts by its authors' own account.
static bool is_right(const char* name, rocrand_rng_type type, std::vector<unsigned> published = {}) {
  auto found = sequence<unsigned>(type, false, rocrand_generate);
  if (found.empty()) return fail(name, "a call failed");
  if (!std::equal(published.begin(), published.end(), found.begin())) return fail(name, "it is not the known sequence");
  return found == sequence<unsigned>(type, true, rocrand_generate) || fail(name, "it differs from the host's");
}

static bool has_right_normals() {
  auto normal = [](rocrand_generator generator, double* numbers, size_t size) {
    return rocrand_generate_normal_double(generator, numbers, size, 0, 1);
  };
  auto found = sequence<double>(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, false, normal);
  auto wanted = sequence<double>(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, true, normal);
  auto is_close = [](double one, double other) { return std::fabs(one - other) < 1e-9; };
  return (!found.empty() && std::equal(found.begin(), found.end(), wanted.begin(), wanted.end(), is_close)) ||
         fail("normal doubles", "they differ from the host's");
}

int main(int argc, char**) {
  int version = 0;
  if (rocrand_get_version(&version) != ROCRAND_STATUS_SUCCESS || version != ROCRAND_VERSION) return 1;
  if (argc == 1) return 0;

  // Philox's and Threefry's are Random123's known answers for a zero key and counter.
  return !(is_right("Philox", ROCRAND_RNG_PSEUDO_PHILOX4_32_10, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}) &&
           is_right("Threefry", ROCRAND_RNG_PSEUDO_THREEFRY2_32_20, {0x6b200159, 0x99ba4efe}) &&
           is_right("Sobol", ROCRAND_RNG_QUASI_SOBOL32, {0, 0x80000000, 0xc0000000, 0x40000000}) &&
           has_right_normals());
}
