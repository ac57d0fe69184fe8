#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "codebooks.h"
#include "onnxray/opkit/gguf.h"
#include "onnxray/tensor.h"

namespace onnxray::ops::gguf {
namespace {

float from_half(int code) {
  static const std::vector<float> numbers = [] {
    std::vector<uint16_t> codes(1 << 16);
    std::iota(codes.begin(), codes.end(), 0);
    return Tensor::borrow(ElementType::Float16, {std::ssize(codes)}, codes.data()).to_vector<float>();
  }();
  return numbers[code];
}

/// The products round one by one, in this order.
float scaled(float scale, int factor, int code = 1) {
  return scale * static_cast<float>(factor) * static_cast<float>(code);
}

// Blocks of 32 to 128 elements with one scale, and perhaps an offset.

int nibble(const Block& b, int offset, int i) { return b.layered_code(offset, 4, 16, i); }
int five_bits(const Block& b, int offset, int i) { return nibble(b, offset + 4, i) + 16 * b.code(offset, 1, i); }

float q1_0(const Block& b, int i) { return b.code(2, 1, i) != 0 ? b.half(0) : -b.half(0); }
float q2_0(const Block& b, int i) { return scaled(b.half(0), b.code(2, 2, i) - 1); }
float q4_0(const Block& b, int i) { return scaled(b.half(0), nibble(b, 2, i) - 8); }
float q4_1(const Block& b, int i) { return scaled(b.half(0), nibble(b, 4, i)) + b.half(2); }
float q5_0(const Block& b, int i) { return scaled(b.half(0), five_bits(b, 2, i) - 16); }
float q5_1(const Block& b, int i) { return scaled(b.half(0), five_bits(b, 4, i)) + b.half(2); }
float q8_0(const Block& b, int i) { return scaled(b.half(0), b.signed_byte(2 + i)); }
float q8_1(const Block& b, int i) { return scaled(b.half(0), b.signed_byte(4 + i)); }

// Blocks of 256 elements, whose parts have small integer scales of their own.

float q2_k(const Block& b, int i) {
  return scaled(b.half(80), b.bits(i / 16, 0, 4), b.layered_code(16, 2, 32, i)) -
         scaled(b.half(82), b.bits(i / 16, 4, 4));
}

float q3_k(const Block& b, int i) {
  const int factor = b.layered_code(96, 4, 8, i / 16) + 16 * b.layered_code(104, 2, 4, i / 16) - 32;
  return scaled(b.half(108), factor, b.layered_code(32, 2, 32, i) + 4 * b.layered_code(0, 1, 32, i) - 4);
}

/// Eight factors and eight offsets of 6 bits share 12 bytes. The last four of each borrow the top bits of the first.
float with_six_bit_scales(const Block& b, int i, int code) {
  const int part = i / 32;
  const auto six_bits = [&](int first_four, int shift) {
    if (part < 4) return b.bits(first_four + part, 0, 6);
    return b.bits(8 + part, shift, 4) + 16 * b.bits(first_four + part - 4, 6, 2);
  };
  return scaled(b.half(0), six_bits(4, 0), code) - scaled(b.half(2), six_bits(8, 4));
}

float q4_k(const Block& b, int i) { return with_six_bit_scales(b, i, b.layered_code(16, 4, 32, i)); }
float q5_k(const Block& b, int i) {
  return with_six_bit_scales(b, i, b.layered_code(48, 4, 32, i) + 16 * b.layered_code(16, 1, 32, i));
}

float q6_k(const Block& b, int i) {
  return scaled(b.half(208), b.signed_byte(192 + i / 16),
                b.layered_code(0, 4, 64, i) + 16 * b.layered_code(128, 2, 32, i) - 32);
}

float q8_k(const Block& b, int i) { return scaled(b.single(0), b.signed_byte(4 + i)); }

// Ternary weights.

/// A byte is a fraction of 256, whose digits in base 3 are elements. Runs of 32, 16 and 4 bytes are layered.
float tq1_0(const Block& b, int i) {
  const auto [first, offset, run] = i < 160   ? std::array{0, 0, 32}
                                    : i < 240 ? std::array{160, 32, 16}
                                              : std::array{240, 48, 4};
  int fraction = b.code(offset, 8, (i - first) % run);
  for (int digit = 0; digit < (i - first) / run; ++digit) fraction = fraction * 3 % 256;
  return scaled(b.half(52), fraction * 3 / 256 - 1);
}

float tq2_0(const Block& b, int i) { return scaled(b.half(64), b.layered_code(0, 2, 32, i) - 1); }

// Floats of 4 bits. Their scales are halved, so that the elements are integers.

int doubled_float4(int code) {
  constexpr std::array magnitudes = {0, 1, 2, 3, 4, 6, 8, 12};
  return code < 8 ? magnitudes[code] : -magnitudes[code - 8];
}

float mxfp4(const Block& b, int i) {
  return scaled(std::ldexp(1.0F, b.code(0, 8, 0) - 128), doubled_float4(nibble(b, 1, i)));
}

float nvfp4(const Block& b, int i) {
  constexpr int not_a_number = 127;
  const int exponent = b.bits(i / 16, 3, 4);
  const int significand = b.code(0, 8, i / 16) == not_a_number ? 0 : b.bits(i / 16, 0, 3) + (exponent > 0 ? 8 : 0);
  return scaled(std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 11),
                doubled_float4(b.layered_code(4, 4, 8, i)));
}

// Sixteen levels that are unevenly spaced.

constexpr std::array uneven_levels = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

float iq4_nl(const Block& b, int i) { return scaled(b.half(0), uneven_levels[nibble(b, 2, i)]); }
float iq4_xs(const Block& b, int i) {
  return scaled(b.half(0), b.code(4, 4, i / 32) + 16 * b.code(2, 2, i / 32) - 32, uneven_levels[nibble(b, 8, i)]);
}

// Points of 4 or 8 elements from a codebook.

/// Of each eight signs, seven are stored, and the last makes the number of negative ones even.
int paired_sign(int seven_bits, int i) {
  const int bit = i % 8 < 7 ? seven_bits >> i % 8 : std::popcount(static_cast<unsigned>(seven_bits));
  return 1 - 2 * (bit & 1);
}

int stored_sign(const Block& b, int offset, int i) { return 1 - 2 * b.code(offset, 1, i); }

/// The block's scale times `(factor + 0.5) * step`.
float part_scale(const Block& b, int factor, float step) {
  return b.half(0) * (static_cast<float>(factor) + 0.5F) * step;
}

float iq2_xxs(const Block& b, int i) {
  const int part = 2 + i / 32 * 8;
  return scaled(part_scale(b, b.bits(part + 4, 28, 4), 0.25F), iq2_xxs_points.at(b.code(part, 8, i / 8 % 4), i % 8),
                paired_sign(b.code(part + 4, 7, i / 8 % 4), i));
}

float iq2_xs(const Block& b, int i) {
  const int word = 2 + i / 8 * 2;
  return scaled(part_scale(b, b.code(66, 4, i / 16), 0.25F), iq2_xs_points.at(b.bits(word, 0, 9), i % 8),
                paired_sign(b.bits(word, 9, 7), i));
}

float iq2_s(const Block& b, int i) {
  const int point = b.code(2, 8, i / 8) + 256 * b.code(66, 2, i / 8);
  return scaled(part_scale(b, b.code(74, 4, i / 16), 0.25F), iq2_s_points.at(point, i % 8), stored_sign(b, 34, i));
}

float iq3_xxs(const Block& b, int i) {
  const int part = 66 + i / 32 * 4;
  return scaled(part_scale(b, b.bits(part, 28, 4), 0.5F), iq3_xxs_points.at(b.code(2, 8, i / 4), i % 4),
                paired_sign(b.code(part, 7, i / 8 % 4), i));
}

float iq3_s(const Block& b, int i) {
  const int point = b.code(2, 8, i / 4) + 256 * b.code(66, 1, i / 4);
  return scaled(scaled(b.half(0), 2 * b.code(106, 4, i / 32) + 1), iq3_s_points.at(point, i % 4),
                stored_sign(b, 74, i));
}

/// An element of a ternary point, which is moved up or down by an eighth.
float moved_ternary(int point, int is_down, int i) {
  return static_cast<float>(iq1_points.at(point, i % 8)) + (is_down != 0 ? -0.125F : 0.125F);
}

float iq1_s(const Block& b, int i) {
  const int word = 34 + i / 32 * 2;
  const int point = b.code(2, 8, i / 8) + 256 * b.code(word, 3, i / 8 % 4);
  return scaled(b.half(0), 2 * b.bits(word, 12, 3) + 1) * moved_ternary(point, b.bits(word, 15, 1), i);
}

/// The block's scale is spread over the top 4 bits of four words.
float iq1_m(const Block& b, int i) {
  int scale = 0;
  for (int word = 0; word < 4; ++word) scale |= b.bits(48 + 2 * word, 12, 4) << (4 * word);
  const int high = b.code(32, 4, i / 8);
  return scaled(from_half(scale), 2 * b.code(48 + i / 64 * 2, 3, i / 16 % 4) + 1) *
         moved_ternary(b.code(0, 8, i / 8) + 256 * (high & 7), high & 8, i);
}

constexpr auto formats = std::to_array<Format>({
    {"gguf:iq1_m", 256, 56, iq1_m},     {"gguf:iq1_s", 256, 50, iq1_s},     {"gguf:iq2_s", 256, 82, iq2_s},
    {"gguf:iq2_xs", 256, 74, iq2_xs},   {"gguf:iq2_xxs", 256, 66, iq2_xxs}, {"gguf:iq3_s", 256, 110, iq3_s},
    {"gguf:iq3_xxs", 256, 98, iq3_xxs}, {"gguf:iq4_nl", 32, 18, iq4_nl},    {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:mxfp4", 32, 17, mxfp4},      {"gguf:nvfp4", 64, 36, nvfp4},      {"gguf:q1_0", 128, 18, q1_0},
    {"gguf:q2_0", 64, 18, q2_0},        {"gguf:q2_k", 256, 84, q2_k},       {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_0", 32, 18, q4_0},        {"gguf:q4_1", 32, 20, q4_1},        {"gguf:q4_k", 256, 144, q4_k},
    {"gguf:q5_0", 32, 22, q5_0},        {"gguf:q5_1", 32, 24, q5_1},        {"gguf:q5_k", 256, 176, q5_k},
    {"gguf:q6_k", 256, 210, q6_k},      {"gguf:q8_0", 32, 34, q8_0},        {"gguf:q8_1", 32, 36, q8_1},
    {"gguf:q8_k", 256, 292, q8_k},      {"gguf:tq1_0", 256, 54, tq1_0},     {"gguf:tq2_0", 256, 66, tq2_0},
});

}  // namespace

int Block::bits(int offset, int first, int count) const {
  int found = 0;
  for (int byte = (first + count - 1) / 8; byte >= first / 8; --byte) found = found << 8 | bytes_[offset + byte];
  return found >> first % 8 & ((1 << count) - 1);
}

int Block::layered_code(int offset, int width, int run, int index) const {
  const int per_run = run * 8 / width;
  return code(offset + index / per_run * run + index % run, width, index % per_run / run);
}

float Block::half(int offset) const { return from_half(bits(offset, 0, 16)); }

float Block::single(int offset) const {
  float number = 0;
  std::memcpy(&number, &bytes_[offset], sizeof(number));
  return number;
}

const Format* find_format(std::string_view name) {
  const auto found = std::ranges::find(formats, name, &Format::name);
  return found == formats.end() ? nullptr : &*found;
}

}  // namespace onnxray::ops::gguf
