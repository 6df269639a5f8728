// Shuffles, matches and cooperative groups, in the first 32 lanes of a wave.
#pragma once
#include <hip/hip_bf16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>

#include "../check.h"

namespace cg = cooperative_groups;

constexpr unsigned long long first_lanes = 0xffffffff;

// Each is a type, the one lane that sets `value`, and a shuffle that brings it to lane 1.
#define SHUFFLES(CASE)                                                  \
  CASE(int, 0, __shfl(value, 0))                                        \
  CASE(int, 0, __shfl_sync(first_lanes, value, 0))                      \
  CASE(float, 0, __shfl_up_sync(first_lanes, value, 1))                 \
  CASE(double, 2, __shfl_down_sync(first_lanes, value, 1))              \
  CASE(long, 0, __shfl_xor_sync(first_lanes, value, 1))                 \
  CASE(int, 0, tile.shfl(value, 0))                                     \
  CASE(float, 0, tile.shfl_up(value, 1))                                \
  CASE(double, 2, tile.shfl_down(value, 1))                             \
  CASE(long, 0, tile.shfl_xor(value, 1))                                \
  CASE(int, 0, coalesced.shfl(value, 0))                                \
  CASE(int, 0, coalesced.shfl_up(value, 1))                             \
  CASE(int, 2, coalesced.shfl_down(value, 1))                           \
  CASE(unsigned, 0, __hip_ds_bpermute(0, value))                        \
  CASE(__half, 0, __shfl(value, 0))                                     \
  CASE(__half, 0, __shfl_xor_sync(first_lanes, value, 1))               \
  CASE(__hip_bfloat16, 0, __shfl_up_sync(first_lanes, value, 1))

struct Shuffled {
  int counter, received;
};

__global__ void run_shuffles(Shuffled* results) {
  auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  auto coalesced = cg::coalesced_threads();
#define SHUFFLE(T, source, shuffle)                                                 \
  {                                                                                 \
    T value;                                                                        \
    if (threadIdx.x == source) value = T(atomicAdd(&results->counter, 1) + 7);      \
    int received = int(shuffle);                                                    \
    if (threadIdx.x == 1) results->received = received;                             \
    ++results;                                                                      \
  }
// That the value is unset in the other lanes is the point.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wsometimes-uninitialized"
  SHUFFLES(SHUFFLE)
#pragma clang diagnostic pop
}

__device__ inline unsigned size_of(const cg::thread_group& group) { return group.size(); }

// Each is an expression, and its value in the last lane. That lane's `zero` is -0, the others' +0.
#define GROUP_CASES(CASE)                                                       \
  CASE(__match_any(zero), 1ull << 31)                                           \
  CASE(__match_all(zero, &all_match), 0)                                        \
  CASE(__match_all(NAN, &all_match), first_lanes)                               \
  CASE(size_of(cg::coalesced_threads()), 32)                                    \
  CASE(cg::this_thread().thread_rank(), 0)                                      \
  CASE(cg::tiled_partition(cg::this_thread(), 1).size(), 1)                     \
  CASE(cg::tiled_partition(cg::coalesced_threads(), 4).size(), 4)               \
  CASE(cg::tiled_partition(cg::coalesced_threads(), 4).thread_rank(), 3)        \
  CASE(cg::this_grid().group_dim().x, 1)

__global__ void run_groups(unsigned long long* found) {
  const float zero = threadIdx.x == 31 ? -0.0f : 0.0f;
  int all_match;
#define KEEP(expression, wanted) \
  if (unsigned long long value = expression; ++found, threadIdx.x == 31) found[-1] = value;
  GROUP_CASES(KEEP)
}

inline void test_lanes() {
  Shuffled* shuffled = allocate<Shuffled>(32);
  for (int index = 0; index < 32; ++index) shuffled[index] = {};
  run_shuffles<<<1, 32>>>(shuffled);
  finish("shuffles");
#define COMPARE_SHUFFLE(T, source, shuffle)                                         \
  expect_equal("lanes that set the " #T " of " #shuffle, 0, shuffled->counter, 1);  \
  expect_equal(#shuffle " of " #T, 1, shuffled++->received, 7);
  SHUFFLES(COMPARE_SHUFFLE)

  unsigned long long* found = allocate<unsigned long long>(32);
  run_groups<<<1, 32>>>(found);
  finish("groups");
#define COMPARE_GROUP(expression, wanted) expect_equal<unsigned long long>(#expression, 31, *found++, wanted);
  GROUP_CASES(COMPARE_GROUP)
}
