#include "cpu/operators/integers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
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

IntegerWeights::IntegerWeights(const StepResources& resources, const Weights& weights, int64_t groups, Sizes zeros)
    : are_filters_(weights.shape().size() > 2),
      channels_(weights.shape()[are_filters_ ? 1 : 0]),
      taps_(element_count(ops::spatial(weights.shape()))),
      panels_(resources.pool.kernels(), groups, taps_ * blocks_of(channels_, 4),
              weights.shape()[are_filters_ ? 0 : 1] / groups),
      column_sums_(columns()) {
  constexpr int64_t most_exact_taps = 256;
  const uint8_t flip = weights.element_type() == ElementType::UInt8 ? 128 : 0;
  zeros.resize(columns(), zeros.size() == 1 ? int64_t{zeros[0]} : 0);
  for (const int64_t zero : zeros) zeros_.push_back(static_cast<int32_t>(zero - flip));
  const auto* source = reinterpret_cast<const uint8_t*>(weights.data());
  if (groups > 1 && channels_ == 1 && panels_.columns == 1 && taps_ <= most_exact_taps) {
    for (int64_t at = 0; at < taps_ * groups; ++at) {
      const auto weight = static_cast<int8_t>(source[at % groups * taps_ + at / groups] ^ flip);
      depthwise_.push_back(static_cast<float>(weight - zeros_[at % groups]));
    }
    return;
  }
  if (std::ranges::any_of(zeros_, std::identity())) {
    ones_.emplace(resources.pool.kernels(), groups, panels_.lines, 1);
    ones_->data = resources.memory.take(ones_->bytes());
    std::memset(ones_->data, 1, ones_->bytes());
  }
  panels_.data = resources.memory.take(panels_.bytes());
  resources.pool.split(groups * panels_.per_group(), 4 * panels_.lines * panels_.most_columns,
                       [&](int64_t begin, int64_t end) {
                         for (int64_t index = begin; index < end; ++index) pack(source, flip, index);
                       });
  weights.evict();
}

void IntegerWeights::pack(const uint8_t* source, uint8_t flip, int64_t index) {
  const int64_t column_stride = are_filters_ ? channels_ * taps_ : 1;
  const int64_t channel_stride = are_filters_ ? taps_ : columns();
  const int64_t words = blocks_of(channels_, 4);
  const Panels::Panel panel = panels_[index];
  const int64_t first = panel.group * panels_.columns + panel.first;
  std::array<uint32_t, most_tile_columns> sums = {};
  for (int64_t tap = 0; tap < taps_; ++tap) {
    for (int64_t channel = 0; channel < channels_; ++channel) {
      const uint8_t* from = source + first * column_stride + channel * channel_stride + tap;
      auto* to = reinterpret_cast<int8_t*>(panel.data) + (tap * words + channel / 4) * panel.width * 4 + channel % 4;
      for (int64_t column = 0; column < panel.columns; ++column) {
        const auto weight = static_cast<int8_t>(from[column * column_stride] ^ flip);
        to[4 * column] = weight;
        sums[column] += int32_t{weight};
      }
    }
  }
  // The data is filled up to whole words with its zero point, which the row sums then include.
  for (int64_t column = 0; column < panel.columns; ++column)
    column_sums_[first + column] = static_cast<int32_t>(sums[column] - 4 * panels_.lines * zeros_[first + column]);
}

void IntegerWeights::multiply(const ThreadPool& pool, const Geometry& geometry, const Bytes& image,
                              const Receiver& receive) const {
  if (!depthwise_.empty()) return multiply_depthwise(pool, geometry, image, receive);
  const uint8_t flip = image.is_signed ? 128 : 0;
  const ImageRows left(pool, geometry, image.data, panels_.groups, channels_, static_cast<uint8_t>(image.zero), flip);
  const auto row_sums = ones_ ? pool.scratch<int32_t>(panels_.groups * geometry.places()) : nullptr;
  if (ones_) {
    for_each_tile(pool, left.rows(), *ones_, [&](Placed& placed) {
      placed.tile.result = row_sums.get() + placed.panel * geometry.places() + placed.row;
      placed.tile.result_stride = 1;
      pool.kernels().multiply_bytes(placed.tile);
    });
  }
  for_each_tile(pool, left.rows(), panels_, [&](Placed& placed) {
    alignas(64) std::array<int32_t, most_tile_rows * most_tile_columns> sums;
    Tile& tile = placed.tile;
    tile.result = sums.data();
    tile.result_stride = most_tile_columns;
    pool.kernels().multiply_bytes(tile);
    IntegerSums made{sums.data(), most_tile_columns, tile.row_count, tile.columns, image.zero + flip,
                     &column_sums_[placed.column], &zeros_[placed.column],
                     shifted(row_sums.get(), placed.column / panels_.columns * geometry.places() + placed.row)};
    receive(made, placed.row, placed.column);
  });
}

void IntegerWeights::multiply_depthwise(const ThreadPool& pool, const Geometry& geometry, const Bytes& image,
                                        const Receiver& receive) const {
  const Kernels& kernels = pool.kernels();
  const int64_t count = geometry.images * geometry.down.image * geometry.across.image * columns();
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
                         std::min(most_tile_columns, columns() - column), 0, column_sums_.data()};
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
    const Finish finish = destination.activation.finish(shifted(destination.bias, column), shifted(destination.addend, at));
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
