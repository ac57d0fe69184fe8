#include "inplace/find_reuses.h"

#include "common/overwriting.h"
#include "common/walk.h"
#include "inplace/aliases.h"

namespace onnxray::analyses {
namespace {

class ReuseFinder {
 public:
  ReuseFinder(const Registry& registry, const Model& model, const Shapes* shapes)
      : registry_(registry), shapes_(shapes), aliases_(registry, model) {}

  /// The graphs inside `graph` come first.
  void find(const Graph& graph, bool overwrite_inputs, InPlace& found) {
    size_t end = now_ + 1;
    for (const Node* node : graph.nodes()) {
      for_each_read(*node, [&](const Value& value) { aliases_.need(value, end); });
      ++end;
    }
    const auto keep = [&](const Value& value) { aliases_.need(value, end); };
    for_each_present(graph.outputs(), keep);
    if (!overwrite_inputs) for_each_present(graph.inputs(), keep);
    for (const Node* node : graph.nodes()) {
      ++now_;
      const Operator* definition = registry_.find_operator(*node);
      found.nodes[*node] = best_reuse(*node, definition);
      aliases_.add(*node, definition);  // only now, or a view's own readers would keep its input alive
    }
    now_ = end;
  }

 private:
  bool dies_at(const Value* value, const Node& node) {
    return value != nullptr && aliases_.last_needed(*value) == now_ && aliases_.is_local_to(*value, node.graph());
  }

  /// Whether the value is, or may be, a tensor whose elements lie side by side.
  [[nodiscard]] bool has_bytes(const Value& value) const {
    const Type& type = shapes_ != nullptr ? shapes_->type(value) : value.declared_type();
    return (type.is_tensor() || type.kind == Type::Kind::Unknown) && type.element_type != ElementType::String;
  }

  std::optional<Reuse> best_reuse(const Node& node, const Operator* definition) {
    if (definition == nullptr || node.output(0) == nullptr) return {};
    if (definition->is_view(node)) {
      return dies_at(node.input(0), node) && has_bytes(*node.input(0)) ? std::optional(Reuse()) : std::nullopt;
    }
    if (shapes_ == nullptr || definition->may_overwrite.empty()) return {};
    const SharesStorage shares = [&](const Value& a, const Value& b) { return aliases_.group(a) == aliases_.group(b); };
    std::optional<Reuse> best;
    for (uint32_t i = 0; i < std::min(node.inputs().size(), most_overwrite_candidates); ++i) {
      if (!dies_at(node.input(i), node)) continue;
      const std::optional<Reuse::Kind> kind = overwrite_fit(node, *definition, i, *shapes_, shares);
      if (kind == Reuse::Kind::Equal) return Reuse{0, i, *kind};
      if (kind && !best) best = Reuse{0, i, *kind};
    }
    return best;
  }

  const Registry& registry_;
  const Shapes* shapes_;
  Aliases aliases_;
  /// Counts on from graph to graph, so the moments inside a subgraph are in the past for the graph around it.
  size_t now_ = 0;
};

}  // namespace

InPlace find_reuses(const Registry& registry, const Model& model, const Shapes* shapes, bool overwrite_inputs) {
  InPlace found;
  found.nodes = NodeMap<std::optional<Reuse>>(model);
  ReuseFinder finder(registry, model, shapes);
  const std::vector<const Graph*> graphs = model.graphs();
  std::for_each(graphs.rbegin(), graphs.rend(),
                [&](const Graph* graph) { finder.find(*graph, overwrite_inputs && graph == &model.graph(), found); });
  return found;
}

}  // namespace onnxray::analyses
