// Compiled as plain C++, which is how a program's host code sees these headers.
#include <hip/hip_fp8.h>  // first, so that it has no help from another
#include <hip/hip_ext.h>

// libstdc++ spells GCC's attribute in the first two ways, and HIP code in the third.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wattributes"  // as in a system header
[[__gnu__::__noinline__]] int in_brackets() { return 1; }
#pragma GCC diagnostic pop
__attribute__((__noinline__)) int in_attribute() { return 2; }
__noinline__ int as_marker() { return 3; }

static_assert(sizeof(__hip_fp8_e4m3) == 1 && sizeof(__hip_bfloat162) == 4);
