// ConvTranspose. Each tap is a matrix product of a row of pixels, which is added to every stride-th pixel of the
// result.

#include <algorithm>

#include "cpu/operators/image.h"
#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

void transpose_images(const ThreadPool& pool, const void* source, int64_t images, int64_t rows, int64_t columns,
                      void* target) {
  Loops loops;
  loops.wrap(rows, {columns});
  loops.wrap(columns, {1});
  loops.wrap(images, {rows * columns});
  copy_strided(pool, loops, 4, static_cast<const std::byte*>(source), static_cast<std::byte*>(target));
}

class TransposedConvolution {
 public:
  explicit TransposedConvolution(StepBuilder& node) : node_(node) {
    const Kernels& kernels = node.resources().pool.kernels();
    const Weights w = node.take(1);
    const auto groups = node.attribute<int64_t>("group", 1);
    kernel_ = ops::spatial(w.shape());
    const int64_t taps = element_count(kernel_);
    const int64_t per_tap = w.shape()[0] * w.shape()[1];
    std::vector<float> by_tap(taps * per_tap);
    kernels.transpose(w.data(), taps, per_tap, taps, by_tap.data(), per_tap);
    w.evict();
    for (int64_t tap = 0; tap < taps; ++tap) {
      Panels& panels = taps_.emplace_back(kernels, groups, w.shape()[0] / groups, w.shape()[1]);
      panels.data = node.resources().memory.take(panels.bytes());
      for (int64_t index = 0; index < groups * panels.per_group(); ++index) {
        const float* matrix = &by_tap[tap * per_tap + panels[index].group * per_tap / groups];
        pack_panel(kernels, panels[index], panels.lines, matrix, panels.columns, false);
      }
    }
  }

  void operator()(const Call& call) const {
    const Slot& x = call.input(0);
    const Slot& y = call.output();
    const auto sizes_of = [](const Slot& image) { return Sizes(image.shape.begin() + 2, image.shape.end()); };
    const Geometry geometry(ops::transposed_window(node_, sizes_of(x), kernel_, sizes_of(y)), x.shape[0], x.shape[1]);
    const auto pixels = call.pool.scratch<float>(x.size + y.size);
    float* sums = pixels.get() + x.size;
    transpose_images(call.pool, x.data, x.shape[0], x.shape[1], x.count(2), pixels.get());
    const int64_t rows = geometry.images * geometry.down.image;
    const bool shares_rows = rows >= int64_t{2} * call.pool.threads();
    (shares_rows ? call.pool : call.pool.alone())
        .split(rows, y.size / rows * x.shape[1], [&](int64_t begin, int64_t end) {
          for (int64_t row = begin; row < end; ++row) {
            sum_row(shares_rows ? call.pool.alone() : call.pool, geometry, pixels.get(), call.input(2).as(), row,
                    sums + y.size / rows * row);
          }
        });
    transpose_images(call.pool, sums, y.shape[0], y.count(2), y.shape[1], y.data);
  }

 private:
  /// One row of the channels-last result; the rows of all images are numbered together.
  void sum_row(const ThreadPool& pool, const Geometry& geometry, const float* pixels, const float* bias, int64_t row,
               float* sums) const {
    const ops::WindowAxis& down = geometry.down;
    const ops::WindowAxis& across = geometry.across;
    const int64_t filters = taps_[0].groups * taps_[0].columns;
    for (int64_t at = 0; at < across.image; ++at) {
      bias == nullptr ? std::fill_n(sums + at * filters, filters, 0.0F)
                      : std::copy_n(bias, filters, sums + at * filters);
    }
    for (int64_t tap_y = 0; tap_y < down.taps; ++tap_y) {
      const int64_t distance = row % down.image - down.index(0, tap_y);
      if (distance < 0 || distance % down.stride != 0 || distance / down.stride >= down.places) continue;
      const int64_t source_row = row / down.image * down.places + distance / down.stride;
      for (int64_t tap_x = 0; tap_x < across.taps; ++tap_x) {
        const auto places_before = [&](int64_t limit) {
          return std::clamp<int64_t>(blocks_of(limit - across.index(0, tap_x), across.stride), 0, across.places);
        };
        const int64_t first = places_before(0);
        const int64_t count = places_before(across.image) - first;
        if (count <= 0) continue;
        const Panels& panels = taps_[tap_y * across.taps + tap_x];
        Rows left = Rows::of(pixels + (source_row * across.places + first) * geometry.channels, count, panels.lines,
                             geometry.channels);
        left.group_step = 4 * panels.lines;
        float* target = sums + across.index(first, tap_x) * filters;
        multiply(pool, left, panels, {target, across.stride * filters, nullptr, target});
      }
    }
  }

  NodeContext node_;
  Sizes kernel_;
  std::vector<Panels> taps_;
};

StepFunction make_transposed_convolution(StepBuilder& node) {
  if (!node.is_plain_float() || !node.is_constant(1) || node.rank(1) > 4 || product(node.shape(1)) == 0) return {};
  return TransposedConvolution(node);
}

}  // namespace

void add_transposed_convolution(StepMakers& table) { table["ai.onnx:ConvTranspose"] = make_transposed_convolution; }

}  // namespace onnxray::cpu
