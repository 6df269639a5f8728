// Runs the kernels function_0, function_1 and so on of a code object.
// Usage: runner CODE_OBJECT OPERANDS RESULTS
// The files hold 64-bit words. For each kernel, OPERANDS has the number of workgroups, the number of
// operands, and then each thread's operands. RESULTS gets a word for each thread.
#include <hip/hip_runtime_api.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define REQUIRE(condition) \
    if (!(condition)) fprintf(stderr, "runner: not true: %s\n", #condition), exit(1)
#define HIP(call) \
    if (hipError_t error = (call)) fprintf(stderr, "runner: %s: %s\n", #call, hipGetErrorName(error)), exit(1)

static char name[32];

static void report_endless_kernel(int) {
    const char text[] = " does not end\n";
    _exit(write(STDERR_FILENO, name, strlen(name)) < 0 || write(STDERR_FILENO, text, sizeof text - 1) < 0 ? 2 : 1);
}

int main(int argc, char **argv) {
    const size_t threads = 64, word = sizeof(uint64_t);
    REQUIRE(argc == 4);
    FILE *input = fopen(argv[2], "rb"), *output = fopen(argv[3], "wb");
    REQUIRE(input && output && fseek(input, 0, SEEK_END) == 0);
    const size_t words = ftell(input) / word;
    rewind(input);

    uint64_t *operands, *results;
    HIP(hipHostMalloc((void **)&operands, words * word, 0));
    REQUIRE(fread(operands, word, words, input) == words);
    size_t result_words = 0;
    for (uint64_t *at = operands; at < operands + words; at += 2 + at[0] * at[1] * threads)
        result_words += at[0] * threads;
    HIP(hipHostMalloc((void **)&results, result_words * word, 0));
    // Zero is often the right result, so it would hide a store that is missing.
    memset(results, 0xa5, result_words * word);

    hipModule_t module;
    HIP(hipModuleLoad(&module, argv[1]));
    uint64_t *out = results;
    int number = 0;
    signal(SIGPROF, report_endless_kernel);
    for (uint64_t *at = operands; at < operands + words; at += 2 + at[0] * at[1] * threads) {
        snprintf(name, sizeof name, "function_%d", number++);
        hipFunction_t kernel;
        HIP(hipModuleGetFunction(&kernel, module, name));
        uint64_t *in = at + 2;
        void *arguments[] = {&in, &out};
        // A kernel takes milliseconds. This counts CPU time, and the virtual GPU runs in this process.
        const itimerval limit = {{0, 0}, {2, 0}};
        REQUIRE(setitimer(ITIMER_PROF, &limit, nullptr) == 0);
        HIP(hipModuleLaunchKernel(kernel, at[0], 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr));
        HIP(hipDeviceSynchronize());
        out += at[0] * threads;
    }
    REQUIRE(fwrite(results, word, result_words, output) == result_words && fclose(output) == 0);
}
