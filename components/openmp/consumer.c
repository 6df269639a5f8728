// Sums a series on three threads, each of which must take part.
#include <omp.h>

int main(void) {
  int sum = 0, threads = 0;
#pragma omp parallel for num_threads(3) schedule(static) reduction(+ : sum) reduction(| : threads)
  for (int term = 1; term <= 99; ++term) {
    sum += term;
    threads |= 1 << omp_get_thread_num();
  }
  return sum != 4950 || threads != 7;
}
