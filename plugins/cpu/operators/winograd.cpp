#include "cpu/operators/winograd.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace onnxray::cpu {
namespace {

class WinogradPass {
 public:
  WinogradPass(const Geometry& geometry, const float* image, const Panels& panels, const Destination& destination)
      : geometry_(geometry),
        image_(image),
        panels_(panels),
        destination_(destination),
        across_(blocks_of(geometry.across.places, winograd_step)),
        down_(blocks_of(geometry.down.places, winograd_step)),
        zeros_(panels.lines) {}

  [[nodiscard]] int64_t tiles() const { return geometry_.images * down_ * across_; }

  /// The floats of scratch that `run` needs for so many tiles.
  [[nodiscard]] int64_t scratch_size(int64_t count) const {
    return winograd_points * (point_stride(count, panels_.lines) + point_stride(count, panels_.columns));
  }

  void run(const ThreadPool& pool, int64_t first, int64_t count, float* scratch) const {
    const Kernels& kernels = pool.kernels();
    const int64_t channels = panels_.lines;
    const int64_t filters = panels_.columns;
    const int64_t input_stride = point_stride(count, channels);
    const int64_t output_stride = point_stride(count, filters);
    float* inputs = scratch;
    float* outputs = scratch + winograd_points * input_stride;
    pool.split(count, 2 * winograd_points * channels, [&](int64_t begin, int64_t end) {
      for (int64_t tile = begin; tile < end; ++tile) {
        kernels.winograd_input(pixels_read(first + tile).data(), channels, inputs + tile * channels, input_stride);
      }
    });
    pool.split(winograd_points, count * channels * filters / 8, [&](int64_t begin, int64_t end) {
      std::array<int64_t, most_tile_rows> rows;
      for (int64_t row = 0; row < count; ++row) rows[row] = 4 * row * channels;
      const int64_t only_tap = 0;
      Tile tile{nullptr, rows.data(), count,  &only_tap, 1, channels, panels_[begin * panels_.per_group()].data,
                0,       nullptr,     filters};
      for (int64_t point = begin; point < end; ++point) {
        tile.left = reinterpret_cast<const std::byte*>(inputs + point * input_stride);
        for (int64_t column = 0; column < filters; column += tile.columns) {
          tile.columns = std::min(panels_.most_columns, filters - column);
          tile.result = outputs + point * output_stride + column;
          tile.upcoming = 4 * channels * round_up(tile.columns, panels_.lanes);
          kernels.multiply(tile);
          tile.panel += tile.upcoming;
        }
      }
    });
    const Finish finish = destination_.activation.finish(destination_.bias, destination_.addend);
    pool.split(count, 2 * winograd_points * filters, [&](int64_t begin, int64_t end) {
      for (int64_t tile = begin; tile < end; ++tile) {
        const auto offsets = pixels_written(first + tile);
        kernels.winograd_output(outputs + tile * filters, output_stride, filters, destination_.data, offsets.data(),
                                finish);
        for (const int64_t offset : offsets) {
          if (offset >= 0) destination_.activation.complete(kernels, destination_.data + offset, filters);
        }
      }
    });
  }

 private:
  [[nodiscard]] std::array<const float*, winograd_points> pixels_read(int64_t tile) const {
    const int64_t height = geometry_.down.image;
    const int64_t width = geometry_.across.image;
    const int64_t top = tile / across_ % down_ * winograd_step - geometry_.down.pad_begin;
    const int64_t left = tile % across_ * winograd_step - geometry_.across.pad_begin;
    const int64_t rows_before = tile / across_ / down_ * height;
    std::array<const float*, winograd_points> pixels;
    auto next = pixels.begin();
    for (int64_t y = top; y < top + winograd_side; ++y) {
      for (int64_t x = left; x < left + winograd_side; ++x) {
        const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
        *next++ = is_inside ? image_ + ((rows_before + y) * width + x) * panels_.lines : zeros_.data();
      }
    }
    return pixels;
  }

  [[nodiscard]] std::array<int64_t, winograd_step * winograd_step> pixels_written(int64_t tile) const {
    const int64_t height = geometry_.down.places;
    const int64_t width = geometry_.across.places;
    const int64_t top = tile / across_ % down_ * winograd_step;
    const int64_t left = tile % across_ * winograd_step;
    const int64_t rows_before = tile / across_ / down_ * height;
    std::array<int64_t, winograd_step * winograd_step> offsets;
    auto next = offsets.begin();
    for (int64_t y = top; y < top + winograd_step; ++y) {
      for (int64_t x = left; x < left + winograd_step; ++x) {
        *next++ = y < height && x < width ? ((rows_before + y) * width + x) * destination_.stride : -1;
      }
    }
    return offsets;
  }

  const Geometry& geometry_;
  const float* image_;
  const Panels& panels_;
  const Destination& destination_;
  int64_t across_;
  int64_t down_;
  std::vector<float> zeros_;
};

/// Given the magnitudes of an image's pixels, for the tile whose first result is at this place.
bool is_even_tile(const Geometry& geometry, const float* magnitudes, int64_t first_row, int64_t first_column) {
  const int64_t rows = std::min(winograd_step, geometry.down.places - first_row);
  const int64_t columns = std::min(winograd_step, geometry.across.places - first_column);
  std::array<std::array<float, winograd_side>, winograd_side> tile = {};
  Evenness evenness;
  for (int64_t row = 0; row < winograd_side; ++row) {
    const int64_t y = first_row + row - geometry.down.pad_begin;
    for (int64_t column = 0; column < winograd_side && y >= 0 && y < geometry.down.image; ++column) {
      const int64_t x = first_column + column - geometry.across.pad_begin;
      if (x < 0 || x >= geometry.across.image) continue;
      tile[row][column] = magnitudes[y * geometry.across.image + x];
      if (!evenness.add(tile[row][column])) return false;
    }
  }
  const auto is_large = [&](float magnitude) { return evenness.is_large(magnitude); };
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const auto has_large = [&](const auto& line) { return std::any_of(&line[column], &line[column] + 3, is_large); };
      if (!is_large(tile[row + 1][column + 1]) && std::none_of(&tile[row], &tile[row] + 3, has_large)) return false;
    }
  }
  return true;
}

}  // namespace

bool image_suits_winograd(Winograd method, const ThreadPool& pool, const Geometry& geometry, const float* image) {
  const int64_t pixels = geometry.down.image * geometry.across.image;
  constexpr int64_t fewest_places = 24;  // of a line's: fewer cannot repay the reading of larger weights
  if (pixels == 0 || (method == Winograd::Lines && geometry.places() < fewest_places * geometry.images)) return false;
  const auto magnitudes = pool.scratch<float>(geometry.images * pixels);
  pool.split(geometry.images * pixels, geometry.channels / 2, [&](int64_t begin, int64_t end) {
    pool.kernels().row_magnitudes(image + begin * geometry.channels, end - begin, geometry.channels,
                                  magnitudes.get() + begin);
  });
  if (method == Winograd::Lines) return lines_are_even(pool, geometry, magnitudes.get());
  const int64_t bands = blocks_of(geometry.down.places, winograd_step);
  std::atomic<bool> suits = true;
  pool.split(geometry.images * bands, 16 * geometry.across.places, [&](int64_t begin, int64_t end) {
    for (int64_t band = begin; band < end && suits; ++band) {
      for (int64_t column = 0; column < geometry.across.places; column += winograd_step) {
        if (!is_even_tile(geometry, magnitudes.get() + band / bands * pixels, band % bands * winograd_step, column))
          suits = false;
      }
    }
  });
  return suits;
}

Winograd paying_winograd(const NodeContext& node, const Sizes& weights, const Shape& result) {
  const auto are_all = [&](const char* name, int64_t number) {
    return std::ranges::all_of(node.attribute<Sizes>(name, {}), [=](int64_t own) { return own == number; });
  };
  if (result.size() < 3 || weights.size() != result.size() || node.attribute<int64_t>("group") != 1 ||
      !are_all("strides", 1) || weights[0] < 16 || weights[1] < 16) {
    return Winograd::None;
  }
  // Few tiles cannot repay the reading of larger weights.
  const Dim pixels = product(Shape(result.begin() + 1, result.end() - 1));
  const auto pays = [&](Winograd method, bool is_large, int64_t least) {
    return (pixels.is_integer() ? pixels.integer() >= (is_large ? 4 : 1) * least : !is_large) ? method : Winograd::None;
  };
  const int64_t pairs = weights[0] * weights[1];
  const Sizes kernel = ops::spatial(weights);
  if (kernel == Sizes{3, 3} && are_all("dilations", 1)) return pays(Winograd::Squares, pairs > int64_t{256} * 256, 144);
  const size_t other = kernel.size() == 2 && kernel[0] > 1 ? 1 : 0;
  const Sizes pads = node.attribute<Sizes>("pads", Sizes(4));
  const bool is_line =
      kernel.size() == 1 || (kernel[other] == 1 && pads.size() == 4 && pads[other] + pads[other + 2] == 0);
  return is_line && element_count(kernel) >= 3 ? pays(Winograd::Lines, pairs > int64_t{256} * 512, 64) : Winograd::None;
}

Winograd choose_winograd(const StepBuilder& node, const Weights& filters) {
  const Winograd method =
      node.resources().allows_winograd ? paying_winograd(node, filters.shape(), node.output_shape()) : Winograd::None;
  const bool is_safe = method != Winograd::None && rewrites::look_trained(filters.stored()) &&
                       node.resources().all_steps.allows(node.node());
  return is_safe ? method : Winograd::None;
}

Panels pack_for_winograd(Winograd method, const ThreadPool& pool, WeightMemory& memory, const Filters& filters) {
  const Kernels& kernels = pool.kernels();
  const bool by_lines = method == Winograd::Lines;
  Panels panels(kernels, by_lines ? line_points : winograd_points,
                filters.channels * (by_lines ? blocks_of(filters.taps, winograd_step) : 1), filters.count);
  panels.data = memory.take(panels.bytes());
  const int64_t direct_size = filters.channels * filters.taps * panels[0].width;
  pool.split(panels.per_group(), direct_size, [&](int64_t begin, int64_t end) {
    const auto spare = pool.scratch<float>(2 * direct_size);
    float* direct = spare.get() + direct_size;
    for (int64_t index = begin; index < end; ++index) {
      const Panels::Panel panel = panels[index];
      if (panel.columns < panel.width) std::fill_n(direct, direct_size, 0.0F);
      filters.arrange(kernels, panel.first, panel.columns, panel.width, direct, spare.get());
      if (by_lines) {
        transform_line_filters(kernels, direct, filters.taps, panels, index);
      } else {
        const int64_t count = panels.lines * panel.width;
        kernels.winograd_filter(direct, count, count, panel.floats(), panels.bytes() / panels.groups / 4);
      }
    }
  });
  filters.weights.evict();
  return panels;
}

void convolve_squares(const ThreadPool& pool, const Geometry& geometry, const float* image, const Panels& panels,
                      const Destination& destination) {
  const WinogradPass pass(geometry, image, panels, destination);
  // A block of tiles should stay in the cache, but each block reads all weights.
  const bool has_large_weights = panels.bytes() > int64_t{4} << 20;
  const int64_t most_tiles = has_large_weights ? 96 : 24;
  int64_t blocks = blocks_of(pass.tiles(), most_tiles);
  const bool shares_blocks = !has_large_weights && pass.tiles() >= int64_t{12} * pool.threads();
  if (shares_blocks) blocks = round_up(blocks, pool.threads());
  const int64_t cost = most_tiles * panels.bytes() / 32;
  (shares_blocks ? pool : pool.alone()).split(blocks, cost, [&](int64_t begin, int64_t end) {
    const auto scratch = pool.scratch<float>(pass.scratch_size(blocks_of(pass.tiles(), blocks)));
    for (int64_t block = begin; block < end; ++block) {
      const int64_t first = pass.tiles() * block / blocks;
      pass.run(shares_blocks ? pool.alone() : pool, first, pass.tiles() * (block + 1) / blocks - first, scratch.get());
    }
  });
}

}  // namespace onnxray::cpu
