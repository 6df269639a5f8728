// Inputs for a format: every pair of its edge cases, then every code in turn with random companions.
#pragma once
#include <random>
#include <vector>

#include "reference.h"

struct Sample {
  uint16_t code[6];  // three operands, then the upper halves that make pairs of them
  uint16_t any16;    // to be read as half and as bf16
  float single;
  double wide;
  long long integer;
};

inline std::vector<uint64_t> edge_codes(Format format) {
  uint64_t one = format.encode(1), greatest = format.greatest();
  std::vector<uint64_t> codes = {0, 1, format.implicit_one() - 1, format.implicit_one(), one - 1, one, one + 1};
  for (uint64_t code : {greatest, greatest + 1, greatest + 2, format.sign() - 1}) codes.push_back(code % format.sign());
  for (double value : {0.5, 1.5, 2.5, 2.75, 0x1p7, 0x1p15, 0x1p31, 0x1p63}) codes.push_back(format.encode(value));
  for (size_t index = codes.size(); index-- > 0;) codes.push_back(codes[index] | format.sign());
  return codes;
}

// A value at or beside the point where rounding changes from this code to the next.
template <class Float>
Float near_boundary(Format format, uint64_t code, std::mt19937_64& random) {
  double value = format.decode(code);
  bool is_last = code % format.sign() == format.greatest();
  double step = is_last ? value - format.decode(code - 1) : format.decode(code + 1) - value;
  Float point = Float(random() % 4 && std::isfinite(step) ? value + step / 2 : value);
  int side = random() % 3;
  return side == 0 ? point : std::nextafter(point, Float(side == 1 ? INFINITY : -INFINITY));
}

inline std::vector<Sample> make_samples(Format format, size_t count) {
  std::mt19937_64 random;
  const std::vector<uint64_t> edges = edge_codes(format);
  const size_t edge_pairs = edges.size() * edges.size(), codes = 2 * format.sign();
  std::vector<Sample> samples(count);
  for (size_t index = 0; index < count; ++index) {
    Sample& sample = samples[index];
    for (uint16_t& code : sample.code) code = uint16_t(random() % 2 ? random() % codes : edges[random() % edges.size()]);
    // An odd factor visits all codes, and spreads the first few over the range.
    sample.any16 = uint16_t(index * 40503);
    sample.code[0] = uint16_t(index < edge_pairs ? edges[index / edges.size()] : sample.any16 % codes);
    if (index < edge_pairs) sample.code[1] = uint16_t(edges[index % edges.size()]);
    if (random() % 8 == 0) sample.code[4] = sample.code[3];

    bool is_anywhere = random() % 4 == 0;
    sample.single = is_anywhere ? float(f32.decode(uint32_t(random()))) : near_boundary<float>(format, sample.code[0], random);
    sample.wide = is_anywhere ? f64.decode(random()) : near_boundary<double>(format, sample.code[0], random);

    // The integer ends in `any16` in one of two rounds through all codes, and is beside a tie in the other.
    uint64_t upper = random() % 4 ? 0 : random() >> random() % 64;
    sample.integer = (long long)((random() % 2 ? upper : ~upper) << 16 | sample.any16);
    if (index / 65536 % 2 == index % 2 && std::fabs(sample.wide) < 0x1p62) {
      sample.integer = std::llround(sample.wide) + int(random() % 3) - 1;
    }
  }
  return samples;
}
