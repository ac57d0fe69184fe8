// MatMulNBits on weights that stay at 4 bits. Where the node's accuracy_level allows it, the data is rounded to 16
// bits, block by block. Otherwise a slice of weights at a time is widened to floats, or none for a row or two.

#include <algorithm>
#include <array>
#include <atomic>

#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"
#include "cpu/operators/product.h"
#include "onnxray/opkit/fused.h"

namespace onnxray::cpu {
namespace {

class NibbleWeights {
 public:
  NibbleWeights(StepBuilder& node, const ops::PackedWeights& format)
      : depth_(format.depth),
        block_lines_(format.block_size),
        words_(node.resources().pool.kernels(), 1, format.depth / 8, format.columns),
        scales_(node.resources().pool.kernels(), 1, format.blocks(), format.columns),
        zeros_(node.resources().pool.kernels(), 1, node.has_input(3) ? format.blocks() : 1, format.columns),
        // Levels from 2 on allow float16, or less. Longer blocks could overflow.
        rounds_data_(node.attribute<int64_t>("accuracy_level", 0) >= 2 && format.block_size <= 4096) {
    const Kernels& kernels = node.resources().pool.kernels();
    const Weights words = node.take(1);
    const Weights scales = node.take(2);
    const std::vector<float> zeros = zero_points(node, format);
    for (Panels* panels : {&words_, &scales_, &zeros_}) panels->data = node.resources().memory.take(panels->bytes());
    for (int64_t index = 0; index < words_.per_group(); ++index) {
      pack_panel(kernels, words_[index], words_.lines, words.data(), format.column_bytes() / 4, true);
      pack_panel(kernels, scales_[index], scales_.lines, scales.data(), scales_.lines, true);
      pack_panel(kernels, zeros_[index], zeros_.lines, zeros.data(), zeros_.lines, true);
    }
    words.evict();
    scales.evict();
  }

  void operator()(const Call& call) const {
    const Slot& x = call.input(0);
    const Destination destination{call.output().as(), words_.columns, call.input(5).as()};
    const int64_t rows = x.size / depth_;
    const int64_t blocks = scales_.lines;
    const auto numbers = rounds_data_ ? call.pool.scratch<int16_t>(x.size) : nullptr;
    const auto figures = rounds_data_ ? call.pool.scratch<float>(2 * rows * blocks) : nullptr;
    const auto rounded_from = [&](int64_t row) -> BlockRows {
      return {numbers.get() + row * depth_, figures.get() + row * blocks, figures.get() + (rows + row) * blocks, depth_,
              blocks};
    };
    std::atomic<bool> is_rounded = rounds_data_;
    call.pool.split(rows, 2 * depth_, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end && is_rounded; ++row) {
        if (!call.kernels().quantize_blocks(x.as() + row * depth_, block_lines_, rounded_from(row))) is_rounded = false;
      }
    });
    const Panels widened(call.kernels(), 1, depth_, words_.columns);
    for_each_tile(call.pool, Rows::of(x.data, rows, depth_, depth_), widened, [&](Placed& placed) {
      destination.aim(placed);
      const Panels::Panel words = words_[placed.panel];
      const NibblePanel panel{reinterpret_cast<const uint32_t*>(words.data),
                              scales_[placed.panel].floats(),
                              zeros_[placed.panel].floats(),
                              words.width,
                              block_lines_,
                              zeros_.lines > 1 ? words.width : 0};
      if (is_rounded) return call.kernels().multiply_blocks(panel, rounded_from(placed.row), placed.tile);
      (placed.tile.row_count <= 2 ? multiply_directly : multiply_widened)(call.kernels(), panel, placed.tile);
    });
  }

 private:
  static std::vector<float> zero_points(StepBuilder& node, const ops::PackedWeights& format) {
    if (node.type(3) == ElementType::Float) return node.constant<float>(3);
    std::vector<float> zeros(format.columns * (node.has_input(3) ? format.blocks() : 1), 8);
    if (!node.has_input(3)) return zeros;
    const Weights packed = node.take(3);
    for (int64_t column = 0, next = 0; column < format.columns; ++column) {
      for (int64_t block = 0; block < format.blocks(); ++block) {
        zeros[next++] =
            static_cast<float>(ops::packed_number(packed.data() + column * format.zero_point_bytes(), block, 4));
      }
    }
    return zeros;
  }

  static void multiply_directly(const Kernels& kernels, const NibblePanel& panel, const Tile& tile) {
    for (int64_t row = 0; row < tile.row_count; ++row) {
      float* y = static_cast<float*>(tile.result) + row * tile.result_stride;
      kernels.multiply_nibbles(panel, reinterpret_cast<const float*>(tile.left + tile.rows[row]), tile.depth, y,
                               tile.columns);
      if (tile.finish.bias != nullptr) combine(kernels, Operation::Add, y, tile.finish.bias, y, tile.columns);
    }
  }

  static void multiply_widened(const Kernels& kernels, const NibblePanel& panel, const Tile& whole) {
    constexpr int64_t slice_lines = 128;
    alignas(64) std::array<float, slice_lines * most_tile_columns> floats;
    Tile slice = whole;
    slice.panel = reinterpret_cast<const std::byte*>(floats.data());
    slice.upcoming = 0;
    for (int64_t line = 0; line < whole.depth; line += slice_lines) {
      slice.left = whole.left + 4 * line;
      slice.depth = std::min(slice_lines, whole.depth - line);
      kernels.expand_nibbles(panel, line, slice.depth, floats.data());
      kernels.multiply(slice);
      slice.finish = {nullptr, static_cast<const float*>(whole.result)};
    }
  }

  int64_t depth_;
  int64_t block_lines_;
  Panels words_;
  Panels scales_;
  Panels zeros_;
  bool rounds_data_;
};

StepFunction make_packed_matmul(StepBuilder& node) {
  const ops::PackedWeights format(node);
  if (format.bits != 4 || format.depth == 0 || format.depth % 8 != 0 || format.columns == 0 || node.has_input(4) ||
      node.type(0) != ElementType::Float || node.type(2) != ElementType::Float ||
      (node.has_input(5) && node.type(5) != ElementType::Float)) {
    return {};
  }
  const auto has = [&](size_t input, ElementType type, int64_t per_column) {
    return node.is_constant(input) && node.type(input) == type &&
           product(node.shape(input)) == format.columns * per_column;
  };
  const bool has_plain_zeros = !node.has_input(3) || has(3, ElementType::UInt8, format.zero_point_bytes()) ||
                               has(3, ElementType::Float, format.blocks());
  if (!has(1, ElementType::UInt8, format.column_bytes()) || !has(2, ElementType::Float, format.blocks()) ||
      !has_plain_zeros)
    return {};
  return NibbleWeights(node, format);
}

}  // namespace

void add_packed_matmul(StepMakers& table) { table["com.microsoft:MatMulNBits"] = make_packed_matmul; }

}  // namespace onnxray::cpu
