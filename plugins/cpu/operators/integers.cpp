#include "cpu/operators/integers.h"

#include <algorithm>
#include <array>

namespace onnxray::cpu {

IntegerWeights::IntegerWeights(const StepResources& resources, const Weights& weights, bool are_filters, int64_t groups,
                               Sizes zeros)
    : channels_(weights.shape()[are_filters ? 1 : 0]),
      taps_(element_count(ops::spatial(weights.shape()))),
      panels_(resources.pool.kernels(), groups, taps_ * blocks_of(channels_, 4),
              weights.shape()[are_filters ? 0 : 1] / groups),
      column_sums_(columns()) {
  const uint8_t flip = weights.element_type() == ElementType::UInt8 ? 128 : 0;
  zeros.resize(columns(), zeros.size() == 1 ? int64_t{zeros[0]} : 0);
  for (const int64_t zero : zeros) zeros_.push_back(static_cast<int32_t>(zero - flip));
  has_zeros_ = std::ranges::any_of(zeros_, [](int32_t zero) { return zero != 0; });
  panels_.data = resources.memory.take(panels_.bytes());

  const auto* source = reinterpret_cast<const uint8_t*>(weights.data());
  const int64_t column_stride = are_filters ? channels_ * taps_ : 1;
  const int64_t channel_stride = are_filters ? taps_ : columns();
  const int64_t words = blocks_of(channels_, 4);
  resources.pool.split(
      groups * panels_.per_group(), 4 * panels_.lines * panels_.most_columns, [&](int64_t begin, int64_t end) {
        for (int64_t index = begin; index < end; ++index) {
          const Panels::Panel panel = panels_[index];
          const int64_t first = panel.group * panels_.columns + panel.first;
          std::vector<uint32_t> sums(panel.columns);
          for (int64_t tap = 0; tap < taps_; ++tap) {
            for (int64_t channel = 0; channel < channels_; ++channel) {
              const uint8_t* from = source + first * column_stride + channel * channel_stride + tap;
              auto* to =
                  reinterpret_cast<int8_t*>(panel.data) + (tap * words + channel / 4) * panel.width * 4 + channel % 4;
              for (int64_t column = 0; uint32_t & sum : sums) {
                const auto weight = static_cast<int8_t>(from[column * column_stride] ^ flip);
                to[4 * column++] = weight;
                sum += int32_t{weight};
              }
            }
          }
          // The data is filled up to whole words with its zero point, which the row sums then include.
          for (int64_t column = 0; column < panel.columns; ++column) {
            column_sums_[first + column] =
                static_cast<int32_t>(sums[column] - 4 * panels_.lines * zeros_[first + column]);
          }
        }
      });
  weights.evict();
}

void IntegerWeights::multiply(const ThreadPool& pool, const Geometry& geometry, const std::byte* image, bool is_signed,
                              int32_t zero, const Receiver& receive) const {
  const uint8_t flip = is_signed ? 128 : 0;
  const ImageRows left(pool, geometry, image, panels_.groups, channels_, static_cast<uint8_t>(zero), flip);
  const Kernels& kernels = pool.kernels();
  for_each_tile(pool, left.rows(), panels_, [&](Placed& placed) {
    alignas(64) std::array<int32_t, most_tile_rows * most_tile_columns> sums;
    Tile& tile = placed.tile;
    tile.result = sums.data();
    tile.result_stride = most_tile_columns;
    kernels.multiply_bytes(tile);
    for (int64_t row = 0; row < tile.row_count; ++row) {
      uint32_t row_sum = 0;
      for (int64_t tap = 0; has_zeros_ && tap < tile.tap_count; ++tap) {
        row_sum += kernels.sum_bytes(reinterpret_cast<const uint8_t*>(tile.left + tile.rows[row] + tile.taps[tap]),
                                     4 * tile.depth);
      }
      IntegerRow made{&sums[row * most_tile_columns],
                      tile.columns,
                      zero + flip,
                      &column_sums_[placed.column],
                      &zeros_[placed.column],
                      static_cast<int32_t>(row_sum),
                      nullptr};
      receive(made, (placed.row + row) * columns() + placed.column, placed.column);
    }
  });
}

}  // namespace onnxray::cpu
