#include "cost/weights.h"

#include <algorithm>

#include "cost/amounts.h"

namespace onnxray::analyses {

Tally WeightLedger::claim(const Node& node, const std::map<size_t, Dim>& packed) {
  Tally tally;
  const auto is_read = [](const Value* output) { return output != nullptr && !output->uses().empty(); };
  if (stages_[node] == Stage::Constant && std::ranges::any_of(node.outputs(), is_read)) return tally;
  for (const auto& [input, parameters] : packed) {
    if (node.input(input) != nullptr) claim(node.input(input)->initializer(), parameters, tally);
  }
  for (std::vector<const Node*> pending = {&node}; !pending.empty();) {
    const Node& next = *pending.back();
    pending.pop_back();
    for (const Attribute& attribute : next.attributes()) {
      if (const auto* tensor = std::get_if<TensorPtr>(&attribute.value)) claim(*tensor, Dim::unknown(), tally);
    }
    for (const Value* input : next.inputs()) {
      if (input == nullptr) continue;
      claim(input->initializer(), Dim::unknown(), tally);
      const Node* source = input->producer();
      if (source != nullptr && stages_[*source] == Stage::Constant && !std::exchange(is_visited_[*source], true))
        pending.push_back(source);
    }
  }
  return tally;
}

void WeightLedger::claim(const TensorPtr& tensor, const Dim& parameters, Tally& tally) {
  if (!tensor || !claimed_.insert(tensor.get()).second) return;
  add(tally, {.parameters = parameters.is_integer() ? parameters.integer() : tensor->size(),
              .weight_bytes = byte_size(tensor->element_type(), tensor->size())});
}

}  // namespace onnxray::analyses
