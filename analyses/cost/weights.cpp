#include "cost/weights.h"

#include <algorithm>

#include "cost/amounts.h"

namespace onnxray::analyses {

Tally WeightLedger::claim(const Node& node, const std::map<size_t, Dim>& packed) {
  Tally tally;
  const auto is_read = [](const Value* output) { return output != nullptr && !output->uses().empty(); };
  if (stages_[node] == Stage::Constant && std::ranges::any_of(node.outputs(), is_read)) return tally;
  for (std::vector<const Node*> pending = {&node}; !pending.empty();) {
    const Node& next = *pending.back();
    pending.pop_back();
    for (const Attribute& attribute : next.attributes()) {
      if (const auto* tensor = std::get_if<TensorPtr>(&attribute.value)) claim(*tensor, tally);
    }
    for (const Value* input : next.inputs()) {
      if (input == nullptr) continue;
      claim(input->initializer(), tally);
      const Node* source = input->producer();
      if (source != nullptr && stages_[*source] == Stage::Constant && !std::exchange(is_visited_[*source], true))
        pending.push_back(source);
    }
  }
  // The tensor may have come from a Constant, or through a call that has claimed it.
  for (const auto& [index, parameters] : packed) {
    const Value* input = node.input(index);
    if (input == nullptr || !parameters.is_integer()) continue;
    const auto counted = claimed_.find((input->initializer() ? input->initializer() : shapes_[*input].content).get());
    if (counted == claimed_.end()) continue;
    add(tally, {.parameters = parameters.integer() - std::exchange(counted->second, parameters.integer())});
  }
  return tally;
}

void WeightLedger::claim(const TensorPtr& tensor, Tally& tally) {
  if (!tensor || !claimed_.emplace(tensor.get(), tensor->size()).second) return;
  add(tally, {.parameters = tensor->size(), .weight_bytes = byte_size(tensor->element_type(), tensor->size())});
}

}  // namespace onnxray::analyses
