// Pad and CenterCropPad.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"
#include "onnxray/opkit/padding.h"

namespace onnxray::ops::tensors {
namespace {

const Sizes& pads_attribute(const NodeContext& node) {
  return node.attribute<Sizes>(node.opset() < 2 ? "paddings" : "pads");
}

void infer_pad(ShapeContext& node) {
  const PadMode mode = pad_mode_of(node);
  node.set_type(0, node.require_same_type({0, 2}));
  const Operand data = node.input(0);
  const std::optional<size_t> count = node.has_input(1) ? list_length(node.input(1)) : pads_attribute(node).size();
  if (count && !node.has_input(3) && !data.has_rank()) data.with_rank(*count / 2);
  Shape shape = data.shape();

  std::vector<size_t> axes = first_axes(shape.size());
  if (node.has_input(3)) {
    const std::optional<Sizes> listed = node.input(3).known_integers();
    if (!listed) return node.set_shape(0, unknown_sizes(node, shape.size(), "the axes are not known"));
    axes = node.axes(*listed, shape.size());
  }
  if (!count) {
    for (const size_t axis : axes) shape[axis] = node.unknown_size("the pads are not known");
    return node.set_shape(0, std::move(shape));
  }
  if (*count != 2 * axes.size()) node.fail(fmt::format("there are {} pads for {} axes", *count, axes.size()));

  const Shape pads = node.has_input(1) ? node.input(1).integers() : as_dims(pads_attribute(node));
  for (size_t i = 0; i < axes.size(); ++i) {
    shape[axes[i]] += pads[i] + pads[i + axes.size()];
    node.require(ge(shape[axes[i]], 0), "negative pads must not remove more than there is");
  }
  for (size_t i = 0; i < axes.size() && mode != PadMode::Constant; ++i) {
    const Dim kept = data[axes[i]] + least(node, pads[i], 0) + least(node, pads[i + axes.size()], 0);
    node.require(ge(kept, 1) || is_empty(shape), "there must be an element to pad with");
  }
  node.set_shape(0, std::move(shape));
  if (node.has_input(1)) node.moves_elements(node.has_input(2) ? std::vector<size_t>{0, 2} : std::vector<size_t>{0});
}

/// What is copied on an axis that goes from `size` to `padded`, with `before` added in front. Negative pads crop first.
Runs padded_runs(PadMode mode, int64_t size, int64_t padded, int64_t before) {
  const KeptPart kept(size, padded, before);
  if (kept.count == 0) return {};
  Runs runs{{kept.from, kept.to, kept.count}};
  for (int64_t to = 0; to < padded && mode != PadMode::Constant; ++to) {
    if (to < kept.to || to >= kept.to + kept.count) runs.push_back({kept.source(mode, to), to, 1});
  }
  return runs;
}

void pad_with(const Tensor& data, PadMode mode, const Sizes& before, const Tensor& value, const Tensor& y) {
  if (y.size() == 0) return;
  if (mode == PadMode::Constant) fill(y, value);
  std::vector<Runs> runs(data.rank());
  for (size_t axis = 0; axis < data.rank(); ++axis) {
    runs[axis] = padded_runs(mode, data.shape()[axis], y.shape()[axis], before[axis]);
  }
  copy_runs(data, std::move(runs), y);
}

void run_pad(KernelContext& node) {
  const Tensor& data = node.input(0);
  const Sizes pads = node.has_input(1) ? node.input(1).to_vector<int64_t>() : pads_attribute(node);
  const std::vector<size_t> axes =
      node.has_input(3) ? node.axes(node.input(3).to_vector<int64_t>(), data.rank()) : first_axes(data.rank());
  Sizes before(data.rank());
  for (size_t i = 0; i < axes.size(); ++i) before[axes[i]] = pads[i];

  Tensor value = node.has_input(2) ? node.input(2) : zero_of(data.element_type());
  if (!node.has_input(1)) value.assign(std::vector<float>{node.attribute<float>("value")});
  const PadMode mode = pad_mode_of(node);
  if (mode == PadMode::Constant && value.size() != 1) node.fail("constant_value must be one element");
  pad_with(data, mode, before, value, node.output(0));
}

void infer_center_crop_pad(ShapeContext& node) {
  const Operand target = node.input(1).with_rank(1);
  const bool lists_axes = node.has_attribute("axes");
  const std::optional<size_t> count = list_length(target);
  if (count && !lists_axes) node.input(0).with_rank(*count);
  Shape shape = node.input(0).shape();
  const std::vector<size_t> axes =
      lists_axes ? node.axes(node.attribute<Sizes>("axes"), shape.size()) : first_axes(shape.size());
  const Shape sizes = count ? target.integers() : unknown_sizes(node, axes.size(), "the target is not known");
  if (sizes.size() != axes.size()) node.fail(fmt::format("there are {} sizes for {} axes", sizes.size(), axes.size()));
  for (size_t i = 0; i < axes.size(); ++i) {
    node.require(ge(sizes[i], 0), "a size must not be negative");
    shape[axes[i]] = sizes[i];
  }
  node.set_shape(0, std::move(shape));
  node.moves_elements({0});
}

void run_center_crop_pad(KernelContext& node) {
  const Tensor& data = node.input(0);
  const Tensor y = node.output(0);
  Sizes before(data.rank());
  for (size_t axis = 0; axis < data.rank(); ++axis) before[axis] = (y.shape()[axis] - data.shape()[axis]) / 2;
  pad_with(data, PadMode::Constant, before, zero_of(data.element_type()), y);
}

}  // namespace

void register_pad(Registry& registry) {
  const auto pad = [&](OpsetRange opsets) {
    return define(registry, "Pad", opsets)
        .attribute("mode", "constant")
        .passes_on({0})
        .shape(infer_pad)
        .kernel(run_pad);
  };
  pad({1, 1}).inputs(1).attribute("value", 0.0F).attributes({"paddings"});
  pad({2, 10}).inputs(1).attribute("value", 0.0F).attributes({"pads"});
  pad({11, 17}).inputs(2, 3).size_inputs({1});
  pad({18}).inputs(2, 4).size_inputs({1}).axes_inputs({3});

  define(registry, "CenterCropPad", {18})
      .inputs(2)
      .attributes({"axes"})
      .size_inputs({1})
      .shape(infer_center_crop_pad)
      .kernel(run_center_crop_pad);
}

}  // namespace onnxray::ops::tensors
