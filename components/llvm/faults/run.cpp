// Runs the kernels of kernels.hip from a code object or an offload bundle, and names each case that is wrong.
#include <hip/hip_runtime_api.h>

#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

struct Case {
    const char *name;
    uint64_t a, b, c, right;
};

const Case cases[] = {
#define CASE(name, a, b, c, right, ...) {#name, uint64_t(a), uint64_t(b), uint64_t(c), uint64_t(right)},
#include "cases.h"
};

void require(hipError_t error, const std::string &what) {
    if (error == hipSuccess) return;
    std::fprintf(stderr, "%s: %s\n", what.c_str(), hipGetErrorName(error));
    std::exit(1);
}

// `row` holds the three operands and the result. A kernel takes the operands from there or from its arguments.
bool is_right(hipModule_t module, const std::string &name, Case test, uint64_t *row) {
    hipFunction_t kernel;
    require(hipModuleGetFunction(&kernel, module, name.c_str()), name);
    row[0] = test.a;
    row[1] = test.b;
    row[2] = test.c;
    row[3] = ~test.right;
    void *arguments[] = {&row, &test.a, &test.b, &test.c};
    require(hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr), name);
    require(hipDeviceSynchronize(), name);
    if (row[3] == test.right) return true;
    std::printf("%s is %#" PRIx64 ", not %#" PRIx64 "\n", name.c_str(), row[3], test.right);
    return false;
}

}  // namespace

int main(int argc, char **argv) {
    if (argc != 2) {
        std::fprintf(stderr, "usage: %s CODE_OBJECT\n", argv[0]);
        return 2;
    }
    hipModule_t module;
    require(hipModuleLoad(&module, argv[1]), argv[1]);
    void *row;
    require(hipHostMalloc(&row, 4 * sizeof(uint64_t), hipHostMallocDefault), "hipHostMalloc");

    int wrong = 0;
    for (const Case &test : cases)
        for (const char *form : {"_per_lane", "_uniform"})
            wrong += !is_right(module, test.name + std::string(form), test, static_cast<uint64_t *>(row));
    return wrong == 0 ? 0 : 1;
}
