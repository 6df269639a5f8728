// Usage: module ARCHIVE. Runs the kernel that hiprtc.cpp compiled, and checks its results.
#include <cmath>
#include <fstream>
#include <string>

#include "check.h"

// Loads the member of an `ar` archive that is for this GPU.
static hipModule_t load(const char* path) {
  std::ifstream archive(path, std::ios::binary);
  archive.ignore(8);
  for (char header[60]; archive.read(header, sizeof header);) {
    std::string code(std::atol(header + 48), '\0');
    archive.read(code.data(), code.size());
    hipModule_t module;
    if (hipModuleLoadData(&module, code.data()) == hipSuccess) return module;
    (void)hipGetLastError();
  }
  std::fprintf(stderr, "%s has no code that this GPU can load\n", path);
  std::exit(1);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const int count = 200;
  hipFunction_t kernel;
  check(hipModuleGetFunction(&kernel, load(argv[1]), "roots"), "hipModuleGetFunction");
  float* roots = allocate<float>(count);
  void* arguments[] = {&roots};
  check(hipModuleLaunchKernel(kernel, 1, 1, 1, count, 1, 1, 0, nullptr, arguments, nullptr), "launch");
  finish("roots");

  for (int index = 0; index < count; ++index) {
    float wanted = std::sqrt(float(index));
    if (!expect(std::fabs(roots[index] - wanted) <= 1e-6f * wanted, "roots", index, roots[index], wanted)) break;
  }
  return failures != 0;
}
