// Usage: with_hiprtc FOLDER OUTPUT. Compiles the kernels.hip in FOLDER for the current GPU.
#include <hip/hiprtc.h>

#include <cstdio>
#include <fstream>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string include = std::string("-I") + argv[1];
  const char* options[] = {include.c_str(), "-std=c++17", "-O2"};
  hiprtcProgram program;
  if (hiprtcCreateProgram(&program, "#include <kernels.hip>\n", "main.hip", 0, nullptr, nullptr)) return 1;

  size_t size = 0;
  if (hiprtcCompileProgram(program, 3, options) != HIPRTC_SUCCESS) {
    hiprtcGetProgramLogSize(program, &size);
    std::string log(size + 1, '\0');
    hiprtcGetProgramLog(program, &log[0]);
    std::fputs(log.c_str(), stderr);
    return 1;
  }
  hiprtcGetCodeSize(program, &size);
  std::string code(size, '\0');
  hiprtcGetCode(program, &code[0]);
  return !(std::ofstream(argv[2], std::ios::binary) << code << std::flush);
}
