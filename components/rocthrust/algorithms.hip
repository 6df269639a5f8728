// Compares rocThrust's results with the host's, over many workgroups.
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <map>
#include <numeric>

#include "compare.h"

using Numbers = thrust::device_vector<unsigned>;

struct IsThird {
  __host__ __device__ bool operator()(unsigned number) const { return number % 3 == 0; }
};

struct LastDigits {
  __host__ __device__ unsigned operator()(unsigned number) const { return number % 1000; }
};

// With a comparison of our own, the sort is a merge sort.
struct ByLastDigits {
  __host__ __device__ bool operator()(unsigned one, unsigned other) const { return one % 1000 < other % 1000; }
};

static void expect_on_gpu(const char* what, Numbers::iterator begin, Numbers::iterator end, const std::vector<unsigned>& wanted) {
  std::vector<unsigned> found(end - begin);
  thrust::copy(begin, end, found.begin());
  expect_that(found == wanted, what);
}

int main() {
  std::vector<unsigned> numbers(20'011), wanted;
  for (unsigned& number : numbers) number = random_bits();
  Numbers all(numbers.begin(), numbers.end()), result(all.size());

  expect_that(thrust::reduce(all.begin(), all.end(), 0ull) == std::accumulate(numbers.begin(), numbers.end(), 0ull), "reduce");

  std::copy_if(numbers.begin(), numbers.end(), std::back_inserter(wanted), IsThird());
  expect_on_gpu("copy_if", result.begin(), thrust::copy_if(all.begin(), all.end(), result.begin(), IsThird()), wanted);

  thrust::stable_sort(all.begin(), all.end(), ByLastDigits());
  std::stable_sort(numbers.begin(), numbers.end(), ByLastDigits());
  expect_on_gpu("stable_sort", all.begin(), all.end(), numbers);

  Numbers keys(all.size()), distinct(all.size());
  thrust::transform(all.begin(), all.end(), keys.begin(), LastDigits());
  auto ends = thrust::reduce_by_key(keys.begin(), keys.end(), all.begin(), distinct.begin(), result.begin());
  std::map<unsigned, unsigned> sums;
  for (unsigned number : numbers) sums[number % 1000] += number;
  wanted.clear();
  for (auto [key, sum] : sums) wanted.push_back(sum);
  expect_on_gpu("transform and reduce_by_key", result.begin(), ends.second, wanted);

  auto end = thrust::lower_bound(keys.begin(), keys.end(), distinct.begin(), ends.first, result.begin());
  wanted.clear();
  for (auto [key, sum] : sums) wanted.push_back(std::lower_bound(numbers.begin(), numbers.end(), key, ByLastDigits()) - numbers.begin());
  expect_on_gpu("lower_bound", result.begin(), end, wanted);
  return failures != 0;
}
