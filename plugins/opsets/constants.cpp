// Folds what a target needs as a constant.

#include <algorithm>
#include <set>

#include "onnxray/flow/stages.h"
#include "onnxray/flow/walk.h"
#include "onnxray/tools/describe.h"
#include "target.h"

namespace onnxray::opsets {
namespace {

/// Turns the outputs of a node whose inputs are stored into initializers, unless a runtime may compute others.
bool fold(Draft& draft, const Node& node, int64_t& bytes_left) {
  const Operator* definition = draft.registry.find_operator(node);
  if (definition == nullptr || !definition->kernel || !definition->is_deterministic(node) || node.has_subgraphs())
    return false;
  const auto is_output = [](const Value* output) { return output != nullptr && output->is_output(); };
  if (!node.domain().empty() || std::ranges::any_of(node.outputs(), is_output)) return false;
  std::vector<Datum> inputs(node.inputs().size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Value* input = node.input(index);
    if (input == nullptr) continue;
    const Tensor* tensor = input->is_fixed_initializer() ? rewrites::try_load(input->initializer()) : nullptr;
    // Strings have no size that could be foreseen.
    if (tensor == nullptr || tensor->element_type() == ElementType::String) return false;
    // Runtimes differ on floats that an integer cannot hold, and on NaN among those that are compared.
    const bool is_open =
        node.op_type().starts_with("Cast") || node.op_type().starts_with("Scatter") || node.op_type() == "Unique";
    const auto is_real = [&](const Value* output) { return is_floating(draft.known(*output).type.element_type); };
    if (is_open && is_floating(tensor->element_type()) &&
        !(node.op_type().starts_with("Cast") && is_real(node.output(0))))
      return false;
    inputs[index] = *tensor;
  }
  if (rule_gives_up(node, *definition, inputs)) return false;
  for (const Type& type : output_types(node, *definition, inputs)) {
    const Dim bytes = type.byte_size();
    if (bytes.is_integer() && bytes.integer() > bytes_left) return false;
  }
  const std::vector<Datum> outputs = evaluate(node, *definition, inputs);
  const auto is_storable = [](const Datum& datum) {
    return datum.kind() == Datum::Kind::Tensor || datum.kind() == Datum::Kind::None;
  };
  if (!std::ranges::all_of(outputs, is_storable)) return false;
  if (!draft.may_round(node) && !rewrites::is_rounded_alike(*definition, inputs, outputs)) return false;
  rewrites::allow_initializers(draft.model);
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (node.output(index) == nullptr || outputs[index].kind() != Datum::Kind::Tensor) continue;
    const Tensor& result = outputs[index].tensor();
    if (result.element_type() != ElementType::String) bytes_left -= std::ssize(result.bytes());
    draft.model.edit(*node.output(index)).set_initializer(StoredTensor::of(result.clone()));
  }
  draft.model.edit(node.graph()).remove(node);
  return true;
}

}  // namespace

int64_t most_folded_bytes(const Model& model) {
  // Weights of 2 bits may become floats, and be computed with a few times.
  constexpr int64_t most_growth = 64;
  constexpr int64_t in_any_model = int64_t{512} << 20;
  const int64_t stored = std::min(tools::Inventory(model).weight_bytes, int64_t{1} << 48);
  return in_any_model + most_growth * stored;
}

bool fold_constants_of(Draft& draft, const std::vector<const Node*>& nodes, int64_t& bytes_left) {
  draft.begin_sweep();
  const Stages stages(draft.registry, draft.model);
  std::set<const Node*> wanted(nodes.begin(), nodes.end());
  for (std::vector<const Node*> open = nodes; !open.empty();) {
    const Node* node = open.back();
    open.pop_back();
    for_each_present(node->inputs(), [&](const Value& input) {
      if (input.producer() != nullptr && stages[input] == Stage::Constant && wanted.insert(input.producer()).second)
        open.push_back(input.producer());
    });
  }
  bool has_folded = false;
  for (const Graph* graph : draft.model.graphs()) {
    for (const Node* node : std::vector(graph->nodes().begin(), graph->nodes().end()))
      has_folded |= wanted.contains(node) && fold(draft, *node, bytes_left);
  }
  return has_folded;
}

}  // namespace onnxray::opsets
