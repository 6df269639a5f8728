// Runs a group of cases on the host or the GPU, and compares each result with the reference's.
//
// A group has a `format` for its samples, and a function `run(sample, results)` that lists its cases as
// `CASE(call, wanted)`, or as `GPU_CASE` if the call exists only in device code. Compiled for the GPU, that
// function stores each call's result. Compiled for the host, it compares those, or its own, with `wanted`.
#pragma once
#include <algorithm>
#include <cstring>
#include <set>
#include <type_traits>

#include "../check.h"
#include "samples.h"

// An integer, or one or more floats side by side.
struct Wanted {
  uint64_t bits;
  Format format = {};
  int floats = 0, ulps = 0;

  Wanted(uint64_t integer) : bits(integer) {}
  Wanted(Format format, std::initializer_list<double> values, Rounding rounding = Rounding::nearest, bool saturate = false)
      : bits(0), format(format) {
    for (double value : values) bits |= format.encode(value, rounding, saturate) << format.bits() * floats++;
  }

  Wanted within(int distance) {
    ulps = distance;
    return *this;
  }

  // Any NaN stands for any other. The sign of zero counts.
  bool matches(uint64_t found) const {
    uint64_t mask = 2 * format.sign() - 1;
    for (int index = 0; index < floats; ++index) {
      uint64_t left = found >> format.bits() * index & mask, right = bits >> format.bits() * index & mask;
      if (format.is_nan(left) != format.is_nan(right)) return false;
      if (!format.is_nan(left) && std::max(left, right) - std::min(left, right) > uint64_t(ulps)) return false;
    }
    return floats > 0 || found == bits;
  }
};

template <class T>
__host__ __device__ uint64_t bits_of(const T& value) {
  static_assert(sizeof value <= 8);
  uint64_t bits = 0;
  if constexpr (std::is_integral_v<T>) bits = value;
  else __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
__host__ __device__ T from_bits(uint64_t bits) {
  T value;
  __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

struct Results {
  uint64_t* from_gpu;  // null when the host's own functions are tested
  const char* group;
  const Sample* sample;

  __attribute__((noinline)) void compare(const char* call, uint64_t found, const Wanted& wanted) {
    static std::set<std::pair<const char*, const char*>> reported;
    if (wanted.matches(found) || !reported.insert({group, call}).second) return;
    const uint16_t* code = sample->code;
    std::fprintf(stderr, "%s on the %s: %s is %#lx, not %#lx, for codes %x %x %x, %x %x %x, %x and %a, %a, %lld\n", group,
                 from_gpu ? "GPU" : "host", call, found, wanted.bits, code[0], code[1], code[2], code[3], code[4], code[5],
                 sample->any16, sample->single, sample->wide, sample->integer);
    ++failures;
  }
};

#ifdef __HIP_DEVICE_COMPILE__
#define CASE(call, ...) *results.from_gpu++ = bits_of(call)
#define GPU_CASE CASE
#else
#define CASE(call, ...) results.compare(#call, results.from_gpu ? *results.from_gpu++ : bits_of(call), Wanted(__VA_ARGS__))
#define GPU_CASE(call, ...) (results.from_gpu ? results.compare(#call, *results.from_gpu++, Wanted(__VA_ARGS__)) : void())
#endif

constexpr size_t most_cases = 256, samples_a_launch = 4096;

#ifdef __HIP__
template <class Group>
__global__ void run_on_gpu(const Sample* samples, uint64_t* found, bool* has_run) {
  if constexpr (Group::is_on_gpu) {
    size_t index = blockIdx.x * blockDim.x + threadIdx.x;
    Results results{found + index * most_cases, nullptr, nullptr};
    Group::run(Sample(samples[index]), results);
    *has_run = true;
  }
}

template <class Group>
void test_on_gpu(const char* name, const std::vector<Sample>& samples) {
  static Sample* inputs = allocate<Sample>(samples_a_launch);
  static uint64_t* found = allocate<uint64_t>(samples_a_launch * most_cases);
  static bool* has_run = allocate<bool>(1);
  for (size_t first = 0; first < samples.size(); first += samples_a_launch) {
    std::copy_n(&samples[first], samples_a_launch, inputs);
    *has_run = false;
    run_on_gpu<Group><<<samples_a_launch / 64, 64>>>(inputs, found, has_run);
    finish(name);
    if (!*has_run) return void(std::printf("%s: not tested on this GPU\n", name));
    for (size_t index = 0; index < samples_a_launch; ++index) {
      Results results{found + index * most_cases, name, &inputs[index]};
      Group::run(inputs[index], results);
    }
  }
}
#endif

template <class Group>
void test(const char* name, size_t count, [[maybe_unused]] bool uses_gpu) {
  const std::vector<Sample> samples = make_samples(Group::format, count);
#ifdef __HIP__
  if (uses_gpu) return test_on_gpu<Group>(name, samples);
#endif
  for (const Sample& sample : samples) {
    Results results{nullptr, name, &sample};
    Group::run(sample, results);
  }
}
