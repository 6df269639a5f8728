// What the libraries' checks have in common: arrays that kernels can use, and comparing them with the host's.
#pragma once
#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "check.h"

template <class T>
struct SharedAllocator {
  using value_type = T;
  T* allocate(size_t count) { return ::allocate<T>(count); }
  void deallocate(T* pointer, size_t) { check(hipHostFree(pointer), "hipHostFree"); }
  bool operator==(SharedAllocator) const { return true; }
  bool operator!=(SharedAllocator) const { return false; }
};

// An array that the host and kernels can both use.
template <class T>
using Shared = std::vector<T, SharedAllocator<T>>;

// The same in each run.
inline std::mt19937_64 random_bits;

template <class T>
Shared<T> random_integers(size_t count, unsigned long long below = -1) {
  Shared<T> numbers(count);
  for (T& number : numbers) number = T(random_bits() % below);
  return numbers;
}

inline void expect_that(bool is_right, const std::string& what) {
  if (is_right) return;
  std::fprintf(stderr, "%s is wrong\n", what.c_str());
  ++failures;
}

// Waits for a library's call to end. Every library's status for success is 0.
inline void wait_for(int status, const std::string& what) {
  expect_that(status == 0, what + ": the status " + std::to_string(status));
  check(hipDeviceSynchronize(), what.c_str());
}

// `found` must start with `wanted`.
template <class Found, class Wanted>
void expect_same(const std::string& what, const Found& found, const Wanted& wanted) {
  for (size_t index = 0; index < wanted.size(); ++index) {
    if (!expect(found[index] == wanted[index], what.c_str(), index, found[index], wanted[index])) return;
  }
}

// Calls an algorithm twice: for the size of its temporary storage, and then with that storage.
template <class Algorithm>
void run_with_storage(const std::string& what, Algorithm algorithm) {
  size_t size = 0;
  wait_for(algorithm(nullptr, size), what);
  void* storage = nullptr;
  check(hipMalloc(&storage, size + 1), "hipMalloc");
  wait_for(algorithm(storage, size), what);
  check(hipFree(storage), "hipFree");
}
