// What the checks that run kernels have in common.
#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

inline void check(hipError_t status, const char* what) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "%s: %s\n", what, hipGetErrorName(status));
  std::exit(1);
}

// Memory that the host and kernels can both use.
template <class T>
T* allocate(size_t count) {
  T* pointer = nullptr;
  check(hipHostMalloc(&pointer, count * sizeof(T)), "hipHostMalloc");
  return pointer;
}

inline void finish(const char* what) {
  check(hipGetLastError(), what);
  check(hipDeviceSynchronize(), what);
}

inline int failures = 0;

// Reports a wrong value. Returns whether it was right, so that a loop can stop at the first.
inline bool expect(bool is_right, const char* what, size_t index, long double found, long double wanted) {
  if (is_right) return true;
  std::fprintf(stderr, "%s: value %zu is %.21Lg, not %.21Lg\n", what, index, found, wanted);
  ++failures;
  return false;
}

template <class T>
bool expect_equal(const char* what, size_t index, T found, T wanted) {
  return expect(found == wanted, what, index, static_cast<long double>(found), static_cast<long double>(wanted));
}
