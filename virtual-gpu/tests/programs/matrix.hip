// Multiplies matrices with WMMA, laid out as AMD's ISA manuals say, and compares with the host.
#include <cstdint>
#include <random>

#include "check.h"

template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

struct Problem {
  int a[16][16], b[16][16], c[16][16], d[16][16];
};

enum Form { f32_from_f16, f32_from_bf16, f16_from_f16, bf16_from_bf16, from_bytes, from_nibbles };

#if defined(__GFX12__)
#define WMMA(NAME, ...) __builtin_amdgcn_wmma_##NAME##_w32_gfx12(__VA_ARGS__)
#define WMMA_TO_HALVES(NAME, ...) WMMA(NAME, __VA_ARGS__)
constexpr int held = 8, spacing = 1;
__device__ int row_of(int element, int lane) { return lane / 16 * 8 + element; }
__device__ int depth_of(int element, int lane) { return lane / 16 * 8 + element; }
#elif defined(__GFX11__)
#define WMMA(NAME, ...) __builtin_amdgcn_wmma_##NAME##_w32(__VA_ARGS__)
#define WMMA_TO_HALVES(NAME, ...) WMMA(NAME, __VA_ARGS__, true)
constexpr int held = 16, spacing = 2;
__device__ int row_of(int element, int lane) { return 2 * element + lane / 16; }
__device__ int depth_of(int element, int) { return element; }
#endif

__device__ short to_bf16(float value) { return __float_as_uint(value) >> 16; }

__global__ void multiply([[maybe_unused]] Problem* problem, [[maybe_unused]] Form form) {
#ifdef WMMA
  int lane = threadIdx.x, own = lane % 16;
  Vector<_Float16, held> halves[2], half_sums{};
  Vector<short, held> brains[2], brain_sums{};
  Vector<int, held / 4> bytes[2]{};
  Vector<int, 2> nibbles[2]{};
  for (int element = 0; element < held; ++element) {
    int depth = depth_of(element, lane), values[] = {problem->a[own][depth], problem->b[depth][own]};
    for (int side = 0; side < 2; ++side) {
      halves[side][element] = values[side];
      brains[side][element] = to_bf16(values[side]);
      bytes[side][element / 4] |= (values[side] & 0xffu) << element % 4 * 8;
      nibbles[side][element / 8] |= (values[side] & 0xfu) << element % 8 * 4;
    }
  }
  Vector<float, 8> sums;
  Vector<int, 8> whole_sums;
  for (int element = 0; element < 8; ++element) {
    int value = problem->c[row_of(element, lane)][own], place = element * spacing + spacing - 1;
    sums[element] = half_sums[place] = whole_sums[element] = value;
    brain_sums[place] = to_bf16(value);
  }

  if (form == f32_from_f16) sums = WMMA(f32_16x16x16_f16, halves[0], halves[1], sums);
  if (form == f32_from_bf16) sums = WMMA(f32_16x16x16_bf16, brains[0], brains[1], sums);
  if (form == f16_from_f16) half_sums = WMMA_TO_HALVES(f16_16x16x16_f16, halves[0], halves[1], half_sums);
  if (form == bf16_from_bf16) brain_sums = WMMA_TO_HALVES(bf16_16x16x16_bf16, brains[0], brains[1], brain_sums);
  if (form == from_bytes) whole_sums = WMMA(i32_16x16x16_iu8, true, bytes[0], false, bytes[1], whole_sums, false);
#if defined(__GFX12__)
  if (form == from_nibbles) whole_sums = WMMA(i32_16x16x16_iu4, true, nibbles[0].x, false, nibbles[1].x, whole_sums, false);
#else
  if (form == from_nibbles) whole_sums = WMMA(i32_16x16x16_iu4, true, nibbles[0], false, nibbles[1], whole_sums, false);
#endif

  for (int element = 0; element < 8; ++element) {
    int place = element * spacing + spacing - 1;
    int results[] = {int(sums[element]), int(sums[element]), int(half_sums[place]),
                     int(__uint_as_float(uint16_t(brain_sums[place]) << 16)), whole_sums[element], whole_sums[element]};
    problem->d[row_of(element, lane)][own] = results[form];
  }
#endif
}

int main() {
  Problem* problem = allocate<Problem>(1);
  std::mt19937 random;
  for (Form form : {f32_from_f16, f32_from_bf16, f16_from_f16, bf16_from_bf16, from_bytes, from_nibbles}) {
    // A is signed and B is not. Each fills its type, as far as every result stays exact.
    const int ranges[] = {256, 256, 12, 4, 256, 16}, range = ranges[form];
    for (int index = 0; index < 256; ++index) {
      problem->a[index / 16][index % 16] = int(random() % range) - range / 2;
      problem->b[index / 16][index % 16] = random() % range;
      problem->c[index / 16][index % 16] = int(random() % 64) - 32;
    }
    multiply<<<1, 32>>>(problem, form);
    finish("multiply");

    for (int index = 0; index < 256; ++index) {
      int row = index / 16, column = index % 16, wanted = problem->c[row][column];
      for (int depth = 0; depth < 16; ++depth) wanted += problem->a[row][depth] * problem->b[depth][column];
      if (!expect_equal("product", 256 * form + index, problem->d[row][column], wanted)) break;
    }
  }
  return failures != 0;
}
