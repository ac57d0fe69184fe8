// Operators that move or choose elements.

#include <cmath>
#include <map>

#include "families.h"
#include "onnxray/opkit/indexing.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

void infer_expand_dims(ShapeContext& node) {
  Shape shape = node.input(0).shape();
  require_count(node, 1, 1, "the axis");
  if (const std::optional<Sizes> axis = node.input(1).known_integers()) {
    shape.insert(shape.begin() + node.axis(axis->front(), shape.size() + 1), 1);
  } else {
    shape.emplace_back();
    for (Dim& size : shape) size = node.unknown_size("the axis is not known");
  }
  node.set_shape(0, shape);
  node.moves_elements({0});
}

void infer_unfold(ShapeContext& node) {
  Shape shape = node.input(0).shape();
  const int64_t size = node.flag("size") ? count_attribute(node, "size") : 0;
  Dim& length = shape[node.axis(node.attribute<int64_t>("dim"), shape.size())];
  node.require(ge(length, size), "a slice must fit the axis");
  length = floor_div(length - size, count_attribute(node, "step")) + 1;
  shape.emplace_back(size);
  node.set_shape(0, shape);
}

void run_unfold(KernelContext& node) {
  if (node.output(0).size() == 0) return;
  const size_t axis = node.axis(node.attribute<int64_t>("dim"), node.input(0).rank());
  Sizes strides = strides_of(node.input(0).shape());
  strides.push_back(strides[axis]);
  strides[axis] *= node.attribute<int64_t>("step");
  copy_strided(node.input(0), strides, 0, node.output(0));
}

void infer_unique(ShapeContext& node) {
  require_type(node, 0, {ElementType::Float});
  const Dim length = node.input(0).with_rank(1)[0];
  const Dim count = node.data_dependent(length);
  node.set_shape(0, {count});
  node.set_output(1, ElementType::Int64, {length});
  node.set_output(2, ElementType::Int64, {count});
}

/// The elements stay in the order in which they first occur. No NaN is like another.
void run_unique(KernelContext& node) {
  std::map<float, int64_t> positions;
  std::vector<float> distinct;
  Sizes indices;
  Sizes counts;
  for (const float element : node.input(0).data<float>()) {
    const int64_t next = std::ssize(distinct);
    indices.push_back(std::isnan(element) ? next : positions.try_emplace(element, next).first->second);
    if (indices.back() == next) distinct.push_back(element);
    counts.resize(distinct.size());
    ++counts[indices.back()];
  }
  node.output(0, {std::ssize(distinct)}).assign(distinct);
  node.output(1).assign(indices);
  node.output(2, {std::ssize(counts)}).assign(counts);
}

}  // namespace

void register_tensors(Registry& registry) {
  const auto view = [&](std::string_view name) {
    return define(registry, name).view().passes_on({0}).continuous({0}).kernel(copy_input);
  };
  view("SampleOp").inputs(1).shape(keep_shape);
  view("ExpandDims").inputs(2).axes_inputs({1}).shape(infer_expand_dims);
  define(registry, "UnfoldTensor")
      .inputs(1)
      .attribute("dim", -1)
      .attribute("step", 1)
      .attributes({"size"})
      .continuous({0})
      .shape(infer_unfold)
      .kernel(run_unfold);
  define(registry, "Unique").inputs(1).outputs(3).shape(infer_unique).kernel(run_unique);
}

}  // namespace onnxray::ops::microsoft
