// Compares rocPRIM's results with the host's. Each instance of an algorithm takes seconds to compile,
// so those that hipCUB's and rocThrust's checks reach are left to them.
#include <hip/hip_runtime.h>
#include <rocprim/block/block_run_length_decode.hpp>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/device/device_scan_by_key.hpp>
#include <rocprim/iterator/arg_index_iterator.hpp>
#include <rocprim/iterator/texture_cache_iterator.hpp>
#include <rocprim/thread/thread_reduce.hpp>
#include <rocprim/warp/warp_scan.hpp>

#include <numeric>

#include "compare.h"

constexpr size_t count = 20'011;
constexpr unsigned threads = 192;

static unsigned long long bits_of(unsigned long long key, unsigned begin, unsigned end) {
  return key << (64 - end) >> (64 - end + begin);
}

static std::string sort_name(const char* keys, size_t size, unsigned begin, unsigned end) {
  return "the sort of " + std::to_string(size) + keys + " by bits " + std::to_string(begin) + " to " + std::to_string(end);
}

// The size chooses the method: one workgroup, merging, or a pass for each digit.
using SortConfig = rocprim::radix_sort_config<rocprim::default_config, rocprim::default_config, rocprim::default_config, 8192>;

static void sort_integers(size_t size, unsigned begin, unsigned end) {
  auto keys = random_integers<int>(size), found = keys, wanted = keys;
  auto what = sort_name(" integers", size, begin, end);
  run_with_storage(what, [&](void* storage, size_t& bytes) {
    return rocprim::radix_sort_keys<SortConfig>(storage, bytes, keys.data(), found.data(), size, begin, end);
  });
  // Negative keys come first.
  auto rank = [&](unsigned key) { return bits_of(key ^ 0x80000000, begin, end); };
  std::stable_sort(wanted.begin(), wanted.end(), [&](int one, int other) { return rank(one) < rank(other); });
  expect_same(what, found, wanted);
}

struct Halves {
  unsigned low, high;
  operator unsigned long long() const { return 0x100000000ull * high + low; }
};

struct TakeHalves {
  __host__ __device__ auto operator()(Halves& key) const { return rocprim::tie(key.high, key.low); }
};

static void sort_structures_downwards(size_t size, unsigned begin, unsigned end) {
  Shared<Halves> keys(size), found(size);
  for (Halves& key : keys) key = {unsigned(random_bits()), unsigned(random_bits())};
  auto what = sort_name(" structures", size, begin, end);
  run_with_storage(what, [&](void* storage, size_t& bytes) {
    return rocprim::radix_sort_keys_desc<SortConfig>(storage, bytes, keys.data(), found.data(), size, TakeHalves(), begin, end);
  });
  std::vector<unsigned long long> wanted(keys.begin(), keys.end());
  std::stable_sort(wanted.begin(), wanted.end(), [&](auto one, auto other) { return bits_of(one, begin, end) > bits_of(other, begin, end); });
  expect_same(what, found, wanted);
}

static void scan() {
  auto input = random_integers<unsigned>(count), found = input, wanted = input;
  run_with_storage("the scan", [&](void* storage, size_t& bytes) {
    return rocprim::inclusive_scan(storage, bytes, input.data(), found.data(), count);
  });
  std::partial_sum(input.begin(), input.end(), wanted.begin());
  expect_same("the scan", found, wanted);
}

static void scan_by_key_onto_the_keys() {
  auto values = random_integers<unsigned>(count, 100), keys = values, wanted = values;
  for (size_t index = 0; index < count; ++index) {
    keys[index] = index / 777;
    if (index % 777) wanted[index] += wanted[index - 1];
  }
  run_with_storage("the scan by key", [&](void* storage, size_t& bytes) {
    return rocprim::inclusive_scan_by_key(storage, bytes, keys.data(), values.data(), keys.data(), count);
  });
  expect_same("the scan by key onto its keys", keys, wanted);
}

// Each value is a range of threads, and two may be joined only where they meet.
struct Range {
  unsigned short begin, end;
};

__global__ void join_ranges(unsigned* ends, unsigned* stray_operands) {
  auto join = [=](Range one, Range other) {
    if (one.end != other.begin) *stray_operands = 1;
    return Range{one.begin, other.end};
  };
  Range own{static_cast<unsigned short>(threadIdx.x + 1), static_cast<unsigned short>(threadIdx.x + 2)};
  using Scan = rocprim::warp_scan<Range, 32>;
  __shared__ Scan::storage_type storage[threads / 32];
  Scan().inclusive_scan(own, own, storage[threadIdx.x / 32], join);
  ends[threadIdx.x] = own.end - own.begin;
}

static void scan_with_a_strict_operator() {
  Shared<unsigned> lengths(threads), wanted(threads), stray_operands(1);
  join_ranges<<<1, threads>>>(lengths.data(), stray_operands.data());
  finish("join_ranges");
  for (unsigned index = 0; index < threads; ++index) wanted[index] = index % 32 + 1;
  expect_same("the scan of each wave", lengths, wanted);
  expect_that(!stray_operands[0], "an operand of the scan's operator");
}

// Each thread gives one run of four items, and sums those that it gets back.
__global__ void decode_runs(unsigned* sums) {
  using Decode = rocprim::block_run_length_decode<unsigned, threads, 1, 4>;
  __shared__ struct {
    Decode::storage_type storage;
    unsigned next;
  } memory;
  // This looks like the offset of one more run.
  memory.next = 4 * threads - 2;
  unsigned values[] = {threadIdx.x}, offsets[] = {4 * threadIdx.x}, items[4];
  Decode(memory.storage, values, offsets).run_length_decode(items);
  sums[threadIdx.x] = rocprim::thread_reduce(items, rocprim::plus<unsigned>()) + rocprim::thread_reduce(items, rocprim::plus<unsigned>(), 1u);
}

static void decode() {
  Shared<unsigned> sums(threads), wanted(threads);
  decode_runs<<<1, threads>>>(sums.data());
  finish("decode_runs");
  for (unsigned index = 0; index < threads; ++index) wanted[index] = 8 * index + 1;
  expect_same("the decoded runs", sums, wanted);
}

template <class Iterator>
static bool is_ordered(Iterator first) {
  Iterator next = first + 1;
  return first < next && first <= next && next > first && next >= first && !(next < first) && !(next <= first);
}

__global__ void take_digit(long long key, unsigned width, unsigned* digit) {
  *digit = rocprim::radix_key_codec<long long>::extract_digit(key, 8, width, {});
}

static void use_helpers() {
  int numbers[2] = {};
  expect_that(is_ordered(rocprim::make_arg_index_iterator(&numbers[0])), "the order of arg_index_iterator");
  expect_that(is_ordered(rocprim::texture_cache_iterator<int>()), "the order of texture_cache_iterator");
  Shared<unsigned> digit(1);
  take_digit<<<1, 1>>>(0x123456789abc, 32, digit.data());
  finish("take_digit");
  expect_equal("a digit of 32 bits", 0, digit[0], 0x3456789au);
  constexpr auto masks = rocprim::traits::get<rocprim::half>().float_bit_mask();
  expect_that(masks.exponent == 0x7c00 && masks.mantissa == 0x3ff, "float_bit_mask of half");
}

// Takes the place of HIP's, so that a stream seems to belong to a second GPU.
extern "C" int hipGetStreamDeviceId(hipStream_t) { return 1; }

void find_the_gpu_of_a_stream() {
  hipStream_t stream;
  int device = -1;
  check(hipStreamCreate(&stream), "hipStreamCreate");
  check(rocprim::detail::get_device_from_stream(stream, device), "get_device_from_stream");
  expect_equal("the GPU of a stream", 0, device, 1);
}

int main() {
  for (size_t size : {701, 5003, 9001}) {
    sort_integers(size, 0, 32);
    sort_integers(size, 19, 32);
    sort_integers(size, 5, 31);
    sort_structures_downwards(size, 53, 64);
    sort_structures_downwards(size, 27, 38);
  }
  sort_structures_downwards(5003, 3, 64);
  scan();
  scan_by_key_onto_the_keys();
  scan_with_a_strict_operator();
  decode();
  use_helpers();
  find_the_gpu_of_a_stream();
  return failures != 0;
}
