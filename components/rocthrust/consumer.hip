// Filters and sums a vector on the GPU, and compares the results with the host's.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <numeric>
#include <random>
#include <vector>

struct IsThird {
  __host__ __device__ bool operator()(unsigned number) const { return number % 3 == 0; }
};

int main() {
  std::vector<unsigned> numbers(30'011), wanted;
  std::generate(numbers.begin(), numbers.end(), std::mt19937());
  std::copy_if(numbers.begin(), numbers.end(), std::back_inserter(wanted), IsThird());

  thrust::device_vector<unsigned> all(numbers.begin(), numbers.end()), kept(all.size());
  auto end = thrust::copy_if(all.begin(), all.end(), kept.begin(), IsThird());
  std::vector<unsigned> found(end - kept.begin());
  thrust::copy(kept.begin(), end, found.begin());
  if (found != wanted) return std::fputs("the filtered numbers differ from the host's\n", stderr), 1;

  if (thrust::reduce(all.begin(), all.end(), 0ull) == std::accumulate(numbers.begin(), numbers.end(), 0ull)) return 0;
  return std::fputs("the sum differs from the host's\n", stderr), 1;
}
