// Compares hipCUB's results with the host's, in one workgroup and over many.
#include <hip/hip_runtime.h>
#include <hipcub/block/block_radix_sort.hpp>
#include <hipcub/block/block_reduce.hpp>
#include <hipcub/block/block_scan.hpp>
#include <hipcub/block/radix_rank_sort_operations.hpp>
#include <hipcub/device/device_histogram.hpp>
#include <hipcub/device/device_segmented_radix_sort.hpp>
#include <hipcub/thread/thread_reduce.hpp>
#include <hipcub/util_ptx.hpp>

#include <numeric>

#include "compare.h"

constexpr int threads = 192;

__global__ void work_as_a_block(const int* keys, long long* total, double* before, int* sorted) {
  int own[] = {keys[threadIdx.x]};
  long long sum = hipcub::BlockReduce<long long, threads>().Sum(own[0] * 0x12345ll);
  if (threadIdx.x == 0) *total = sum;
  hipcub::BlockScan<double, threads>().ExclusiveSum(own[0], before[threadIdx.x]);
  hipcub::BlockRadixSort<int, threads, 1>().Sort(own, 26, 32);
  sorted[threadIdx.x] = own[0];
}

static void use_one_workgroup() {
  auto keys = random_integers<int>(threads), sorted = keys;
  Shared<long long> total(1);
  Shared<double> before(threads), sums(threads);
  work_as_a_block<<<1, threads>>>(keys.data(), total.data(), before.data(), sorted.data());
  finish("work_as_a_block");

  expect_that(total[0] == std::accumulate(keys.begin(), keys.end(), 0ll) * 0x12345, "BlockReduce");
  for (int index = 1; index < threads; ++index) sums[index] = sums[index - 1] + keys[index - 1];
  expect_same("BlockScan", before, sums);
  std::stable_sort(keys.begin(), keys.end(), [](int one, int other) { return one >> 26 < other >> 26; });
  expect_same("BlockRadixSort", sorted, keys);
}

// The width is an argument, so that the compiler cannot work the results out.
__global__ void take_fields(unsigned word, unsigned width, unsigned* fields) {
  fields[0] = hipcub::BFE(word, 0, width);
  fields[1] = hipcub::BFE(word, 28, width / 4);
  fields[2] = hipcub::BFE(word * 0x100000001ull, 48, width);
  hipcub::BFI(fields[3], 0, word, 0, width);
  hipcub::BFI(fields[4], ~0u, word, 4, width / 4);
  fields[5] = hipcub::ShiftDigitExtractor<unsigned>(0, width).Digit(word);
  unsigned terms[] = {word, width};
  fields[6] = hipcub::internal::ThreadReduce(terms, hipcub::Sum());
  fields[7] = hipcub::internal::ThreadReduce(terms, hipcub::Sum(), 1u);
}

static void use_bit_fields() {
  const unsigned word = 0x89abcd45;
  Shared<unsigned> fields(8);
  take_fields<<<1, 1>>>(word, 32, fields.data());
  finish("take_fields");
  expect_same("the bit fields", fields, std::vector<unsigned>{word, 8, 0x89ab, word, 0xfffff45f, word, word + 32, word + 33});
}

// A wave sorts a short segment, and a workgroup a long one.
static void sort_segments_downwards(int begin) {
  const Shared<int> starts{0, 5, 5, 36, 137, 838, 6001};
  const int size = starts.back(), segments = starts.size() - 1;
  auto keys = random_integers<unsigned long long>(size), found = keys;
  auto what = "DeviceSegmentedRadixSort from bit " + std::to_string(begin);
  run_with_storage(what, [&](void* storage, size_t& bytes) {
    return hipcub::DeviceSegmentedRadixSort::SortKeysDescending(storage, bytes, keys.data(), found.data(), size, segments,
                                                                &starts[0], &starts[1], begin, 64);
  });
  auto is_higher = [&](auto one, auto other) { return one >> begin > other >> begin; };
  for (int index = 0; index < segments; ++index) std::stable_sort(keys.begin() + starts[index], keys.begin() + starts[index + 1], is_higher);
  expect_same(what, found, keys);
}

static void count_in_bins() {
  const int bins = 37, width = 3;
  auto samples = random_integers<int>(20'011, bins * width);
  Shared<unsigned> found(bins), wanted(bins);
  run_with_storage("DeviceHistogram", [&](void* storage, size_t& bytes) {
    return hipcub::DeviceHistogram::HistogramEven(storage, bytes, samples.data(), found.data(), bins + 1, 0, bins * width, int(samples.size()));
  });
  for (int sample : samples) ++wanted[sample / width];
  expect_same("DeviceHistogram", found, wanted);
}

int main() {
  use_one_workgroup();
  use_bit_fields();
  sort_segments_downwards(0);
  sort_segments_downwards(55);
  count_in_bins();
  return failures != 0;
}
