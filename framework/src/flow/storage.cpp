#include "onnxray/flow/storage.h"

#include <algorithm>

#include "onnxray/flow/walk.h"
#include "onnxray/inference.h"
#include "onnxray/registry.h"

namespace onnxray {
namespace {

bool is_dense(const Type& type) { return type.is_tensor() && type.shape && bit_width(type.element_type) != 0; }

bool have_as_many_elements(const Type& a, const Type& b, const ShapeInference& shapes, const Graph& graph) {
  if (!is_dense(a) || !is_dense(b)) return false;
  if (*a.shape == *b.shape) return true;
  const Dim first = product(*a.shape);
  const Dim second = product(*b.shape);
  if (first.is_integer() && second.is_integer()) return first == second;
  return first == second || shapes.facts(graph).proves(eq(first, second));
}

bool is_needed_in_another_role(const Node& node, const Operator& definition, const Reuse& reuse,
                               const ShapeInference& shapes, const SharesStorage& shares_storage) {
  const Value& input = *node.input(reuse.input);
  for (const Operator::View& view : definition.views) {
    const bool is_another = view.output != reuse.output && node.output(view.output) != nullptr;
    if (is_another && node.input(view.input) != nullptr && shares_storage(input, *node.input(view.input))) return true;
  }
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* other = node.input(i);
    if (i == reuse.input || other == nullptr || definition.shape_only_inputs.contains(i)) continue;
    if (!shares_storage(input, *other)) continue;
    // Mul(x, x) reads both operands of an element before it writes it. Sum(x, y, x) may go input by input, and a part
    // of x that is broadcast is read again later.
    const bool in_step = node.inputs().size() == 2 && definition.overwritable.size() == 1 &&
                         definition.may_overwrite(0).contains(i) &&
                         have_as_many_elements(shapes.type(*other), shapes.type(input), shapes, node.graph());
    if (!in_step) return true;
  }
  return false;
}

}  // namespace

SharedStorage::SharedStorage(const Registry& registry, const Model& model,
                             const std::function<bool(const Value&)>& may_share)
    : links_(model) {
  for (const Graph* graph : all_graphs(model)) {
    for (const Node* node : graph->nodes()) {
      const Operator* definition = registry.find_operator(*node);
      if (definition == nullptr || definition->views.empty()) continue;
      for_each_present(node->outputs(), [&](const Value& output) {
        const std::optional<size_t> input = definition->viewed_input(*node, output.output_index());
        if (!input || (may_share && !may_share(output))) return;
        links_[output] = {node->input(*input), &owner(*node->input(*input))};
      });
    }
  }
}

std::vector<Reuse> overwritable_inputs(const Node& node, const Operator& definition, size_t output,
                                       const ShapeInference& shapes, const std::function<bool(const Value&)>& is_free,
                                       const SharesStorage& shares_storage) {
  constexpr size_t most_candidates = 16;
  std::vector<Reuse> found;
  const Positions allowed = definition.may_overwrite(output);
  if (allowed.empty() || node.output(output) == nullptr) return found;
  const Type& target = shapes.type(*node.output(output));
  for (uint32_t i = 0; i < std::min(node.inputs().size(), most_candidates); ++i) {
    if (node.input(i) == nullptr || !allowed.contains(i) || !is_free(*node.input(i))) continue;
    const Type& source = shapes.type(*node.input(i));
    const int spare_bits = bit_width(source.element_type) - bit_width(target.element_type);
    if (spare_bits < 0 || !have_as_many_elements(source, target, shapes, node.graph())) continue;
    const Reuse reuse{static_cast<uint32_t>(output), i, spare_bits == 0 ? Reuse::Kind::Equal : Reuse::Kind::Greater};
    if (!is_needed_in_another_role(node, definition, reuse, shapes, shares_storage)) found.push_back(reuse);
  }
  return found;
}

}  // namespace onnxray
