#include <fmt/format.h>

#include "onnx/nn/parts.h"
#include "onnxray/opkit/random.h"

namespace onnxray::ops::nn {
namespace {

/// The content of an initializer or a Constant node; otherwise null.
TensorPtr fixed_content(const Value& value) {
  if (value.is_fixed_initializer()) return value.initializer();
  const Node* producer = value.producer();
  if (producer == nullptr || !producer->domain().empty() || producer->op_type() != "Constant") return nullptr;
  const Attribute* attribute = producer->find_attribute("value");
  const auto* content = attribute == nullptr ? nullptr : std::get_if<TensorPtr>(&attribute->value);
  return content == nullptr ? nullptr : *content;
}

/// Whether the node is sure to hand its input on as it is.
bool drops_nothing(const NodeContext& node) {
  if (node.opset() < 7) return node.flag("is_test");
  if (!node.has_input(2)) return true;
  const TensorPtr training = fixed_content(*node.node().input(2));
  if (!training || training->size() != 1) return false;
  try {
    return training->load().item<int64_t>() == 0;
  } catch (const Error&) {
    return false;  // Analysis goes on without the external data.
  }
}

void infer_dropout(ShapeContext& node) {
  if (node.opset() < 12 && node.has_output(1)) node.dispute("outside training, the mask is all 0 in ONNX Runtime");
  if (node.opset() >= 10) node.set_type(1, ElementType::Bool);
  for (const size_t input : {1, 2}) {
    if (node.has_input(input) && node.input(input).has_rank())
      node.require(eq(node.input(input).element_count(), 1), "ratio and training_mode must have one element");
  }
  for (size_t output = 0; output < node.output_count(); ++output) node.set_shape(output, node.input(0).shape());
}

double dropped_share(const KernelContext& node) {
  const bool training = node.has_input(2) ? node.input(2).item<int64_t>() != 0 : !drops_nothing(node);
  if (!training) return 0;
  const double ratio = node.has_input(1) ? node.input(1).item<double>() : node.attribute<float>("ratio", 0.5F);
  if (!(ratio >= 0 && ratio < 1)) node.fail(fmt::format("ratio is {}; it must be at least 0 and below 1", ratio));
  return ratio;
}

void run_dropout(KernelContext& node) {
  const Tensor& x = node.input(0);
  const double ratio = dropped_share(node);
  Sizes kept(ratio > 0 || node.has_output(1) ? x.size() : 0, 1);
  if (ratio == 0) {
    node.output(0).copy_from(x, 0, 0, x.size());
  } else {
    std::mt19937_64 random = generator_for(
        node, node.has_attribute("seed") ? std::optional<uint64_t>(node.attribute<int64_t>("seed")) : std::nullopt);
    std::bernoulli_distribution drops(ratio);
    auto y = x.to_vector<double>();
    for (size_t at = 0; at < y.size(); ++at) {
      kept[at] = drops(random) ? 0 : 1;
      y[at] *= static_cast<double>(kept[at]) / (1 - ratio);
    }
    store(node, 0, y);
  }
  if (node.has_output(1)) node.output(1).assign(kept);
}

OperatorBuilder define_dropout(Registry& registry, OpsetRange opsets) {
  return define(registry, "Dropout", opsets)
      .inputs(1)
      .outputs(1, 2)
      .deterministic(drops_nothing)
      .view(drops_nothing)
      .shape(infer_dropout)
      .kernel(run_dropout);
}

}  // namespace

void register_dropout(Registry& registry) {
  define_dropout(registry, {0, 6}).attribute("ratio", 0.5F).attribute("is_test", 0).attributes({"consumed_inputs"});
  define_dropout(registry, {7, 11}).attribute("ratio", 0.5F);
  define_dropout(registry, {12}).inputs(1, 3).attributes({"seed"});
}

}  // namespace onnxray::ops::nn
