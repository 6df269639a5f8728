// Reduces, scans and sorts in one workgroup, and compares the results with the host's.
#include <hip/hip_runtime.h>
#include <hipcub/block/block_radix_sort.hpp>
#include <hipcub/block/block_reduce.hpp>
#include <hipcub/block/block_scan.hpp>

#include <algorithm>
#include <cstdio>

constexpr int threads = 256;

struct Results {
  long long total;
  double before[threads];
  int sorted[threads];
};

__host__ __device__ static int key(int index) { return index * 7919 % 1009 - 500; }

__global__ void work(Results* results) {
  int own[] = {key(threadIdx.x)};
  long long total = hipcub::BlockReduce<long long, threads>().Sum(own[0] * 0x123456789ll);
  if (threadIdx.x == 0) results->total = total;
  hipcub::BlockScan<double, threads>().ExclusiveSum(own[0], results->before[threadIdx.x]);
  hipcub::BlockRadixSort<int, threads, 1>().Sort(own);
  results->sorted[threadIdx.x] = own[0];
}

int main() {
  Results *found = nullptr, wanted{};
  if (hipHostMalloc(&found, sizeof *found)) return 1;
  work<<<1, threads>>>(found);
  if (hipGetLastError() || hipDeviceSynchronize()) return 1;

  for (int index = 0, sum = 0; index < threads; sum += key(index++)) {
    wanted.total += key(index) * 0x123456789ll;
    wanted.before[index] = sum;
    wanted.sorted[index] = key(index);
  }
  std::sort(wanted.sorted, wanted.sorted + threads);
  const char* wrong = found->total != wanted.total                                         ? "sum"
                      : !std::equal(wanted.before, wanted.before + threads, found->before) ? "scan"
                      : !std::equal(wanted.sorted, wanted.sorted + threads, found->sorted) ? "sort"
                                                                                           : nullptr;
  return wrong && std::fprintf(stderr, "the %s differs from the host's\n", wrong);
}
