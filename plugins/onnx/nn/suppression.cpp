#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "onnx/nn/parts.h"
#include "onnxray/opkit/choice.h"

namespace onnxray::ops::nn {
namespace {

/// Computed in float, as the inputs are: an overlap that equals the threshold must not exceed it.
struct Box {
  Box(const float* numbers, bool centered) {
    for (size_t axis = 0; axis < 2; ++axis) {
      const float a = numbers[axis];
      const float b = numbers[axis + 2];
      low[axis] = centered ? a - b / 2 : std::min(a, b);
      high[axis] = centered ? a + b / 2 : std::max(a, b);
    }
  }

  [[nodiscard]] float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
  /// The intersection over the union.
  [[nodiscard]] float overlap(const Box& other) const {
    float shared = 1;
    for (size_t axis = 0; axis < 2; ++axis)
      shared *= std::max(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0F);
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }

  std::array<float, 2> low{};
  std::array<float, 2> high{};
};

void infer_suppression(ShapeContext& node) {
  strict_flag(node, "center_point_box", 0);
  const Shape scores = node.input(1).with_rank(3).shape();
  require_shape(node, 0, {scores[0], scores[2], 4}, "the shape of boxes and [batch, boxes, 4] by the scores");
  Dim per_class = node.has_input(2) ? scores[2] : 0;
  if (node.has_input(2) && node.input(2).content() != nullptr)
    per_class = min(per_class, std::max<int64_t>(node.input(2).content()->item<int64_t>(), 0));
  const Dim most = scores[0] * scores[1] * per_class;
  node.set_output(0, ElementType::Int64, {most == 0 ? most : node.data_dependent(most), 3});
  limit_work(node, {scores, {per_class}});
}

/// The boxes whose score is above the threshold, the best first.
Sizes candidates_by_score(const KernelContext& node, std::span<const float> scores) {
  const bool has_threshold = node.has_input(4);
  const float threshold = has_threshold ? node.input(4).item<float>() : 0;
  Sizes candidates;
  for (int64_t box = 0; box < std::ssize(scores); ++box) {
    if (has_threshold ? scores[box] > threshold : !std::isnan(scores[box])) candidates.push_back(box);
  }
  std::stable_sort(candidates.begin(), candidates.end(), [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
  return candidates;
}

void run_suppression(KernelContext& node) {
  const Sizes& shape = node.input(1).shape();
  const auto boxes = node.input(0).to_vector<float>();
  const auto scores = node.input(1).to_vector<float>();
  const int64_t per_class = node.has_input(2) ? node.input(2).item<int64_t>() : 0;
  const float most_overlap = node.has_input(3) ? node.input(3).item<float>() : 0;
  if (!(most_overlap >= 0 && most_overlap <= 1))
    node.fail(fmt::format("iou_threshold is {}; it must be from 0 to 1", most_overlap));
  const bool centered = node.flag("center_point_box");
  Sizes selected;
  for (int64_t row = 0; row * shape[2] < std::ssize(scores); ++row) {
    const int64_t batch = row / shape[1];
    std::vector<Box> kept;
    for (const int64_t index : candidates_by_score(node, std::span(scores).subspan(row * shape[2], shape[2]))) {
      if (std::ssize(kept) >= per_class) break;
      const Box box(&boxes[4 * (batch * shape[2] + index)], centered);
      if (std::any_of(kept.begin(), kept.end(), [&](const Box& best) { return best.overlap(box) > most_overlap; }))
        continue;
      kept.push_back(box);
      selected.insert(selected.end(), {batch, row % shape[1], index});
    }
  }
  node.output(0, {std::ssize(selected) / 3, 3}).assign(selected);
}

}  // namespace

void register_suppression(Registry& registry) {
  registry.op("", "NonMaxSuppression", {10})
      .inputs(2, 5)
      .outputs(1)
      .attribute("center_point_box", 0)
      .deterministic()
      .shape(infer_suppression)
      .kernel(run_suppression);
}

}  // namespace onnxray::ops::nn
