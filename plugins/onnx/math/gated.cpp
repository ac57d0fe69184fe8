// SwiGLU and GeGLU: an activation of one input, times another.

#include "onnx/math/groups.h"
#include "onnx/math/numbers.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/choice.h"

namespace onnxray::ops::math {
namespace {

void infer_gated(ShapeContext& node) {
  node.set_type(0, node.require_same_type({0, 1}));
  const size_t rank = node.input(node.input(0).has_rank() ? 0 : 1).rank();
  const Shape gate = node.input(0).with_rank(rank).shape();
  node.set_shape(0, node.require_equal(gate, node.input(1).with_rank(rank).shape(), "the shapes of A and B"));
}

template <class Gate> void run_gated(KernelContext& node, Gate gate) {
  std::vector<double> numbers = numbers_of<double>(node.input(0));
  const std::vector<double> values = numbers_of<double>(node.input(1));
  for (size_t index = 0; index < numbers.size(); ++index) numbers[index] = gate(numbers[index]) * values[index];
  store(node.output(0), numbers);
}

void run_swiglu(KernelContext& node) {
  run_gated(node, [alpha = node.attribute<float>("alpha")](double x) { return swish(x, alpha); });
}

void run_geglu(KernelContext& node) {
  run_gated(node, choice_of(node, "approximate", {"none", "tanh"}) == 1 ? gelu_tanh : gelu);
}

}  // namespace

void register_gated(Registry& registry) {
  const auto gated = [&](std::string_view name, int since) {
    return define(registry, name, {since}, 2, 2).may_overwrite({0, 1}).shape(infer_gated);
  };
  gated("SwiGLU", 28).attribute("alpha", 1.0F).kernel(run_swiglu);
  gated("GeGLU", 29).attribute("approximate", "none").kernel(run_geglu);
}

}  // namespace onnxray::ops::math
