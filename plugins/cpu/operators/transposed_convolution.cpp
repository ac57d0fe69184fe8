// ConvTranspose, channels-last. Each tap is a matrix product of a row of pixels, which is added to every stride-th
// pixel of the result.

#include <algorithm>

#include "cpu/operators/image.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

class TransposedConvolution {
 public:
  explicit TransposedConvolution(StepBuilder& node) : node_(node), activation_(node) {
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
    const Geometry geometry(ops::transposed_window(node_, inner_sizes(x), kernel_, inner_sizes(y)), x.shape[0],
                            x.shape.back());
    const int64_t rows = geometry.images * geometry.down.image;
    const bool shares_rows = rows >= int64_t{2} * call.pool.threads();
    (shares_rows ? call.pool : call.pool.alone())
        .split(rows, y.size / rows * x.shape.back(), [&](int64_t begin, int64_t end) {
          for (int64_t row = begin; row < end; ++row) {
            float* sums = y.as() + y.size / rows * row;
            sum_row(shares_rows ? call.pool.alone() : call.pool, geometry, x.as(), call.input(2).as(), row, sums);
            activation_.apply(call.kernels(), sums, y.size / rows);
          }
        });
  }

 private:
  /// One row of the result; the rows of all images are numbered together.
  void sum_row(const ThreadPool& pool, const Geometry& geometry, const float* pixels, const float* bias, int64_t row,
               float* sums) const {
    const ops::WindowAxis& down = geometry.down;
    const ops::WindowAxis& across = geometry.across;
    const int64_t filters = taps_[0].groups * taps_[0].columns;
    bias == nullptr ? std::fill_n(sums, filters, 0.0F) : std::copy_n(bias, filters, sums);
    for (int64_t done = 1; done < across.image; done *= 2)
      std::copy_n(sums, std::min(done, across.image - done) * filters, sums + done * filters);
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
  Activation activation_;
  Sizes kernel_;
  std::vector<Panels> taps_;
};

StepFunction make_transposed_convolution(StepBuilder& node) {
  return node.flag("channels_last") ? TransposedConvolution(node) : StepFunction();
}

}  // namespace

void add_transposed_convolution(StepMakers& table) {
  table["onnxray.fused:ConvTranspose"] = make_transposed_convolution;
}

}  // namespace onnxray::cpu
