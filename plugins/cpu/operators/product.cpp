#include "cpu/operators/product.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace onnxray::cpu {
namespace {

/// Every number of rows that the inner loops take at once divides this.
constexpr int64_t row_unit = 24;
/// So much of each factor stays in the second-level cache beside the other.
constexpr int64_t cached_bytes = int64_t{256} << 10;

void locate_rows(const Rows& rows, int64_t first, int64_t count, int64_t* offsets) {
  int64_t x = first % rows.width;
  int64_t y = first / rows.width % rows.height;
  int64_t image = first / rows.width / rows.height;
  for (int64_t row = 0; row < count; ++row) {
    offsets[row] = image * rows.image_step + y * rows.y_step + x * rows.x_step;
    if (++x < rows.width) continue;
    x = 0;
    if (++y < rows.height) continue;
    y = 0;
    ++image;
  }
}

/// Many rows repay widening a narrow panel beforehand, unless the inner loop has a unit to spare for that.
void multiply_tile(const ThreadPool& pool, const Panels& panels, Tile tile) {
  const Kernels& kernels = pool.kernels();
  if (panels.type == Number::Float) return kernels.multiply(tile);
  if (tile.row_count <= row_unit || (panels.type == Number::Brain && kernels.lanes <= 8))
    return (panels.type == Number::Half ? kernels.multiply_halves : kernels.multiply_brains)(tile);
  const int64_t count = tile.tap_count * tile.depth * round_up(tile.columns, kernels.lanes);
  const auto floats = pool.scratch<std::byte>(4 * count);
  kernels.conversion(panels.type, Number::Float)(tile.panel, nullptr, nullptr, floats.get(), count);
  tile.next = std::exchange(tile.panel, floats.get()) + 2 * count;
  kernels.multiply(tile);
}

/// A long panel is done in slices that stay in the cache, each added to the result of those before.
void multiply_in_slices(const ThreadPool& pool, const Panels& panels, const Tile& whole) {
  const int64_t line_bytes = round_up(whole.columns, panels.lanes) * panels.word_bytes();
  const int64_t lines = whole.tap_count * whole.depth;
  const int64_t most_lines = cached_bytes / (4 * round_up(whole.columns, panels.lanes));
  if (lines <= most_lines * 3 / 2 || whole.row_count <= row_unit / 4) return multiply_tile(pool, panels, whole);
  const int64_t depth = blocks_of(whole.depth, blocks_of(whole.depth, most_lines));
  const int64_t taps = depth < whole.depth ? 1 : most_lines / depth;
  Tile slice = whole;
  int64_t done = 0;
  for (int64_t tap = 0; tap < whole.tap_count; tap += taps) {
    for (int64_t word = 0; word < whole.depth; word += depth) {
      slice.left = whole.left + 4 * word;
      slice.taps = whole.taps + tap;
      slice.tap_count = std::min(taps, whole.tap_count - tap);
      slice.depth = std::min(depth, whole.depth - word);
      slice.panel = whole.panel + done * line_bytes;
      slice.finish = done == 0 ? Finish{whole.finish.bias, whole.finish.addend}
                               : Finish{nullptr, static_cast<const float*>(whole.result)};
      done += slice.tap_count * slice.depth;
      slice.upcoming = std::min(cached_bytes, (lines - done) * line_bytes + whole.upcoming);
      if (done == lines) {
        slice.finish.low = whole.finish.low;
        slice.finish.high = whole.finish.high;
      }
      multiply_tile(pool, panels, slice);
    }
  }
}

// These two read a matrix in the order in which it lies in its file.

void pack_columns(const ThreadPool& pool, const Weights& matrix, const Panels& panels) {
  pool.split(panels.per_group(), panels.lines * panels.most_columns, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      panels.fill(pool, index, [&](const Panels::Panel& panel) {
        pack_panel(pool.kernels(), panel, panels.lines, matrix.data(), panels.lines, true);
        matrix.evict(4 * panel.first * panels.lines, 4 * panel.columns * panels.lines);
      });
    }
  });
}

void pack_lines(const ThreadPool& pool, const Weights& matrix, const Panels& panels) {
  constexpr int64_t band = 16;
  const ElementLoop narrow = pool.kernels().conversion(Number::Float, panels.type);
  pool.split(blocks_of(panels.lines, band), band * panels.columns, [&](int64_t begin, int64_t end) {
    for (int64_t top = begin * band; top < end * band; top += band) {
      for (int64_t index = 0; index < panels.per_group(); ++index) {
        const Panels::Panel panel = panels[index];
        for (int64_t line = top; line < std::min(top + band, panels.lines); ++line) {
          const std::byte* from = matrix.data() + 4 * (line * panels.columns + panel.first);
          std::byte* to = panel.data + line * panel.width * panels.word_bytes();
          panels.type == Number::Float ? void(std::memcpy(to, from, 4 * panel.columns))
                                       : narrow(from, nullptr, nullptr, to, panel.columns);
        }
      }
    }
  });
}

}  // namespace

Panels::Panel Panels::operator[](int64_t index) const {
  const int64_t group = groups == 1 ? 0 : index / per_group();
  const int64_t first = (index - group * per_group()) * most_columns;
  const int64_t count = std::min(most_columns, columns - first);
  return {shifted(data, (group * round_up(columns, lanes) + first) * lines * word_bytes()), group, first, count,
          round_up(count, lanes)};
}

void Panels::fill(const ThreadPool& pool, int64_t index, const std::function<void(const Panel&)>& write) const {
  Panel panel = (*this)[index];
  if (type == Number::Float) return write(panel);
  const auto floats = pool.scratch<std::byte>(4 * lines * panel.width);
  std::byte* narrow = std::exchange(panel.data, floats.get());
  if (panel.columns < panel.width) std::fill_n(panel.floats(), lines * panel.width, 0.0F);
  write(panel);
  pool.kernels().conversion(Number::Float, type)(panel.data, nullptr, nullptr, narrow, lines * panel.width);
}

void pack_panel(const Kernels& kernels, const Panels::Panel& panel, int64_t lines, const void* matrix, int64_t stride,
                bool transposed) {
  const auto* source = static_cast<const std::byte*>(matrix) + 4 * panel.first * (transposed ? stride : 1);
  if (panel.columns < panel.width) std::fill_n(panel.floats(), lines * panel.width, 0.0F);
  if (transposed) return kernels.transpose(source, stride, panel.columns, lines, panel.data, panel.width);
  for (int64_t line = 0; line < lines; ++line) {
    std::memcpy(panel.floats() + line * panel.width, source + 4 * line * stride, 4 * panel.columns);
  }
}

Panels pack_matrix(const StepResources& resources, const Weights& matrix, bool transposed) {
  const ThreadPool& pool = resources.pool;
  const Sizes& shape = matrix.shape();
  Panels panels(pool.kernels(), 1, shape[transposed ? 1 : 0], shape[transposed ? 0 : 1],
                matrix.narrowest(pool.kernels()));
  panels.data = resources.memory.take(panels.bytes());
  transposed ? pack_columns(pool, matrix, panels) : pack_lines(pool, matrix, panels);
  matrix.evict();
  return panels;
}

Rows Rows::of(const void* data, int64_t count, int64_t depth, int64_t stride_in_words) {
  static constexpr std::array<int64_t, 1> one_tap = {0};
  return {static_cast<const std::byte*>(data), count, depth, one_tap, count, 4 * stride_in_words};
}

void for_each_tile(const ThreadPool& pool, const Rows& rows, const Panels& panels,
                   const std::function<void(Placed&)>& visit) {
  const int64_t panel_count = panels.groups * panels.per_group();
  // Threads share the larger factor out, so that each reads only its part of it.
  const bool shares_panels = panels.columns * panels.groups > rows.count && panel_count >= int64_t{2} * pool.threads();
  const bool is_cached = panels.bytes() <= 2 * cached_bytes;
  const int64_t fitting =
      std::clamp(cached_bytes / (4 * rows.depth), 4 * row_unit, most_tile_rows) / row_unit * row_unit;
  int64_t blocks = blocks_of(rows.count, is_cached ? 2 * row_unit : fitting);
  if (!shares_panels && rows.count >= pool.threads() * row_unit / 2) blocks = round_up(blocks, pool.threads());
  const int64_t units = blocks_of(rows.count, row_unit);
  const auto block_start = [&](int64_t block) {
    return units < 2 * blocks ? rows.count * block / blocks : std::min(rows.count, units * block / blocks * row_unit);
  };

  const auto run = [&](int64_t block, int64_t first_panel, int64_t end_panel) {
    std::array<int64_t, most_tile_rows> offsets;
    const int64_t first = block_start(block);
    const int64_t count = block_start(block + 1) - first;
    locate_rows(rows, first, count, offsets.data());
    for (int64_t index = first_panel; index < end_panel; ++index) {
      const Panels::Panel panel = panels[index];
      Placed placed{{rows.data + panel.group * rows.group_step, offsets.data(), count, rows.taps.data(),
                     std::ssize(rows.taps), rows.depth, panel.data, panel.columns, nullptr, 0},
                    first,
                    panel.group * panels.columns + panel.first,
                    index};
      if (block == 0 || !is_cached)
        placed.tile.upcoming = std::min(panel.width * panels.lines * panels.word_bytes(), cached_bytes);
      visit(placed);
    }
  };
  const int64_t cost = rows.count / blocks * panels.lines * std::min(panels.columns, panels.most_columns) / 8;
  pool.split(blocks * panel_count, cost, [&](int64_t begin, int64_t end) {
    for (int64_t block = 0; block < blocks; ++block) {
      // Each panel, or each block, has a run of tasks.
      const int64_t first = shares_panels ? blocks_of(begin - block, blocks) : begin - block * panel_count;
      const int64_t last = shares_panels ? blocks_of(end - block, blocks) : end - block * panel_count;
      if (first < panel_count && last > 0) run(block, std::max<int64_t>(first, 0), std::min(last, panel_count));
    }
  });
}

void Destination::aim(Placed& placed) const {
  const int64_t offset = placed.row * stride + placed.column;
  placed.tile.result = data + offset;
  placed.tile.result_stride = stride;
  placed.tile.finish = activation.finish(shifted(bias, placed.column), shifted(addend, offset));
}

void multiply(const ThreadPool& pool, const Rows& rows, const Panels& panels, const Destination& destination) {
  for_each_tile(pool, rows, panels, [&](Placed& placed) {
    const Tile& tile = placed.tile;
    destination.aim(placed);
    multiply_in_slices(pool, panels, tile);
    destination.activation.complete(pool.kernels(), static_cast<float*>(tile.result), tile.columns, tile.row_count,
                                    destination.stride);
  });
}

}  // namespace onnxray::cpu
