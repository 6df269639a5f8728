// Has many workgroups update the same values, in global and in shared memory.
#include <algorithm>

#include "check.h"

constexpr int workgroups = 48, threads = 192, count = workgroups * threads;

struct Totals {
  int sum = 0, least = 0, greatest = 0;
  unsigned bits = 0, cycle = 0, by_exchange = 0;
  unsigned long long wide_sum = 0, wide_greatest = 0;
  float float_sum = 0;
  double double_sum = 0;
};

__host__ __device__ static int term(int index) { return index * 7919 % 1009 - 500; }
__host__ __device__ static unsigned long long wide_term(int index) { return (term(index) + 500ull) * 0x1234567891; }

__device__ static void update(Totals* totals, int index) {
  atomicAdd(&totals->sum, term(index));
  atomicMin(&totals->least, term(index));
  atomicMax(&totals->greatest, term(index));
  atomicXor(&totals->bits, unsigned(wide_term(index)));
  atomicInc(&totals->cycle, 100);
  atomicAdd(&totals->wide_sum, wide_term(index));
  atomicMax(&totals->wide_greatest, wide_term(index));
  atomicAdd(&totals->float_sum, float(term(index)));
  atomicAdd(&totals->double_sum, term(index) * 0.25);
  for (unsigned seen = 0, old; (old = atomicCAS(&totals->by_exchange, seen, seen + 3)) != seen;) seen = old;
}

// The first totals are the grid's. Each workgroup's own follow.
__global__ void accumulate(Totals* totals) {
  alignas(Totals) __shared__ char room[sizeof(Totals)];
  Totals* own = reinterpret_cast<Totals*>(room);
  if (threadIdx.x == 0) *own = Totals();
  __syncthreads();
  update(totals, blockIdx.x * threads + threadIdx.x);
  update(own, blockIdx.x * threads + threadIdx.x);
  __syncthreads();
  if (threadIdx.x == threads - 1) totals[1 + blockIdx.x] = *own;
}

static void compare(const Totals& found, int number, int first, int end) {
  Totals wanted;
  for (int index = first; index < end; ++index) {
    wanted.sum += term(index);
    wanted.least = std::min(wanted.least, term(index));
    wanted.greatest = std::max(wanted.greatest, term(index));
    wanted.bits ^= unsigned(wide_term(index));
    wanted.wide_sum += wide_term(index);
    wanted.wide_greatest = std::max(wanted.wide_greatest, wide_term(index));
  }
  wanted.cycle = (end - first) % 101;
  wanted.by_exchange = (end - first) * 3;
  wanted.float_sum = wanted.sum;
  wanted.double_sum = wanted.sum * 0.25;
#define COMPARE(FIELD) expect_equal(#FIELD, number, found.FIELD, wanted.FIELD)
  COMPARE(sum), COMPARE(least), COMPARE(greatest), COMPARE(bits), COMPARE(cycle), COMPARE(by_exchange);
  COMPARE(wide_sum), COMPARE(wide_greatest), COMPARE(float_sum), COMPARE(double_sum);
}

int main() {
  // Over PCI Express only a few atomics work, so these are in the GPU's own memory.
  Totals totals[1 + workgroups], *on_device = nullptr;
  check(hipMalloc(&on_device, sizeof totals), "hipMalloc");
  check(hipMemset(on_device, 0, sizeof totals), "hipMemset");
  accumulate<<<workgroups, threads>>>(on_device);
  finish("accumulate");
  check(hipMemcpy(totals, on_device, sizeof totals, hipMemcpyDeviceToHost), "hipMemcpy");

  compare(totals[0], 0, 0, count);
  for (int group = 0; group < workgroups && !failures; ++group) {
    compare(totals[1 + group], 1 + group, group * threads, (group + 1) * threads);
  }
  return failures != 0;
}
