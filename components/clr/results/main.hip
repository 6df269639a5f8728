// Results that ROCm 6.4 gets wrong, in one program because each compile takes seconds.
#define HIP_ENABLE_WARP_SYNC_BUILTINS
#include "graphs.h"
#include "intrinsics.h"
#include "lanes.h"

int main() {
  test_intrinsics();
  test_lanes();
  test_graphs();
  return failures != 0;
}
