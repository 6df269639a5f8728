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

void launch(hipModule_t module, const std::string &name, unsigned lanes, void **arguments) {
    hipFunction_t kernel;
    require(hipModuleGetFunction(&kernel, module, name.c_str()), name);
    require(hipModuleLaunchKernel(kernel, 1, 1, 1, lanes, 1, 1, 0, nullptr, arguments, nullptr), name);
    require(hipDeviceSynchronize(), name);
}

bool compare(const std::string &name, uint64_t found, uint64_t right) {
    if (found != right) std::printf("%s is %#" PRIx64 ", not %#" PRIx64 "\n", name.c_str(), found, right);
    return found == right;
}

// `row` holds the three operands and the result. A kernel takes the operands from there or from its arguments.
bool case_is_right(hipModule_t module, const std::string &name, Case test, uint64_t *row) {
    row[0] = test.a;
    row[1] = test.b;
    row[2] = test.c;
    row[3] = ~test.right;
    void *arguments[] = {&row, &test.a, &test.b, &test.c};
    launch(module, name, 1, arguments);
    return compare(name, row[3], test.right);
}

bool own_element_is_right(hipModule_t module, uint64_t *pair) {
    uint64_t *halves = pair + 1;
    *pair = 0x200000001;
    *halves = 0;
    void *arguments[] = {&pair, &halves};
    launch(module, "own_element", 2, arguments);
    return compare("own_element", *halves, *pair);
}

}  // namespace

int main(int argc, char **argv) {
    if (argc != 2) {
        std::fprintf(stderr, "usage: %s CODE_OBJECT\n", argv[0]);
        return 2;
    }
    hipModule_t module;
    require(hipModuleLoad(&module, argv[1]), argv[1]);
    void *memory;
    require(hipHostMalloc(&memory, 4 * sizeof(uint64_t), hipHostMallocDefault), "hipHostMalloc");
    uint64_t *row = static_cast<uint64_t *>(memory);

    int wrong = 0;
    for (const Case &test : cases)
        for (const char *form : {"_per_lane", "_uniform"})
            wrong += !case_is_right(module, test.name + std::string(form), test, row);
    wrong += !own_element_is_right(module, row);
    return wrong == 0 ? 0 : 1;
}
