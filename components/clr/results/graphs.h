// Updates of executable graphs: their results, and the memory that they take.
#pragma once
#include <hip/hip_ext.h>

#include <set>

#include "../check.h"

#define CHECK(call) check(call, #call)

struct Tally {
  int sum, is_open;
  const void* arguments;  // where the last kernel's were
};

__global__ void add(Tally* tally, int amount) {
  tally->sum += amount;
  tally->arguments = (const void*)__builtin_amdgcn_kernarg_segment_ptr();
}

__global__ void wait_until_open(Tally* tally) {
  while (!__hip_atomic_load(&tally->is_open, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) __builtin_amdgcn_s_sleep(8);
}

// A graph with one kernel, inside `depth` levels of child graphs.
inline hipGraph_t adding_graph(Tally* tally, int amount, int depth) {
  hipGraph_t graph;
  hipGraphNode_t node;
  CHECK(hipGraphCreate(&graph, 0));
  if (depth > 0) {
    hipGraph_t child = adding_graph(tally, amount, depth - 1);
    CHECK(hipGraphAddChildGraphNode(&node, graph, nullptr, 0, child));
    CHECK(hipGraphDestroy(child));
    return graph;
  }
  void* arguments[] = {&tally, &amount};
  hipKernelNodeParams kernel = {};
  kernel.func = reinterpret_cast<void*>(add);
  kernel.kernelParams = arguments;
  CHECK(hipGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  return graph;
}

// Instantiates the graph if `executable` is null, and updates that otherwise.
inline void update_and_launch(hipGraphExec_t& executable, hipGraph_t graph, hipStream_t stream) {
  hipGraphNode_t node;
  hipGraphExecUpdateResult result;
  if (executable) CHECK(hipGraphExecUpdate(executable, graph, &node, &result));
  else CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  CHECK(hipGraphDestroy(graph));
  CHECK(hipGraphLaunch(executable, stream));
}

inline void test_updates(Tally* tally, hipStream_t stream, int depth) {
  const int updates = 200, total = updates * (updates + 1) / 2;
  hipGraphExec_t executable = nullptr;
  std::set<const void*> places;
  *tally = {};
  for (int amount = 1; amount <= updates; ++amount) {
    update_and_launch(executable, adding_graph(tally, amount, depth), stream);
    CHECK(hipStreamSynchronize(stream));
    places.insert(tally->arguments);
  }
  expect_equal("the sum over updates of a graph with this depth", depth, tally->sum, total);
  // The runtime may hear a little late that a launch has ended.
  expect(places.size() < updates / 2, "places for the arguments of a graph with this depth", depth, places.size(), 1);

  // No launch can start before the last update, and each must still see its own arguments.
  *tally = {};
  wait_until_open<<<1, 1, 0, stream>>>(tally);
  for (int amount = 1; amount <= 8; ++amount) update_and_launch(executable, adding_graph(tally, amount, depth), stream);
  __atomic_store_n(&tally->is_open, 1, __ATOMIC_RELEASE);
  CHECK(hipStreamSynchronize(stream));
  expect_equal("the sum over waiting launches of a graph with this depth", depth, tally->sum, 36);
  CHECK(hipGraphExecDestroy(executable));
}

struct Filler {
  char bytes[4000];
};

__global__ void take_filler(Filler) {}

inline void test_memset_node(hipStream_t stream) {
  int *target, found = 0;
  hipGraph_t graph;
  hipGraphExec_t executable;
  CHECK(hipMalloc(&target, 4096));
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  CHECK(hipMemsetAsync(target, 0x11, 4096, stream));
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  // These go once round the null stream's ring of arguments, which has 1 MiB.
  for (int index = 0; index < 300; ++index) take_filler<<<1, 1>>>(Filler{});
  finish("fillers");
  CHECK(hipGraphLaunch(executable, stream));
  CHECK(hipStreamSynchronize(stream));
  CHECK(hipMemcpy(&found, target, sizeof found, hipMemcpyDeviceToHost));
  expect_equal("what a graph's memset wrote", 0, found, 0x11111111);
}

__global__ void count_threads(int* count) { atomicAdd(count, 1); }

// hipExtModuleLaunchKernel counts threads and not blocks, so the last block may be partial.
inline void test_partial_blocks(hipStream_t stream) {
  hipFunction_t kernel;
  hipGraphExec_t executable = nullptr;
  int* count = allocate<int>(1);
  void* arguments[] = {&count};
  CHECK(hipGetFuncBySymbol(&kernel, reinterpret_cast<void*>(count_threads)));
  for (int threads : {70, 5, 131, 128}) {
    hipGraph_t graph;
    *count = 0;
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    CHECK(hipExtModuleLaunchKernel(kernel, threads, 3, 1, 64, 2, 1, 0, stream, arguments, nullptr));
    CHECK(hipStreamEndCapture(stream, &graph));
    update_and_launch(executable, graph, stream);
    CHECK(hipStreamSynchronize(stream));
    expect_equal("the threads of a captured launch of this width", threads, *count, 3 * threads);
  }
}

inline void test_graphs() {
  hipStream_t stream;
  Tally* tally;
  CHECK(hipStreamCreate(&stream));
  CHECK(hipHostMalloc(&tally, sizeof *tally, hipHostMallocCoherent));
  test_updates(tally, stream, 0);
  test_updates(tally, stream, 2);
  test_memset_node(stream);
  test_partial_blocks(stream);
}
