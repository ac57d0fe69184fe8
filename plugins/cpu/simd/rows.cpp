// Loops that combine the elements of a row.

#include "cpu/simd/functions.h"

namespace onnxray::cpu::ONNXRAY_ISA {
namespace {

/// The sum of `term` of each element. Long rows are summed in blocks, which keeps the error small.
template <class Term> double sum_of_terms(const float* x, int64_t count, Term term) {
  constexpr int64_t block = 64 * lanes;
  double total = 0;
  for (int64_t first = 0; first < count; first += block) {
    Floats sum = {};
    for_each_vector(lesser(block, count - first),
                    [&](int64_t at, auto part) { sum += part.padded(term(part.load(x + first + at)), 0); });
    total += sum_of_lanes(sum);
  }
  return total;
}

float sum_row(const float* x, int64_t count) {
  return static_cast<float>(sum_of_terms(x, count, [](Floats v) { return v; }));
}

void normalize_row(const float* x, const Normalization& given, float* y, int64_t count) {
  const Normalization how = given;
  const auto size = static_cast<float>(count);
  const float mean = how.centers ? sum_row(x, count) / size : 0;
  const double squares = sum_of_terms(x, count, [=](Floats v) { return (v - mean) * (v - mean); });
  const float factor = 1 / __builtin_sqrtf(static_cast<float>(squares) / size + how.epsilon);
  for_each_vector(count, [&](int64_t at, auto part) {
    Floats v = (part.load(x + at) - mean) * factor;
    if (how.scale != nullptr) v *= part.load(how.scale + at);
    if (how.shift != nullptr) v += part.load(how.shift + at);
    part.store(y + at, v);
  });
}

bool softmax_row(const float* x, float scale, const float* mask, float* y, int64_t count, bool keeps_subnormals) {
  Floats largest = splat(-infinity);
  for_each_vector(count, [&](int64_t at, auto part) {
    Floats v = part.load(x + at) * scale;
    if (mask != nullptr) v += part.load(mask + at);
    part.store(y + at, v);
    largest = at_least(largest, part.padded(v, -infinity));
  });
  const float peak = fold(largest, at_least);
  Floats sum = {};
  const auto raise = [&](auto function) {
    for_each_vector(count, [&](int64_t at, auto part) {
      const Floats v = function(part.load(y + at) - peak);
      part.store(y + at, v);
      sum += part.padded(v, 0);
    });
  };
  keeps_subnormals ? raise([](Floats v) { return exponential(v); })
                   : raise([](Floats v) { return exponential<true>(v); });
  const float factor = 1 / sum_of_lanes(sum);
  for_each_vector(count, [&](int64_t at, auto part) { part.store(y + at, part.load(y + at) * factor); });
  return __builtin_isnan(factor) == 0;
}

void row_magnitudes(const float* x, int64_t rows, int64_t count, float* y) {
  for (int64_t row = 0; row < rows; ++row) y[row] = largest_magnitude(x + row * count, count);
}

/// Lane i is the sum of the lanes of `sums[i]`.
[[gnu::always_inline]] inline Floats sums_of_lanes(Floats (&sums)[lanes]) {
  const Ints even = lane_numbers() * 2;
#pragma GCC unroll 4
  for (int64_t count = lanes / 2; count > 0; count /= 2) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) {
      sums[i] = shuffle(sums[2 * i], sums[2 * i + 1], even) + shuffle(sums[2 * i], sums[2 * i + 1], even + 1);
    }
  }
  return sums[0];
}

/// A long cache comes from memory, which the processor does not see coming across a page's end.
constexpr int64_t floats_ahead = 1024;

void dot_rows(const float* vector, const float* rows, int64_t stride, int64_t row_count, int64_t count, float* y) {
  for (int64_t first = 0; first < row_count; first += lanes) {
    const int64_t present = lesser(lanes, row_count - first);
    Floats sums[lanes];
#pragma GCC unroll 16
    for (int64_t i = 0; i < lanes; ++i) {
      const float* row = rows + (first + lesser(i, present - 1)) * stride;
      Floats sum = {};
      for_each_vector(count, [&](int64_t at, auto part) {
        __builtin_prefetch(row + at + floats_ahead);
        sum += part.load(vector + at) * part.load(row + at);
      });
      sums[i] = sum;
    }
    Part(present).store(y + first, sums_of_lanes(sums));
  }
}

void weigh_rows(const float* weights, const float* rows, int64_t stride, int64_t row_count, int64_t count, float* y) {
  constexpr int64_t together = 64 / lanes < 8 ? 64 / lanes : 8;
  for (; count >= together * lanes; count -= together * lanes, rows += together * lanes, y += together * lanes) {
    Floats sums[together] = {};
    for (int64_t row = 0; row < row_count; ++row) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < together; ++i) {
        if (i * lanes % 16 == 0) __builtin_prefetch(rows + row * stride + i * lanes + floats_ahead);
        sums[i] += weights[row] * load(rows + row * stride + i * lanes);
      }
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < together; ++i) store(y + i * lanes, sums[i]);
  }
  for_each_vector(count, [&](int64_t at, auto part) {
    Floats sums[4] = {};
    int64_t row = 0;
    for (; row + 4 <= row_count; row += 4) {
      for (int i = 0; i < 4; ++i) sums[i] += weights[row + i] * part.load(rows + (row + i) * stride + at);
    }
    for (; row < row_count; ++row) sums[0] += weights[row] * part.load(rows + row * stride + at);
    part.store(y + at, (sums[0] + sums[1]) + (sums[2] + sums[3]));
  });
}

void interpolate(const float* x, const int64_t* indices, const float* weights, int64_t taps, int64_t rows,
                 int64_t count, float* y) {
  for (int64_t row = 0; row < rows; ++row, indices += taps, weights += taps, y += count) {
    if (count == 1) {
      float sum = 0;
      for (int64_t tap = 0; tap < taps; ++tap) sum += weights[tap] != 0 ? weights[tap] * x[indices[tap]] : 0;
      *y = sum;
      continue;
    }
    for_each_vector(count, [&](int64_t at, auto part) {
      Floats sum = {};
      for (int64_t tap = 0; tap < taps; ++tap) {
        if (weights[tap] != 0) sum += weights[tap] * part.load(x + indices[tap] * count + at);
      }
      part.store(y + at, sum);
    });
  }
}

template <bool Interleaved>
void rotate_pairs(const float* x, const float* cosines, const float* sines, int64_t pairs, float* y) {
#pragma omp simd
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const int64_t first = Interleaved ? 2 * pair : pair;
    const int64_t second = first + (Interleaved ? 1 : pairs);
    const float a = x[first];
    const float b = x[second];
    y[first] = cosines[pair] * a - sines[pair] * b;
    y[second] = sines[pair] * a + cosines[pair] * b;
  }
}

void rotate(const float* x, const float* cosines, const float* sines, int64_t pairs, bool interleaved, float* y) {
  (interleaved ? rotate_pairs<true> : rotate_pairs<false>)(x, cosines, sines, pairs, y);
}

}  // namespace

void add_rows(Kernels& kernels) {
  kernels.sum = sum_row;
  kernels.row_magnitudes = row_magnitudes;
  kernels.normalize = normalize_row;
  kernels.softmax = softmax_row;
  kernels.dot_rows = dot_rows;
  kernels.weigh_rows = weigh_rows;
  kernels.interpolate = interpolate;
  kernels.rotate = rotate;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
