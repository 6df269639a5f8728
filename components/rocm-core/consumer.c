// Compares the header's version with the library's, and with the one in the folder that the library names.
#include <rocm-core/rocm_getpath.h>
#include <rocm-core/rocm_version.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  unsigned int major, minor, patch, length;
  if (getROCmVersion(&major, &minor, &patch) != VerSuccess) return 1;
  if (major != ROCM_VERSION_MAJOR || minor != ROCM_VERSION_MINOR || patch != ROCM_VERSION_PATCH) return 1;

  char* root;
  if (getROCmInstallPath(&root, &length) != PathSuccess || chdir(root) || !freopen(".info/version", "r", stdin)) return 1;
  unsigned int stated[3] = {0, 0, 0};
  if (scanf("%u.%u.%u", &stated[0], &stated[1], &stated[2]) == EOF) return 1;
  return major != stated[0] || minor != stated[1] || patch != stated[2];
}
