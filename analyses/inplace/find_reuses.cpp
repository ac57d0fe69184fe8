#include "inplace/find_reuses.h"

#include <algorithm>

#include "onnxray/flow/aliases.h"
#include "onnxray/flow/liveness.h"
#include "onnxray/flow/walk.h"

namespace onnxray::analyses {
namespace {

class ReuseFinder {
 public:
  ReuseFinder(const Registry& registry, const Model& model, const Shapes* shapes)
      : registry_(registry), shapes_(shapes), liveness_(model), aliases_(registry, model) {}

  /// The graphs inside `graph` come first.
  void find(const Graph& graph, bool overwrite_inputs, InPlace& found) {
    const size_t count = graph.nodes().size();
    for_each_defined(graph, [&](const Value& value) {
      const bool is_kept = value.is_input() && !overwrite_inputs;
      aliases_.need(value, now_ + (is_kept ? count : std::min<size_t>(liveness_.last_use(value), count)));
    });
    for (const Node* node : graph.nodes()) {
      if (const Operator* definition = registry_.find_operator(*node)) claim(*node, *definition, found.nodes[*node]);
      aliases_.add(*node);  // only now, or a view's own readers would keep its input alive
      ++now_;
    }
    ++now_;
  }

 private:
  /// Whether the value is, or may be, a tensor whose elements lie side by side.
  [[nodiscard]] bool has_bytes(const Value& value) const {
    const Type& type = shapes_ != nullptr ? shapes_->type(value) : value.declared_type();
    return (type.is_tensor() || type.kind == Type::Kind::Unknown) && type.element_type != ElementType::String;
  }

  void claim(const Node& node, const Operator& definition, std::vector<Reuse>& claims) const {
    if (definition.views.empty() && definition.overwritable.empty()) return;
    const auto shares = [&](const Value& a, const Value& b) { return aliases_.may_share(a, b); };
    const auto is_free = [&](const Value& value) {
      return aliases_.last_needed(value) == now_ && aliases_.is_local_to(value, node.graph()) &&
             std::ranges::none_of(claims, [&](const Reuse& taken) { return shares(value, *node.input(taken.input)); });
    };
    for (uint32_t output = 0; output < node.outputs().size(); ++output) {
      if (const std::optional<size_t> viewed = definition.viewed_input(node, output)) {
        const Value& input = *node.input(*viewed);
        if (is_free(input) && has_bytes(input)) claims.push_back({output, static_cast<uint32_t>(*viewed)});
      } else if (shapes_ != nullptr) {
        const auto fits = overwritable_inputs(node, definition, output, shapes_->inference(), is_free, shares);
        if (!fits.empty()) claims.push_back(std::ranges::min(fits, {}, &Reuse::kind));
      }
    }
  }

  const Registry& registry_;
  const Shapes* shapes_;
  Liveness liveness_;
  Aliases aliases_;
  /// Counts on from graph to graph, so the moments inside a region are in the past for the graph around it.
  size_t now_ = 0;
};

}  // namespace

InPlace find_reuses(const Registry& registry, const Model& model, const Shapes* shapes, bool overwrite_inputs) {
  InPlace found;
  found.nodes = NodeMap<std::vector<Reuse>>(model);
  ReuseFinder finder(registry, model, shapes);
  const std::vector<const Graph*> graphs = all_graphs(model);
  std::for_each(graphs.rbegin(), graphs.rend(),
                [&](const Graph* graph) { finder.find(*graph, overwrite_inputs && graph == &model.graph(), found); });
  return found;
}

}  // namespace onnxray::analyses
