#include "cpu/operators/integers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>

namespace onnxray::cpu {

std::pair<Bytes, float> quantize_dynamically(const ThreadPool& pool, const float* x, int64_t count, std::byte* y) {
  float low = 0;
  float high = 0;
  std::mutex merging;
  pool.split(count, 1, [&](int64_t begin, int64_t end) {
    std::array<float, 2> limits = {};
    pool.kernels().widen_range(x + begin, end - begin, limits.data());
    const std::lock_guard guard(merging);
    low = std::min(low, limits[0]);
    high = std::max(high, limits[1]);
  });
  const float scale = low == high ? 1 : (high - low) / 255;
  const auto zero = static_cast<int32_t>(std::rint(std::fmin(std::fmax(-low / scale, 0.0F), 255.0F)));
  pool.split(count, 2, [&](int64_t begin, int64_t end) {
    pool.kernels().quantize(x + begin, scale, zero, false, y + begin, end - begin);
  });
  return {{y, false, zero}, scale};
}

bool has_plain_weights(const StepBuilder& node, size_t weights, std::initializer_list<size_t> parameters) {
  return is_byte(node.type(weights)) && node.has_weights(weights) && node.rank(weights) == 2 &&
         std::ranges::all_of(parameters, [&](size_t input) {
           if (!node.has_input(input)) return true;
           const Dim count = product(node.shape(input));
           return node.is_constant(input) && node.rank(input) <= 1 && (count == 1 || count == node.shape(weights)[1]);
         });
}

IntegerWeights::IntegerWeights(const StepResources& resources, const Weights& weights, int64_t groups,
                               const Sizes& zero_points)
    : are_filters_(weights.shape().size() > 2),
      channels_(weights.shape()[are_filters_ ? 1 : 0]),
      taps_(element_count(ops::spatial(weights.shape()))),
      panels_(resources.pool.kernels(), groups, taps_ * blocks_of(channels_, 4),
              weights.shape()[are_filters_ ? 0 : 1] / groups),
      column_sums_(columns()) {
  constexpr int64_t most_exact_taps = 256;
  if (std::ranges::any_of(zero_points, [](int64_t zero) { return zero < INT8_MIN || zero > UINT8_MAX; }))
    throw Error("a zero point of the weights does not fit a byte");
  std::vector<int32_t> zeros(zero_points.begin(), zero_points.end());
  zeros.resize(columns(), zeros.size() == 1 ? int32_t{zeros[0]} : 0);
  if (groups > 1 && channels_ == 1 && panels_.columns == 1 && taps_ <= most_exact_taps) {
    const auto numbers = Tensor::borrow(weights.element_type(), weights.shape(), weights.data()).to_vector<float>();
    for (int64_t at = 0; at < taps_ * groups; ++at)
      depthwise_.push_back(numbers[at % groups * taps_ + at / groups] - static_cast<float>(zeros[at % groups]));
    return;
  }
  panels_.data = resources.memory.take(panels_.bytes());
  remainders_.resize(groups * panels_.per_group());
  resources.pool.split(groups * panels_.per_group(), 4 * panels_.lines * panels_.most_columns,
                       [&](int64_t begin, int64_t end) {
                         for (int64_t index = begin; index < end; ++index) pack(resources.pool, weights, zeros, index);
                       });
  weights.evict();
}

void IntegerWeights::pack(const ThreadPool& pool, const Weights& weights, const std::vector<int32_t>& zeros,
                          int64_t index) {
  const auto* source = reinterpret_cast<const uint8_t*>(weights.data());
  const Panels::Panel panel = panels_[index];
  const int64_t first = panel.group * panels_.columns + panel.first;
  const int64_t words = blocks_of(channels_, 4);
  auto* packed = reinterpret_cast<int8_t*>(panel.data);
  // The bytes go by tap, channel and column first.
  const auto spare = pool.scratch<uint8_t>(are_filters_ ? taps_ * channels_ * panel.columns : 0);
  for (int64_t column = 0; are_filters_ && column < panel.columns; ++column) {
    const uint8_t* filter = source + (first + column) * channels_ * taps_;
    for (int64_t channel = 0; channel < channels_; ++channel) {
      for (int64_t tap = 0; tap < taps_; ++tap)
        spare.get()[(tap * channels_ + channel) * panel.columns + column] = *filter++;
    }
  }
  const int64_t stride = are_filters_ ? panel.columns : columns();
  const uint8_t* rows = are_filters_ ? spare.get() : source + first;
  for (int64_t line = 0; line < panels_.lines; ++line, packed += 4 * panel.width) {
    const int64_t channel = line % words * 4;
    const ByteRows own{rows + (line / words * channels_ + channel) * stride,
                       stride,
                       std::min<int64_t>(4, channels_ - channel),
                       panel.columns,
                       weights.element_type() == ElementType::Int8,
                       &zeros[first]};
    const int32_t largest =
        pool.kernels().pack_bytes(own, 0, 0, pool.kernels().needs_small_pairs, packed, &column_sums_[first]);
    if (largest <= INT8_MAX) continue;
    // Each part lies within 1 of its share, and those of a weight add up to it.
    const int shift = largest < 252 ? 1 : largest < 504 ? 2 : 3;
    Remainder& remainder = remainders_[index];
    for (int part = 0; part < 1 << shift; ++part) {
      if (part > 0) remainder.lines.push_back(line);
      if (part > 0) remainder.weights.resize(remainder.weights.size() + 4 * panel.width);
      int8_t* target = part == 0 ? packed : &remainder.weights[remainder.weights.size() - 4 * panel.width];
      pool.kernels().pack_bytes(own, part, shift, false, target, nullptr);
    }
  }
}

void IntegerWeights::add_remainder(const Kernels& kernels, const Remainder& remainder, const Tile& whole) {
  std::array<int64_t, 256> words;
  Tile tile = whole;
  tile.taps = words.data();
  tile.depth = 1;
  tile.upcoming = 0;
  tile.finish.addend = static_cast<const float*>(whole.result);
  for (size_t first = 0; first < remainder.lines.size(); first += words.size()) {
    tile.tap_count = static_cast<int64_t>(std::min(words.size(), remainder.lines.size() - first));
    for (int64_t i = 0, tap = 0; i < tile.tap_count; ++i) {
      const int64_t line = remainder.lines[first + i];
      while (line >= (tap + 1) * whole.depth) ++tap;
      words[i] = whole.taps[tap] + 4 * (line - tap * whole.depth);
    }
    tile.panel =
        reinterpret_cast<const std::byte*>(&remainder.weights[first * 4 * round_up(tile.columns, kernels.lanes)]);
    kernels.multiply_bytes(tile);
  }
}

void IntegerWeights::multiply(const ThreadPool& pool, const Geometry& geometry, const Bytes& image,
                              const Receiver& receive) const {
  if (!depthwise_.empty()) return multiply_depthwise(pool, geometry, image, receive);
  const uint8_t flip = image.is_signed ? 128 : 0;
  const ImageRows left(pool, geometry, image.data, panels_.groups, channels_, static_cast<uint8_t>(image.zero), flip);
  for_each_tile(pool, left.rows(), panels_, [&](Placed& placed) {
    alignas(64) std::array<int32_t, most_tile_rows * most_tile_columns> sums;
    Tile& tile = placed.tile;
    tile.result = sums.data();
    tile.result_stride = most_tile_columns;
    pool.kernels().multiply_bytes(tile);
    add_remainder(pool.kernels(), remainders_[placed.panel], tile);
    IntegerSums made{sums.data(),  most_tile_columns, tile.row_count,
                     tile.columns, image.zero + flip, &column_sums_[placed.column]};
    receive(made, placed.row, placed.column);
  });
}

void IntegerWeights::multiply_depthwise(const ThreadPool& pool, const Geometry& geometry, const Bytes& image,
                                        const Receiver& receive) const {
  const Kernels& kernels = pool.kernels();
  const int64_t count = geometry.elements();
  const auto floats = pool.scratch<float>(count + geometry.places() * columns());
  pool.split(count, 1, [&](int64_t begin, int64_t end) {
    kernels.dequantize(image.data + begin, 1, image.zero, image.is_signed, floats.get() + begin, end - begin);
  });
  Stencil job = {};
  job.kind = Stencil::Kind::Weighted;
  job.image = floats.get();
  job.result = floats.get() + count;
  slide_stencil(pool, geometry, job, depthwise_.data(), false);
  constexpr int64_t rows_at_once = 32;
  pool.split(geometry.places(), 2 * columns(), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += rows_at_once) {
      const int64_t rows = std::min(rows_at_once, end - row);
      float* sums = job.result + row * columns();
      kernels.conversion(Number::Float, Number::Int32)(sums, nullptr, nullptr, sums, rows * columns());
      for (int64_t column = 0; column < columns(); column += most_tile_columns) {
        IntegerSums made{reinterpret_cast<const int32_t*>(sums) + column, columns(), rows,
                         std::min(most_tile_columns, columns() - column), 0,         column_sums_.data()};
        receive(made, row, column);
      }
    }
  });
}

ScaledWeights::ScaledWeights(IntegerWeights weights, std::vector<float> scales)
    : weights_(std::move(weights)), scales_(std::move(scales)) {
  scales_.resize(weights_.columns(), float{scales_.front()});
}

ScaledWeights::ScaledWeights(StepBuilder& node, size_t weights, size_t scales, size_t zeros, int64_t groups)
    : ScaledWeights({node.resources(), node.take(weights), groups, node.constant<int64_t>(zeros)},
                    node.constant<float>(scales)) {}

void ScaledWeights::multiply(const ThreadPool& pool, const Geometry& geometry, const Bytes& image, float scale,
                             const Destination& destination, const int32_t* offsets) const {
  weights_.multiply(pool, geometry, image, [&](IntegerSums& sums, int64_t row, int64_t column) {
    const int64_t at = row * destination.stride + column;
    const Finish finish =
        destination.activation.finish(shifted(destination.bias, column), shifted(destination.addend, at));
    sums.bias = shifted(offsets, column);
    pool.kernels().scale_integers(sums, scale, &scales_[column], finish, destination.data + at, destination.stride);
    destination.activation.complete(pool.kernels(), destination.data + at, sums.count, sums.rows, destination.stride);
  });
}

void ScaledWeights::multiply(const ThreadPool& pool, const float* x, int64_t rows, int64_t depth,
                             const Destination& destination) const {
  const auto memory = pool.scratch<std::byte>(rows * depth);
  const auto [bytes, scale] = quantize_dynamically(pool, x, rows * depth, memory.get());
  multiply(pool, matrix_geometry(rows, depth), bytes, scale, destination);
}

}  // namespace onnxray::cpu
