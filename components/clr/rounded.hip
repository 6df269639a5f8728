// Intrinsics of Clang's own headers that promise one rounding to nearest.
#include "check.h"

// `x` is one step above 1, so its square has a last bit that only a fused operation keeps.
#define CASES(CASE)                                         \
  CASE(__fadd_rn(x * x, -1 - 0x1p-22f), 0)                  \
  CASE(__fsub_rn(x * x, 1 + 0x1p-22f) * 2, 0)               \
  CASE(__fmul_rn(x, -x) + (1 + 0x1p-22f), 0)                \
  CASE(__dadd_rn(y * y, -1 - 0x1p-51), 0)                   \
  CASE(__dsub_rn(y * y, 1 + 0x1p-51) * 2, 0)                \
  CASE(__dmul_rn(y, -y) + (1 + 0x1p-51), 0)                 \
  CASE(__saturatef(nan), 0)                                 \
  CASE(__fsqrt_rn(subnormal), 0x1p-70)                      \
  CASE(__frsqrt_rn(subnormal), 0x1p70)

// Each case reads its own operands, so that no product is shared and kept from fusing.
struct Operands {
  float x = 1 + 0x1p-23f, nan = NAN, subnormal = 0x1p-140f;
  double y = 1 + 0x1p-52;
};

__global__ void run(const volatile Operands* operands, double* found) {
#define STORE(expression, wanted)                                                                \
  {                                                                                              \
    [[maybe_unused]] const float x = operands->x, nan = operands->nan, subnormal = operands->subnormal; \
    [[maybe_unused]] const double y = operands->y;                                               \
    *found++ = expression;                                                                       \
  }
  CASES(STORE)
}

int main() {
  Operands* operands = allocate<Operands>(1);
  double* found = allocate<double>(16);
  *operands = {};
  run<<<1, 1>>>(operands, found);
  finish("run");
#define COMPARE(expression, wanted) expect_equal<double>(#expression, 0, *found++, wanted);
  CASES(COMPARE)
  return failures != 0;
}
