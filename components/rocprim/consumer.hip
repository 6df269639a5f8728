// Scans and sorts over many workgroups, and compares the results with the host's.
#include <hip/hip_runtime.h>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

int main() {
  const size_t count = 50'021;
  unsigned *input = nullptr, *output = nullptr;
  void* room = nullptr;
  size_t room_size = 16 << 20;
  if (hipHostMalloc(&input, count * 4) || hipHostMalloc(&output, count * 4) || hipMalloc(&room, room_size)) return 1;
  std::generate_n(input, count, std::mt19937());

  std::vector<unsigned> wanted(count);
  auto is_wrong = [&](const char* what, hipError_t status) {
    bool is_right = !status && !hipDeviceSynchronize() && std::equal(wanted.begin(), wanted.end(), output);
    return !is_right && std::fprintf(stderr, "%s differs from the host's (%s)\n", what, hipGetErrorName(status));
  };
  std::partial_sum(input, input + count, wanted.begin());
  if (is_wrong("the scan", rocprim::inclusive_scan(room, room_size, input, output, count))) return 1;
  std::partial_sort_copy(input, input + count, wanted.begin(), wanted.end());
  return is_wrong("the sort", rocprim::radix_sort_keys(room, room_size, input, output, count));
}
