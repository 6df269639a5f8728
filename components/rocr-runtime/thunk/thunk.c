// Asks the kernel driver for its nodes, of which one must be a GPU.
#include <hsakmt/hsakmt.h>

int main(void) {
  HsaSystemProperties system;
  if (hsaKmtOpenKFD() || hsaKmtAcquireSystemProperties(&system)) return 1;
  for (HSAuint32 index = 0; index < system.NumNodes; ++index) {
    HsaNodeProperties node;
    if (hsaKmtGetNodeProperties(index, &node)) return 1;
    if (node.NumFComputeCores > 0) return 0;
  }
  return 1;
}
