#include "onnxray/flow/aliases.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>

#include "onnxray/flow/stages.h"
#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"

namespace onnxray {
namespace {

/// Whether it may put tensors into a container or take them out. The traits decide, as types may be unknown.
bool may_pass_whole_tensors(const Operator& definition) {
  return !definition.passed_inputs.empty() && !definition.typed_like && definition.overwritable.empty();
}

/// A runtime may take more for constant than is proved: the result of an unknown operator, or of a Dropout that it
/// does not train.
bool may_be_folded(const Registry& registry, const Node& node) {
  return !any_node_within(node, [&](const Node& inner) {
    const Operator* definition = registry.find_operator(inner);
    return definition != nullptr && definition->views.empty() && !definition->is_deterministic(inner);
  });
}

}  // namespace

class Aliases::Groups {
 public:
  struct Summary {
    int depth;  ///< how deeply its outermost value is nested, or `outlives_runs`
    size_t last_needed = 0;
  };
  static constexpr int outlives_runs = -1;

  Groups(const Registry& registry, const Model& model) : numbers_(model) {
    const Stages stages(registry, model, {.is_pure = [&](const Node& node) { return may_be_folded(registry, node); }});
    for (const Graph* graph : all_graphs(model)) {
      const int depth = static_cast<int>(depth_of(*graph));
      for_each_defined(*graph, [&](const Value& value) {
        numbers_[value] = static_cast<uint32_t>(summaries_.size());
        summaries_.push_back({stages[value] == Stage::Constant || value.initializer() ? outlives_runs : depth});
      });
    }
    sets_ = boost::disjoint_sets_with_storage<>(summaries_.size());
  }

  Summary& of(const Value& value) { return summaries_[sets_.find_set(size_t{numbers_[value]})]; }

  void join(const Value& a, const Value& b) {
    const Summary both{std::min(of(a).depth, of(b).depth), std::max(of(a).last_needed, of(b).last_needed)};
    sets_.union_set(size_t{numbers_[a]}, size_t{numbers_[b]});
    of(a) = both;
  }

  void join_all(const Node& node, Positions inputs) {
    const Value* first = nullptr;
    const auto include = [&](const Value& value) { join(*(first = first != nullptr ? first : &value), value); };
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i) != nullptr && inputs.contains(i)) include(*node.input(i));
    }
    for_each_present(node.outputs(), include);
    for_each_present(node.captures(), include);
    for (const Graph* graph : node.subgraphs()) for_each_present(graph->outputs(), include);
  }

 private:
  ValueMap<uint32_t> numbers_;
  std::vector<Summary> summaries_;
  boost::disjoint_sets_with_storage<> sets_;
};

Aliases::Aliases(const Registry& registry, const Model& model)
    : groups_(std::make_unique<Groups>(registry, model)), registry_(&registry) {}

Aliases::~Aliases() = default;

void Aliases::add(const Node& node) {
  const Operator* definition = registry_->find_operator(node);
  if (definition != nullptr ? bool(definition->border) : node.graph().model().find_function(node) != nullptr) {
    for (const auto& [from, to] : border_of(*registry_, node).forwarded) groups_->join(*from, *to);
  } else if (definition == nullptr || node.has_subgraphs()) {
    groups_->join_all(node, Positions::all());
  } else if (!definition->views.empty()) {
    // Also where the trait's test fails: whether Dropout copies may be decided only when it runs.
    for (const Operator::View& view : definition->views) {
      if (node.input(view.input) != nullptr && node.output(view.output) != nullptr)
        groups_->join(*node.input(view.input), *node.output(view.output));
    }
  } else if (may_pass_whole_tensors(*definition)) {
    groups_->join_all(node, definition->passed_inputs);
  }
}

bool Aliases::may_share(const Value& a, const Value& b) const { return &groups_->of(a) == &groups_->of(b); }

bool Aliases::is_local_to(const Value& value, const Graph& graph) const {
  return groups_->of(value).depth == static_cast<int>(depth_of(graph));
}

void Aliases::need(const Value& value, size_t moment) {
  size_t& last = groups_->of(value).last_needed;
  last = std::max(last, moment);
}

size_t Aliases::last_needed(const Value& value) const { return groups_->of(value).last_needed; }

}  // namespace onnxray
