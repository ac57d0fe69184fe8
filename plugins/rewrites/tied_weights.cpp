// A language model's last layer often has the embedding's weights, and exporters store them again, transposed. A
// Transpose in their place costs nothing in a run, as runtimes compute it when they load the model.

#include <algorithm>
#include <cstring>
#include <map>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// A smaller copy is not worth a node.
constexpr int64_t least_elements = 4096;

bool is_large_matrix(const Value& weight) {
  if (!weight.is_fixed_initializer() || !weight.is_used()) return false;
  const StoredTensor& tensor = *weight.initializer();
  return tensor.shape().size() == 2 && tensor.size() >= least_elements &&
         (tensor.element_type() == ElementType::Float || tensor.element_type() == ElementType::Float16);
}

/// Bit for bit.
bool is_transpose_of(const Value& copy, const Value& original) {
  const Tensor* turned = try_load(copy.initializer());
  const Tensor* plain = try_load(original.initializer());
  if (turned == nullptr || plain == nullptr) return false;
  const auto rows = static_cast<size_t>(plain->shape()[0]);
  const auto columns = static_cast<size_t>(plain->shape()[1]);
  const std::span<const std::byte> left = plain->bytes();
  const std::span<const std::byte> right = turned->bytes();
  const size_t width = left.size() / (rows * columns);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      if (std::memcmp(&left[(row * columns + column) * width], &right[(column * rows + row) * width], width) != 0)
        return false;
    }
  }
  return true;
}

void tie_in_graph(RewriteContext& context, const Graph& graph) {
  const auto multiplies = [&](const Use& use) {
    return &use.node->graph() == &graph && is_op(context, use.node, "MatMul");
  };
  std::vector<const Value*> factors;
  std::map<std::pair<ElementType, Sizes>, std::vector<const Value*>> others;
  for (const Value* weight : graph.initializers()) {
    if (!is_large_matrix(*weight)) continue;
    if (!weight->is_output() && std::ranges::all_of(weight->uses(), multiplies)) {
      factors.push_back(weight);
    } else {
      others[{weight->initializer()->element_type(), weight->initializer()->shape()}].push_back(weight);
    }
  }
  Model& model = context.model();
  for (const Value* copy : factors) {
    const Sizes& shape = copy->initializer()->shape();
    const std::vector<const Value*>& candidates = others[{copy->initializer()->element_type(), {shape[1], shape[0]}}];
    const auto original =
        std::ranges::find_if(candidates, [&](const Value* other) { return is_transpose_of(*copy, *other); });
    if (original == candidates.end()) continue;
    const Node* first = std::ranges::min(copy->uses(), {}, [](const Use& use) { return use.node->index(); }).node;
    const std::string name = model.fresh_name((*original)->name() + "_transposed");
    const Node& transpose =
        model.edit(graph).add_node("Transpose", {*original}, {name}, {{"perm", Integers{1, 0}}}, first);
    model.edit(*copy).replace_uses_with(*transpose.output(0));
    model.edit(graph).remove(*copy);
    context.count_change();
    context.refresh_shapes();
  }
}

}  // namespace

void tie_weights(RewriteContext& context) {
  if (!can_write(context, "Transpose")) return;
  for (const Graph* graph : context.model().graphs()) tie_in_graph(context, *graph);
}

}  // namespace onnxray::rewrites
