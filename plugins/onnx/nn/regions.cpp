// Pooling of regions of interest: RoiAlign and MaxRoiPool.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "onnx/nn/parts.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/window.h"

namespace onnxray::ops::nn {
namespace {

/// The offset in `x` of the image that a region names.
int64_t image_offset(const KernelContext& node, double batch_index) {
  const Sizes& shape = node.input(0).shape();
  if (!(batch_index >= 0 && batch_index < static_cast<double>(shape[0])))
    node.fail(fmt::format("a region is in image {}, but the batch has {}", batch_index, shape[0]));
  return static_cast<int64_t>(batch_index) * count_of(shape, 1, 4);
}

constexpr int64_t largest_region = int64_t{1} << 22;

struct AlignMode {
  explicit AlignMode(const NodeContext& node)
      : takes_maximum(choice_of(node, "mode", {"avg", "max"}) == 1),
        half_pixel(choice_of(node, "coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0 &&
                   node.opset() >= 16),
        samples(node.attribute<int64_t>("sampling_ratio")),
        scale(node.attribute<float>("spatial_scale")) {
    constexpr int64_t most_samples = 1024;
    if (samples < 0 || samples > most_samples)
      node.fail(fmt::format("sampling_ratio is {}; it must be from 0 to {}", samples, most_samples));
  }

  bool takes_maximum;
  bool half_pixel;
  int64_t samples;
  float scale;
};

/// What the bins of a region read along one axis.
struct AlignedBins {
  struct Tap {
    int64_t index;
    double weight;
  };

  AlignedBins(const KernelContext& node, const AlignMode& mode, float from, float to, int64_t size, int64_t count)
      : bins(count) {
    const float shift = mode.half_pixel ? 0.5F : 0;
    const float start = from * mode.scale - shift;
    const float extent = (to * mode.scale - shift) - start;
    const float width = (mode.half_pixel ? extent : std::max(extent, 1.0F)) / static_cast<float>(count);
    if (!(std::fabs(extent) < largest_region)) node.fail("a region is not finite, or far larger than any image");
    samples = mode.samples > 0 ? mode.samples : std::max<int64_t>(std::llround(std::ceil(width)), 0);
    const auto last = static_cast<double>(size - 1);
    for (int64_t next = 0; next < count * samples && size > 0; ++next) {
      const double position = start + (static_cast<double>(next) + 0.5) * width / static_cast<double>(samples);
      if (position < -1 || position > last + 1) continue;
      const double inside = std::clamp(position, 0.0, last);
      const auto below = static_cast<int64_t>(inside);
      const double share = inside - std::floor(inside);
      bins[next / samples].insert(bins[next / samples].end(),
                                  {{below, 1 - share}, {std::min(below + 1, size - 1), share}});
    }
  }

  int64_t samples;
  std::vector<std::vector<Tap>> bins;  ///< two taps for each sample; one outside the image is 0, and has none
};

void infer_roi_align(ShapeContext& node) {
  const AlignMode mode(node);
  const Dim channels = node.input(0).with_rank(4)[1];
  const Dim regions = node.input(1).with_rank(2)[0];
  require_shape(node, 1, {regions, 4}, "the shape of rois and [regions, 4]");
  require_shape(node, 2, {regions}, "the length of batch_indices and the regions");
  const Shape y = {regions, channels, positive_attribute(node, "output_height"),
                   positive_attribute(node, "output_width")};
  node.set_shape(0, y);
  limit_work(node, {y, {mode.samples > 0 ? 4 * mode.samples * mode.samples : largest_region}});
}

void run_roi_align(KernelContext& node) {
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  const AlignMode mode(node);
  const Sizes& shape = node.input(0).shape();
  const auto x = node.input(0).to_vector<double>();
  const auto corners = node.input(1).to_vector<float>();
  const auto images = node.input(2).to_vector<double>();
  std::vector<double> result;
  for (size_t region = 0; region < images.size(); ++region) {
    const double* image = x.data() + image_offset(node, images[region]);
    const float* box = &corners[4 * region];
    const AlignedBins rows(node, mode, box[1], box[3], shape[2], y.shape()[2]);
    const AlignedBins columns(node, mode, box[0], box[2], shape[3], y.shape()[3]);
    const int64_t samples = std::max<int64_t>(rows.samples * columns.samples, 1);
    for_each_index({shape[1], y.shape()[2], y.shape()[3]}, [&](const Sizes& bin) {
      const auto& down = rows.bins[bin[1]];
      const auto& across = columns.bins[bin[2]];
      double sum = 0;
      double largest = std::ssize(down) * std::ssize(across) < 4 * samples ? 0 : lowest_of(ElementType::Double);
      for (const auto& row : down) {
        for (const auto& column : across) {
          const double term =
              row.weight * column.weight * image[(bin[0] * shape[2] + row.index) * shape[3] + column.index];
          sum += term;
          largest = std::max(largest, term);
        }
      }
      result.push_back(mode.takes_maximum ? largest : sum / static_cast<double>(samples));
    });
  }
  y.assign(result);
}

void infer_max_roi_pool(ShapeContext& node) {
  if (node.attribute<Sizes>("pooled_shape").empty()) node.fail("pooled_shape is empty");
  const Sizes bins = window_attribute(node, "pooled_shape", 2, 1);
  const Dim channels = node.input(0).with_rank(4)[1];
  const Dim regions = node.input(1).with_rank(2)[0];
  require_shape(node, 1, {regions, 5}, "the shape of rois and [regions, 5]");
  const Shape y = {regions, channels, bins[0], bins[1]};
  node.set_shape(0, y);
  limit_work(node, {y, spatial(node.input(0).shape())});
}

/// The indices [first, end) of one of `count` bins, in a region that includes `from` and `to`.
std::pair<int64_t, int64_t> bin_range(float from, float to, int64_t bin, int64_t count, int64_t size) {
  const float start = std::round(from);
  const float width = std::fmax(std::round(to) - start + 1, 1.0F) / static_cast<float>(count);
  const auto inside = [&](double offset) {
    return static_cast<int64_t>(std::fmin(std::fmax(start + offset, 0), static_cast<double>(size)));
  };
  return {inside(std::floor(static_cast<float>(bin) * width)), inside(std::ceil(static_cast<float>(bin + 1) * width))};
}

void run_max_roi_pool(KernelContext& node) {
  Tensor y = node.output(0);
  const Sizes& shape = node.input(0).shape();
  const auto x = node.input(0).to_vector<double>();
  const auto regions = node.input(1).to_vector<float>();
  const auto scale = node.attribute<float>("spatial_scale");
  std::vector<double> result;
  for_each_index(y.shape(), [&](const Sizes& at) {
    const float* region = &regions[5 * at[0]];
    const double* plane = x.data() + image_offset(node, region[0]) + at[1] * count_of(shape, 2, 4);
    const auto [top, bottom] = bin_range(region[2] * scale, region[4] * scale, at[2], y.shape()[2], shape[2]);
    const auto [left, right] = bin_range(region[1] * scale, region[3] * scale, at[3], y.shape()[3], shape[3]);
    double largest = top < bottom && left < right ? plane[top * shape[3] + left] : 0;
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t column = left; column < right; ++column) largest = std::max(largest, plane[row * shape[3] + column]);
    }
    result.push_back(largest);
  });
  y.assign(result);
}

OperatorBuilder define_roi_align(Registry& registry, OpsetRange opsets) {
  return define(registry, "RoiAlign", opsets)
      .inputs(3)
      .attribute("mode", "avg")
      .attribute("output_height", 1)
      .attribute("output_width", 1)
      .attribute("sampling_ratio", 0)
      .attribute("spatial_scale", 1.0F)
      .shape(infer_roi_align)
      .kernel(run_roi_align);
}

}  // namespace

void register_regions(Registry& registry) {
  define_roi_align(registry, {10, 15});
  define_roi_align(registry, {16}).attribute("coordinate_transformation_mode", "half_pixel");
  define(registry, "MaxRoiPool")
      .inputs(2)
      .attribute("spatial_scale", 1.0F)
      .attributes({"pooled_shape"})
      .shape(infer_max_roi_pool)
      .kernel(run_max_roi_pool);
}

}  // namespace onnxray::ops::nn
