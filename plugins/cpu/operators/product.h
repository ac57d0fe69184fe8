#pragma once

// Matrix products by tiles. A convolution is one too: each pixel is a row, which lies in pieces at its taps.

#include "cpu/operators/activation.h"

namespace onnxray::cpu {

/// The right factors of some groups, each cut into panels of columns as `Tile` has them.
struct Panels {
  Panels(const Kernels& kernels, int64_t groups, int64_t lines, int64_t columns, Number type = Number::Float)
      : groups(groups),
        lines(lines),
        columns(columns),
        lanes(kernels.lanes),
        most_columns(kernels.panel_columns),
        type(type) {}

  [[nodiscard]] int64_t word_bytes() const { return type == Number::Float ? 4 : 2; }
  [[nodiscard]] int64_t bytes() const { return groups * round_up(columns, lanes) * lines * word_bytes(); }
  [[nodiscard]] int64_t per_group() const { return blocks_of(columns, most_columns); }

  struct Panel {
    std::byte* data;
    int64_t group;
    int64_t first;  ///< column of the group
    int64_t columns;
    int64_t width;  ///< with the filling

    [[nodiscard]] float* floats() const { return reinterpret_cast<float*>(data); }
  };
  /// Those of all groups are numbered in a row.
  [[nodiscard]] Panel operator[](int64_t index) const;

  std::byte* data = nullptr;
  int64_t groups;
  int64_t lines;
  int64_t columns;  ///< of a group
  int64_t lanes;
  int64_t most_columns;
  Number type;  ///< Half or Brain for narrow floats, and otherwise Float

  /// Has `write` fill a panel with floats, and narrows those if it must.
  void fill(const ThreadPool& pool, int64_t index, const std::function<void(const Panel&)>& write) const;
};

/// Fills a panel from a matrix of floats, whose element (line, column) is at `line * stride + column`, or if
/// `transposed` at `column * stride + line`.
void pack_panel(const Kernels& kernels, const Panels::Panel& panel, int64_t lines, const void* matrix, int64_t stride,
                bool transposed);

/// The panels of a matrix of floats, which is [lines, columns], or if `transposed` the other way round.
Panels pack_matrix(const StepResources& resources, const Weights& matrix, bool transposed);

/// The left factor. Its rows are the pixels of images, and all steps count bytes.
struct Rows {
  /// A plain matrix.
  static Rows of(const void* data, int64_t count, int64_t depth, int64_t stride_in_words);

  const std::byte* data;
  int64_t count;
  int64_t depth;  ///< words at each tap
  std::span<const int64_t> taps;
  int64_t width;
  int64_t x_step;
  int64_t height = 1;
  int64_t y_step = 0;
  int64_t image_step = 0;
  int64_t group_step = 0;
};

/// The most rows and columns that a tile has.
constexpr int64_t most_tile_rows = 192;
constexpr int64_t most_tile_columns = 64;

/// A tile that lacks only its result, and where it belongs. Columns count through all groups.
struct Placed {
  Tile tile;
  int64_t row;
  int64_t column;
  int64_t panel;
};

/// Visits tiles that cover the product, on the pool's threads, in an order that keeps the factors in the caches.
void for_each_tile(const ThreadPool& pool, const Rows& rows, const Panels& panels,
                   const std::function<void(Placed&)>& visit);

/// Where a product of floats goes. The groups lie side by side.
struct Destination {
  float* data;
  int64_t stride;
  const float* bias = nullptr;
  const float* addend = nullptr;
  Activation activation = {};

  /// Sets the tile's result and finish.
  void aim(Placed& placed) const;
};

void multiply(const ThreadPool& pool, const Rows& rows, const Panels& panels, const Destination& destination);

}  // namespace onnxray::cpu
